/// Why the kernel would not load or attach the probes, and what would help.
#ifndef PROBES_REFUSALS_H
#define PROBES_REFUSALS_H

#include <awaitscope/error.h>
#include <stdbool.h>

struct refusal {
    struct ascope_error error;
    char cause[256];
};

/// `number` is an errno. The result is in `refusal`. `are_single` is as in uprobes.h.
const struct ascope_error *refusal_to_load(struct refusal *refusal, int number);
const struct ascope_error *refusal_to_attach(struct refusal *refusal, int number, bool are_single);
const struct ascope_error *refusal_to_sample(struct refusal *refusal, int number);

#endif
