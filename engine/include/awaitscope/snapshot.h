/// What a capture found: immutable flat arrays, linked by index, independent of the target. Each
/// member here and in finding.h has a row in saved/schema.c.
#ifndef AWAITSCOPE_SNAPSHOT_H
#define AWAITSCOPE_SNAPSHOT_H

#include <awaitscope/abi.h>
#include <awaitscope/error.h>
#include <awaitscope/profile.h>
#include <awaitscope/recorder_abi.h>
#include <awaitscope/target.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// In place of an index or a state number.
#define ASCOPE_NONE UINT32_MAX

/// In place of a time that is not known.
#define ASCOPE_NO_TIME INT64_MIN

enum ascope_site_kind {
    ASCOPE_SITE_AWAIT,
    ASCOPE_SITE_YIELD,
    ASCOPE_SITE_START,   ///< created, and not yet run
    ASCOPE_SITE_DONE,    ///< finished, and not yet destroyed
    ASCOPE_SITE_RUNNING, ///< a coroutine on a thread's stack
    ASCOPE_SITE_NATIVE,  ///< an ordinary function on a thread's stack
    ASCOPE_SITE_PLACE,   ///< not a frame's: where a task was spawned, or took what it holds
};

/// A place in the program, shared by all frames that are there. Unknown texts are NULL.
struct ascope_site {
    const char *function;
    const char *file;
    const char *awaits; ///< the awaiter's type
    const char *wait;   ///< the reason that a profile gives for waiting here
    uint32_t line;      ///< 0 where unknown
    uint32_t state;     ///< the compiler's number for the suspension point
    /// Of a coroutine's frame, with those that lie inside it; 0 where unknown. Where instances of
    /// generic code share the site, that of one of them.
    uint32_t frame_size;
    enum ascope_site_kind kind;
    bool library;
    bool inlined;
};

enum ascope_mark {
    /// The frame may have been freed: nothing in this allocator tells.
    ASCOPE_MARK_UNVERIFIED = 1 << 0,
    /// Frames next to this one are missing: the task moved, or a native stack ended early.
    ASCOPE_MARK_INCOMPLETE = 1 << 1,
    /// A link of the frame, to its caller or to what it awaits, leads back to itself.
    ASCOPE_MARK_CYCLE = 1 << 2,
    /// Such a link points at no memory, or at no frame.
    ASCOPE_MARK_WILD_POINTER = 1 << 3,
    /// The frame's parent owns it, but does not await it.
    ASCOPE_MARK_NOT_AWAITED = 1 << 4,
    /// Several instances of generic code share the task's, and its frames may be of any of them.
    ASCOPE_MARK_AMBIGUOUS = 1 << 5,
};

struct ascope_frame {
    uint64_t address; ///< of a coroutine's frame, or a native frame's program counter
    uint32_t site;
    uint32_t parent; ///< the frame that awaits or called this one
    uint32_t first_local;
    uint16_t local_count;
    uint16_t marks; ///< of enum ascope_mark
};

/// A tree of frames in pre-order: the root comes first, and each frame after its parent.
struct ascope_frame_tree {
    uint32_t first;
    uint32_t count;
};

struct ascope_local {
    const char *name;
    const char *value;
};

enum ascope_task_state {
    ASCOPE_TASK_SUSPENDED, ///< the runtime does not say whether it is ready or waiting
    ASCOPE_TASK_RUNNING,
    ASCOPE_TASK_FINISHED,
    ASCOPE_TASK_READY,
    ASCOPE_TASK_WAITING,
};

/// Consecutive items of one of the snapshot's arrays.
struct ascope_span {
    uint32_t first;
    uint32_t count;
};

struct ascope_task {
    /// The runtime's number for it if it has one; else its record's address, or its root's.
    uint64_t id;
    struct ascope_frame_tree frames;
    enum ascope_task_state state;
    uint32_t thread;                           ///< the thread that runs it
    const struct ascope_task_details *details; ///< NULL where the runtime is not known
};

/// Something that the flight recorder saw happen to a task.
struct ascope_event {
    enum ascope_event_kind kind;
    int thread;
    uint64_t age_ns;
    uint64_t waker;             ///< of a wake: a task's id, or 0 for code outside any task
    enum ascope_wait_kind wait; ///< of a park on one thing
};

/// What a runtime knows of a task.
struct ascope_task_details {
    uint64_t record;            ///< the address of the runtime's record of it
    const char *name;           ///< may be NULL
    int64_t age_ms;             ///< since it last began to run or was spawned, or -1
    uint64_t spawner;           ///< a task's id, or 0; that task may have ended
    uint32_t spawn_site;        ///< may be ASCOPE_NONE
    uint32_t queue;             ///< likewise
    uint32_t queue_position;    ///< 1 for the task that runs next
    bool waits_for_all;         ///< else any one of its waits frees it
    bool is_woken;              ///< a wake is recorded, but the task is in no queue
    struct ascope_span waits;   ///< only of a task that is waiting, or woken
    struct ascope_span context; ///< of context_values
    uint32_t history_count;
    const struct ascope_event *history; ///< the latest first; with the option `history` or `causes`
    /// The waits of branches that are not awaited. Where waits have frames, each span is in their
    /// order.
    struct ascope_span unawaited_waits;
    int blocked_thread; ///< the id of the thread that waits for its end in block_on(), or 0
};

struct ascope_wait {
    enum ascope_wait_kind kind;
    uint32_t resource; ///< for a key, a lock, a channel or the like; else ASCOPE_NONE
    /// The innermost frame of the branch that waits, or ASCOPE_NONE if it is known only of the
    /// task. A wait with a frame is that frame's task's, even if the task has no details.
    uint32_t frame;
    bool is_address; ///< `task` is, as the id of a task with no number
    union {
        const char *reason;   ///< ASCOPE_WAIT_REASON
        uint64_t task;        ///< ASCOPE_WAIT_TASK: an id
        int64_t time_left_ms; ///< ASCOPE_WAIT_TIMER: negative once it is due, or ASCOPE_NO_TIME
        int descriptor;       ///< ASCOPE_WAIT_READABLE and ASCOPE_WAIT_WRITABLE
    };
};

/// An object that tasks wait for or hold.
struct ascope_resource {
    uint64_t address;
    const char *name;           ///< the runtime's, or else a global's symbol; may be NULL
    uint64_t capacity;          ///< in permits or messages; 0 where unknown
    enum ascope_wait_kind kind; ///< that of a wait for it or a hold on it
    uint32_t waiter_count;
    /// Of a channel, an event or a semaphore: none but its holders can free a waiter, and so with
    /// no holder none can. A lock that has a holder is taken to be so in any case.
    bool has_all_holders;
    bool is_for_causes; ///< only a capture with that option has it
    struct ascope_span holds;
};

struct ascope_hold {
    uint64_t task; ///< an id, or 0 where a thread holds it outside any task
    int thread;    ///< that thread's id
    enum ascope_wait_kind kind;
    uint32_t resource;
    uint32_t amount;
    uint32_t site;      ///< where it was taken, or ASCOPE_NONE
    uint32_t frame;     ///< the one that has the guard, or ASCOPE_NONE
    bool is_inferred;   ///< from a guard in a frame, and not recorded
    bool is_doubtful;   ///< that guard may be dead: there are more of them than can hold it
    bool is_unclaimed;  ///< it has been granted to a waiter that has not been polled since
    bool is_for_causes; ///< only a capture with that option has it
};

struct ascope_queue {
    const char *name; ///< may be NULL
    uint32_t length;
};

struct ascope_thread {
    int id;
    struct ascope_frame_tree frames; ///< the whole native stack, where it was asked for
    uint32_t task;                   ///< the task that it runs
    uint32_t top;                    ///< its innermost frame: in that task, else in `frames`
    bool is_blocked;                 ///< with the option `causes`: it sleeps in a system call
    /// Likewise: the lock that it is blocked on, or ASCOPE_NONE.
    uint32_t wanted;
    /// Likewise: the task whose end it waits for, as in block_on(), or ASCOPE_NONE.
    uint32_t joined;
    /// Likewise: it only waits for its runtime to have work, and so does nothing of its own accord.
    bool is_idle_worker;
};

enum ascope_finding_kind {
    ASCOPE_FINDING_DEADLOCK,
    ASCOPE_FINDING_FUTURELOCK,
    ASCOPE_FINDING_LOST_WAKEUP,
    ASCOPE_FINDING_BLOCKED_EXECUTOR,
    ASCOPE_FINDING_HIDDEN_EXCEPTION,
    ASCOPE_FINDING_DANGLING_RESUME,
    ASCOPE_FINDING_STARVATION,
    ASCOPE_FINDING_TASK_LEAK,
};

/// A fault that shows in a runtime's own structures, and not in who waits for whom. One of a lost
/// wake-up says that nothing can resume the frame's branch. One of a task leak is no fault by
/// itself: its summary says what keeps the finished frame.
struct ascope_symptom {
    enum ascope_finding_kind kind;
    bool is_proven;
    uint32_t frame; ///< the innermost of the branch that it is about, or ASCOPE_NONE
    uint32_t site;  ///< of a coroutine that has finished or is gone, or ASCOPE_NONE
    /// One clause. Symptoms that agree in it and in their stacks are one finding.
    const char *summary;
    const char *evidence; ///< may be NULL
};

struct ascope_crash {
    int signal; ///< 0 where the target did not crash
    bool has_address;
    uint64_t address;
    uint32_t thread;
};

struct ascope_snapshot {
    const char *program;
    int pid;
    bool is_live;
    bool is_heap_dump; ///< it has no pid, and its ids and addresses mean nothing in another
    uint64_t pause_ns; ///< for how long any thread was stopped
    uint64_t read_ns;
    /// A core has no clock, so its ages and timers count from the last event that was recorded.
    bool is_time_estimated;
    bool is_one_instant; ///< no thread ran while it was read
    bool is_saved;       ///< it comes from a file, and the rest tells of the original capture
    int64_t taken_at_ms; ///< since 1970, or 0 where unknown, as for a core
    int64_t clock_ms;    ///< the time on the runtime's clock at which ages end, or 0
    bool has_causes;     ///< it has been diagnosed, so a lack of findings means something
    bool has_threads;    ///< their native stacks
    bool lacks_locals;   ///< it was saved without them
    bool lacks_context;  ///< likewise, though tasks had context values
    struct ascope_crash crash;

    const struct ascope_site *sites;
    size_t site_count;
    const struct ascope_frame *frames;
    size_t frame_count;
    const struct ascope_local *locals;
    size_t local_count;
    const struct ascope_task *tasks;
    size_t task_count;
    const struct ascope_thread *threads;
    size_t thread_count;
    const struct ascope_wait *waits;
    size_t wait_count;
    const struct ascope_resource *resources;
    size_t resource_count;
    const struct ascope_hold *holds; ///< by resource
    size_t hold_count;
    const struct ascope_queue *queues;
    size_t queue_count;
    const struct ascope_local *context_values; ///< a key for a name
    size_t context_value_count;
    const struct ascope_symptom *symptoms;
    size_t symptom_count;
    const struct ascope_finding *findings; ///< with the option `causes`, the gravest first
    size_t finding_count;
    /// What made the result less complete, and what would help.
    const struct ascope_error *warnings;
    size_t warning_count;
};

struct ascope_capture_options {
    const struct ascope_profiles *profiles;
    bool locals;          ///< read local variables, which may hold secrets
    uint64_t locals_task; ///< if not 0, read only this task's
    bool threads;         ///< keep every thread's native stack
    bool history;         ///< read the flight recorder
    bool causes;          ///< find out why tasks are stuck, which may take several captures
    /// One of many, for a profile: keep the frames that move while they are read, since dropping
    /// them would count against short waits. A stack that is caught in mid-change may be cut.
    bool is_sample;
    /// Keep the program's debug info and each frame's layout with the snapshot, for a debugger.
    /// The target and the profiles must then outlive the snapshot.
    bool keep_program;
    /// Called now and then on the caller's thread, if set. `fraction` runs from 0 to 1 in a stage.
    void (*progress)(void *context, const char *stage, double fraction);
    void *progress_context;
};

/// Finds every task of the target.
ASCOPE_MUST_CHECK struct ascope_error *ascope_capture(struct ascope_target *target,
                                                      const struct ascope_capture_options *options,
                                                      struct ascope_snapshot **snapshot);

/// Accepts NULL.
void ascope_snapshot_destroy(struct ascope_snapshot *snapshot);

#endif
