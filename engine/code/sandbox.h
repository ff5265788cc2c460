/// A private copy of the target's memory, made page by page, whose changes can be taken back.
#ifndef ENGINE_CODE_SANDBOX_H
#define ENGINE_CODE_SANDBOX_H

#include "debuginfo/program.h"

/// Addresses that no target has. They read as zeros until written, as does the first page.
#define SANDBOX_STACK_END UINT64_C(0x5a5a000010000000)
#define SANDBOX_THREAD_DATA UINT64_C(0x5a5a000020000000)
#define SANDBOX_HEAP UINT64_C(0x5a5a000030000000)

struct sandbox {
    struct program *program;
    struct arena pages;
    struct word_map page_at;
    VECTOR(struct change {
        uint64_t address;
        uint64_t before;
        uint8_t size;
        bool is_kept;
    })
    changes;
    bool keeps_changes; ///< those made while this is set outlast sandbox_undo()
};

static inline bool sandbox_is_private(uint64_t address)
{
    return address >> 32 == SANDBOX_HEAP >> 32 || address < PAGE_BYTES;
}

void sandbox_deinit(struct sandbox *sandbox);

/// `size` is at most 8. Both fail where the target has no memory.
bool sandbox_load(struct sandbox *sandbox, uint64_t address, size_t size, uint64_t *value);
bool sandbox_store(struct sandbox *sandbox, uint64_t address, size_t size, uint64_t value);

/// Takes back the changes from the `first` on, except those that are kept.
void sandbox_undo(struct sandbox *sandbox, size_t first);

/// Takes back all changes.
void sandbox_reset(struct sandbox *sandbox);

#endif
