/// Putting one program on all sites of a plan, in whichever way the kernel has.
#ifndef PROBES_UPROBES_H
#define PROBES_UPROBES_H

#include <awaitscope/probes.h>
#include <bpf/libbpf.h>

struct uprobes {
    struct bpf_program *program;
    bool are_single; ///< the kernel cannot attach many sites at once, so each takes a perf event
    struct uprobe_link {
        int descriptor;
        struct bpf_link *single;
    } * links;
    size_t count;
};

/// Comes before the program is loaded.
void uprobes_init(struct uprobes *uprobes, struct bpf_program *program);

/// False, with errno set and nothing attached, on failure. E2BIG is for too many single ones.
bool uprobes_attach(struct uprobes *uprobes, const struct ascope_probe_plan *plan);

void uprobes_detach(struct uprobes *uprobes);

#endif
