/// From a C++ coroutine's frame up through those that await it.
#ifndef PROBES_ASCENT_BPF_H
#define PROBES_ASCENT_BPF_H

#include "maps.bpf.h"

struct link {
    uint64_t frame;
    uint64_t resume;
    uint64_t parent; ///< 0 for none
    uint32_t type;   ///< may be ASCOPE_TYPE_TO_COME, and then the rest is not known
    uint32_t state;
    uint64_t is_library;
};

/// Whether an address is that of a frame that has not finished.
static __always_inline bool is_frame(uint64_t address)
{
    uint64_t resume = address ? peek(address) : 0;
    return resume && bpf_map_lookup_elem(&keys, &resume);
}

struct parent_search {
    uint64_t frame;
    uint64_t parent;
    uint32_t parent_words, promise_words;
};

static long try_word(uint32_t index, struct parent_search *search)
{
    bool is_handle = search->parent_words >> index & 1;
    bool is_promise = search->promise_words >> index & 1;
    uint64_t word = is_handle || is_promise ? peek(search->frame + index * sizeof word) : 0;
    if (word && is_handle && word != search->frame && is_frame(word))
        search->parent = word;
    else if (word && is_promise && word != search->frame + ASCOPE_PROMISE_OFFSET &&
             is_frame(word - ASCOPE_PROMISE_OFFSET))
        search->parent = word - ASCOPE_PROMISE_OFFSET;
    return search->parent || (search->parent_words | search->promise_words) >> index <= 1;
}

/// False if there is no frame at the address.
int read_link(struct link *link, uint64_t frame);

__noinline int read_link(struct link *link, uint64_t frame)
{
    uint64_t resume = frame ? peek(frame) : 0;
    const uint64_t *known = resume ? bpf_map_lookup_elem(&keys, &resume) : NULL;
    if (!link || !known)
        return false;
    // Linux 6.1 takes no key from memory that a caller has passed.
    uint32_t index = *known;
    *link = (struct link){frame, resume, .type = index};
    const struct ascope_layout_type *type = bpf_map_lookup_elem(&types, &index);
    if (!type) {
        link->type = ASCOPE_TYPE_TO_COME;
        want(resume);
        return true;
    }
    uint64_t size = type->state_size;
    barrier_var(size);
    if (size <= sizeof link->state)
        bpf_probe_read_user(&link->state, size, (void *)(frame + type->state_offset));
    struct parent_search search = {frame, 0, type->parent_words, type->promise_words};
    bpf_loop(8 * sizeof search.parent_words, try_word, &search, 0);
    link->parent = search.parent;
    link->is_library = type->is_library;
    return true;
}

#endif
