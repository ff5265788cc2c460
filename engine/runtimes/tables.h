/// The tables that a runtime keeps through the hooks. docs/reference/hooks-abi.md is the format.
#ifndef ENGINE_RUNTIMES_TABLES_H
#define ENGINE_RUNTIMES_TABLES_H

#include "debuginfo/program.h"

/// A record that was in use, as it was last read.
struct table_entry {
    uint64_t address;
    uint32_t copy;       ///< of the library
    bool has_changed;    ///< at the last reading
    bool has_new_labels; ///< a task's name or context has
    bool is_gone;        ///< it has been freed, or is another's now
    union {
        uint64_t status;
        struct ascope_task_record task;
        struct ascope_queue_record queue;
        struct ascope_resource_record resource;
        struct ascope_hold_record hold;
    };
};

typedef VECTOR(struct table_entry) entry_list;

struct tables {
    struct program *program;
    VECTOR(uint64_t) registries; ///< one for each copy of the library
};

// These record a failed allocation in the program's arena, and damage among its warnings.

void tables_init(struct tables *tables, struct program *program);
void tables_deinit(struct tables *tables);

/// Appends the records of one kind that are in use.
void tables_read(const struct tables *tables, enum ascope_table_kind kind, entry_list *entries);

/// Reads entries again: those at `indices`, or with NULL the first `count`. An entry that has not
/// changed was whole, and all that it points at held still in between.
void tables_read_again(const struct tables *tables, enum ascope_table_kind kind,
                       struct table_entry *entries, const uint32_t *indices, size_t count);

static inline enum ascope_record_state entry_state(const struct table_entry *entry)
{
    return entry->status & ASCOPE_STATUS_STATE_MASK;
}

static inline struct ascope_frame_reference entry_frame(const struct table_entry *entry)
{
    return entry->task.frames[!!(entry->status & ASCOPE_STATUS_SECOND_FRAME)];
}

/// The address of the list of what the task waits for, or 0.
static inline uint64_t entry_wait_list(const struct table_entry *entry)
{
    return entry_state(entry) == ASCOPE_RECORD_PARKED &&
                   entry->task.wait >> ASCOPE_WAIT_KIND_SHIFT >= ASCOPE_WAIT_ANY_OF
               ? low_bits(entry->task.wait, ASCOPE_WAIT_KIND_SHIFT)
               : 0;
}

/// Each copy of the library numbers its tasks from 1, so the later ones' are set apart.
static inline uint64_t entry_task_id(const struct table_entry *entry, uint64_t number)
{
    return number ? number + entry->copy * UINT64_C(1000000000000) : 0;
}

#endif
