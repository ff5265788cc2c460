/// Records that never move, and how a change to one is made visible.
#ifndef RUNTIME_HOOKS_TABLES_H
#define RUNTIME_HOOKS_TABLES_H

#include <awaitscope/hooks.h>
#include <stdbool.h>

// Each copy of the library in a process keeps to its own.
#pragma GCC visibility push(hidden)

/// What a thread keeps to itself, so that no hook takes a lock in the usual case.
struct hooks_thread {
    struct ascope_task_record *task;
    uint32_t id; ///< 0 until ascope_tables_enrol()
    uint64_t next_task_id;
    struct record_cache {
        struct free_record *first;
        uint32_t count;
    } caches[ASCOPE_TABLE_COUNT];
};

extern _Thread_local struct hooks_thread ascope_tables_thread;

/// Call it before a thread's first use of its id or of a table.
void ascope_tables_enrol(void);

/// A free record, of which all but the status may be filled in before it is published. The words
/// after the second are as they were when it was given back, or 0. NULL, and counted, if out of
/// memory.
void *ascope_tables_take(enum ascope_table_kind kind);

/// Unpublishes a record, and keeps it for reuse.
void ascope_tables_give(enum ascope_table_kind kind, void *record);

/// calloc() and free() that leave errno alone. A failure is counted.
void *ascope_tables_allocate(size_t size);
void ascope_tables_free(uint64_t address);

void ascope_tables_count_drop(void);

#pragma GCC visibility pop

/// Leads a reader to a variable. A note outlasts stripping and --gc-sections, and a distance needs
/// no relocation at load time.
#define DEFINE_NOTE(type, variable) DEFINE_NUMBERED_NOTE(type, variable)
#define DEFINE_NUMBERED_NOTE(number, variable)                                                     \
    __asm__(".pushsection .note.awaitscope, \"a\", %note\n"                                        \
            ".balign 4\n"                                                                          \
            ".long 2f - 1f, 4, " #number "\n"                                                      \
            "1: .asciz \"" ASCOPE_NOTE_NAME "\"\n"                                                 \
            "2: .balign 4\n"                                                                       \
            ".long " #variable " - .\n"                                                            \
            ".popsection")

static inline uint32_t thread_id(void)
{
    if (__builtin_expect(!ascope_tables_thread.id, 0))
        ascope_tables_enrol();
    return ascope_tables_thread.id;
}

/// A store that a reader sees after all that came before it, and before all that follow.
static inline void publish(uint64_t *word, uint64_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
#ifdef __x86_64__
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
#else
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

enum { SEQUENCE_STEP = 1 << ASCOPE_STATUS_SEQUENCE_SHIFT };

/// A status with the next sequence number, and otherwise the same.
static inline uint64_t status_advance(uint64_t status)
{
    const uint64_t sequence = (1 << ASCOPE_STATUS_TICK_SHIFT) - SEQUENCE_STEP;
    return (status & ~sequence) | ((status + SEQUENCE_STEP) & sequence);
}

/// For a record that has only one state besides being free.
static inline void publish_record(uint64_t *status)
{
    publish(status, status_advance(*status) | ASCOPE_RECORD_NEW);
}

static inline enum ascope_record_state state_of(const struct ascope_task_record *task)
{
    return task->status & ASCOPE_STATUS_STATE_MASK;
}

/// Accepts NULL.
static inline bool runs_on(const struct ascope_task_record *task, uint32_t thread)
{
    return task && state_of(task) == ASCOPE_RECORD_RUNNING && task->thread == thread;
}

/// A running task's `queued` word holds the task whose run it interrupted, or NULL.
static inline struct ascope_task_record *interrupted_by(const struct ascope_task_record *task)
{
    return (struct ascope_task_record *)(uintptr_t)task->queued;
}

static inline uint64_t wait_word(unsigned kind, uint64_t value)
{
    return (uint64_t)kind << ASCOPE_WAIT_KIND_SHIFT |
           (value & ((UINT64_C(1) << ASCOPE_WAIT_KIND_SHIFT) - 1));
}

#endif
