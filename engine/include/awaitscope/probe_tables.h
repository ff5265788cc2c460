/// What the engine, the loader of the probes and their kernel side all share.
#ifndef AWAITSCOPE_PROBE_TABLES_H
#define AWAITSCOPE_PROBE_TABLES_H

#include <awaitscope/recorder_abi.h>

/// The low byte of a site's cookie. Below these are the kinds of event, for the hooks' probes.
/// Where the first argument is a task's header, the rest of the cookie is its vtable's offset.
enum ascope_probe_role {
    /// The first argument is a coroutine's frame, whose root is the task.
    ASCOPE_PROBE_RESUME = ASCOPE_EVENT_KIND_COUNT,
    ASCOPE_PROBE_DESTROY, ///< likewise
    ASCOPE_PROBE_POLL,    ///< it is a task's header, as for the next two
    ASCOPE_PROBE_SCHEDULE,
    ASCOPE_PROBE_SHUT_DOWN,
    ASCOPE_PROBE_RETURN,    ///< at an instruction that leaves a resume or a poll
    ASCOPE_PROBE_TAIL_CALL, ///< the same, by a jump to a known function
};

enum { ASCOPE_PROBE_ROLE_BITS = 8 };

/// Streamed among the events, where the probes are not the hooks': the kernel has begun or has
/// ceased to add up a task's time.
enum { ASCOPE_EVENT_ACCOUNT_OPENED = ASCOPE_EVENT_KIND_COUNT, ASCOPE_EVENT_ACCOUNT_CLOSED };

/// Of process ids, by its file.
struct ascope_namespace {
    uint64_t device, inode;
};

/// Consecutive rules, which lead from one object to frames.
struct ascope_layout_shape {
    uint32_t first;
    uint32_t end;
};

enum ascope_layout_step {
    ASCOPE_STEP_FRAME,         ///< a frame of `type` is at `offset`
    ASCOPE_STEP_POINTER,       ///< at `offset` is null, or a pointer to an `inner`
    ASCOPE_STEP_KEYED,         ///< at `other` is the key of the type of the frame at `offset`
    ASCOPE_STEP_KEYED_POINTER, ///< the same, with null or a pointer to the frame at `offset`
    ASCOPE_STEP_ARRAY,         ///< `count` of `inner` start at `offset`, `stride` apart
    ASCOPE_STEP_SLICE,         ///< the same, with a pointer at `offset` and the count at `other`
    ASCOPE_STEP_LIST, ///< an `inner` is at `offset`, and at `other` a pointer to the next object
    ASCOPE_STEP_IF,   ///< an `inner` is at `offset` if the number at `other` passes the test
    /// An `inner` is at `offset`. The number at `other`, or with no size its address, is kept.
    ASCOPE_STEP_KEEP,
    ASCOPE_STEP_KEPT, ///< an `inner` is at the address that was kept
    ASCOPE_STEP_WAIT, ///< the frame waits for what was kept
};

struct ascope_layout_rule {
    uint8_t step;
    uint8_t other_size;
    uint16_t is_negated;
    uint32_t type;
    int64_t offset;
    int64_t other;
    uint64_t count;
    uint64_t stride;
    uint64_t low, mask, span; ///< a number passes if `(number - low) & mask` is at most `span`
    struct ascope_layout_shape inner;
};

/// A promise follows the two functions that its frame starts with, unless it is aligned beyond
/// that.
enum { ASCOPE_PROMISE_OFFSET = 16 };

struct ascope_layout_type {
    uint32_t state_offset;
    uint32_t state_size;
    /// A bit for each word that may point at the frame that awaits this one, and for each that may
    /// point at its promise.
    uint32_t parent_words, promise_words;
    uint32_t is_library;
    /// For a task with a header: where its flags are, and those that say that it is not at rest,
    /// or is to be polled.
    uint32_t flags_offset, busy_flags, ready_flags;
};

/// A type's last state has this number. Until that is there, the others may not be.
#define ASCOPE_LAST_STATE UINT32_MAX

struct ascope_layout_state {
    uint64_t key; ///< the type's index in the upper half, and the state's number
    struct ascope_layout_shape children;
};

/// In place of a type's index: the key is known, but its type has yet to be compiled.
#define ASCOPE_TYPE_TO_COME UINT32_MAX

/// A later one replaces an earlier one.
struct ascope_layout_key {
    uint64_t key; ///< a keyed type's, a task's vtable, or any other type's resume function
    uint64_t type;
};

/// The kernel asks for a key, or for the states of a type by its index and this bit.
#define ASCOPE_WANTS_STATES (UINT64_C(1) << 63)

enum {
    ASCOPE_TREE_FRAMES = 128,
    ASCOPE_TREE_READS = 256,
    ASCOPE_TREE_WAITS = 8,
    ASCOPE_TREE_ROOT = UINT16_MAX,
    ASCOPE_READ_SIZE_SHIFT = 56,
};

enum ascope_tree_kind {
    ASCOPE_TREE_DESCENT, ///< its frames, in pre-order
    ASCOPE_TREE_ASCENT,  ///< its frames, from the one leaf up
    ASCOPE_TREE_READING, ///< what the first walk to find it has read, for the engine to walk again
};

struct ascope_probed_frame {
    uint16_t parent;
    uint16_t type;
    uint32_t state;
};

/// A suspended task's frames, and what it waits for.
struct ascope_probed_tree {
    uint64_t root_key;
    uint64_t address; ///< of a reading's root
    uint16_t count;   ///< of frames, or of reads
    uint8_t kind;
    uint8_t wait_count;
    uint16_t waits_for_all;
    uint16_t is_incomplete;
    uint64_t waits[ASCOPE_TREE_WAITS]; ///< without the values of timers, tasks and descriptors
    union {
        struct ascope_probed_frame frames[ASCOPE_TREE_FRAMES];
        struct ascope_probed_read {
            uint64_t place; ///< the size in the top byte, then the address
            uint64_t value;
        } reads[ASCOPE_TREE_READS];
    };
};

enum ascope_probed_activity {
    ASCOPE_PROBED_GONE,
    ASCOPE_PROBED_NEW, ///< for these two, `where` is the key of the task's type
    ASCOPE_PROBED_RUNNING,
    ASCOPE_PROBED_WAITING, ///< and for these the hash of a tree
    ASCOPE_PROBED_READY,
};

/// The key of a total of nanoseconds.
struct ascope_probed_place {
    uint64_t where;
    uint64_t activity;
};

struct ascope_probed_task {
    struct ascope_probed_place place;
    uint64_t since;
    uint64_t first_event; ///< of the hooks'; 0 for a task that was spawned under the probes
    uint64_t is_woken;    ///< during its present run
    // Of the last call that ran it, where the probes are not the hooks'.
    uint64_t thread, leaf, key;
    uint64_t library_depth; ///< of the leaf that it left, if that is a library's; else 0
};

enum {
    ASCOPE_SAMPLE_REGISTERS = 27, ///< as in the kernel's `user_regs_struct`
    ASCOPE_SAMPLE_FRAMES = 256,
    ASCOPE_SAMPLE_STACK = 64 << 10,
    ASCOPE_NO_CALLER = UINT16_MAX - 1, ///< in place of a parent that could not be reached
};

/// A thread at work. Only as much of the stack is sent as was read.
struct ascope_cpu_sample {
    uint64_t registers[ASCOPE_SAMPLE_REGISTERS];
    uint64_t period; ///< the CPU time that it stands for
    uint32_t stack_size;
    uint16_t is_in_kernel;
    uint16_t frame_count;
    uint64_t resumed; ///< the frame that the hooks say is running, plus one; or 0
    /// The tree of that one's task, or else each frame that the thread points at, with its callers.
    struct ascope_probed_frame frames[ASCOPE_SAMPLE_FRAMES];
    uint64_t addresses[ASCOPE_SAMPLE_FRAMES];
    uint8_t stack[ASCOPE_SAMPLE_STACK];
};

#endif
