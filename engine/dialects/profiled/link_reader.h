/// What one thread needs in order to follow a profile's links while others do too.
#ifndef ENGINE_DIALECTS_PROFILED_LINK_READER_H
#define ENGINE_DIALECTS_PROFILED_LINK_READER_H

#include "dialects/profiled/frames.h"

enum { KNOWN_KEY_BITS = 10 };

struct link_reader {
    struct profiled_program *program;
    struct evaluator evaluator;
    uint64_t allowed_steps;
    claim_list holds;
    VECTOR(struct stacked_frame {
        struct frame_state *state;
        uint64_t address;
    })
    stacked; ///< of the stacks that are being read
    struct known_key {
        const struct frame_family *family;
        uint64_t key;
        struct frame_type *type;
    } known_keys[1 << KNOWN_KEY_BITS];
};

/// The program's own evaluator must rest while it has readers. NULL if out of memory.
struct link_reader *link_reader_create(struct profiled_program *program);

/// Hands the holds, and what the evaluator has noted, to the program. Accepts NULL.
void link_reader_destroy(struct link_reader *reader);

void link_reader_learn_key(struct known_key *known, struct frame_family *family, uint64_t key);

/// As family_type(), which takes the program's lock.
static inline struct frame_type *link_reader_type(struct link_reader *reader,
                                                  struct frame_family *family, uint64_t key)
{
    struct known_key *known =
        &reader->known_keys[mix_hash((uintptr_t)family, key) >> (64 - KNOWN_KEY_BITS)];
    if (known->family != family || known->key != key)
        link_reader_learn_key(known, family, key);
    return known->type;
}

#endif
