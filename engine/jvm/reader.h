/// What the stages that turn a heap into a snapshot share. They run in the order of this file, and
/// record a failed allocation in either arena.
#ifndef ENGINE_JVM_READER_H
#define ENGINE_JVM_READER_H

#include "jvm/class_path.h"
#include "jvm/java_values.h"
#include "snapshot/builder.h"

/// A chain of continuations. It becomes the task of the same index, whose id is that plus one.
struct coroutine {
    uint32_t leaf;             ///< the object that showed it to be alive
    uint32_t root;             ///< what its outermost frame returns to
    uint32_t inner_job;        ///< that of its innermost scope, or else its own; may be 0
    struct ascope_span frames; ///< in `chains`, the innermost first
    uint32_t activation;       ///< plus one, if it is running
    uint32_t parent_job;
    uint32_t dispatcher;
    uint16_t marks;
    uint8_t state; ///< an enum ascope_task_state
};

/// The calls on a thread's stack that a coroutine makes, from its own innermost frame's on.
struct java_activation {
    uint32_t thread;
    uint32_t outermost, innermost; ///< depths
    bool has_frame;                ///< else the compiled code has let go of that frame's object
};

/// In `owners`: it belongs to a chain that has been left for good.
#define STALE UINT32_MAX

/// Most coroutines share their names and their elements.
struct contexts {
    VECTOR(struct ascope_local) values; ///< the snapshot's
    struct word_map names;              ///< from a String to its text
    struct word_map elements;           ///< from an object to a struct element
    /// Lists of elements, interned: from a list's number and one more element to the next number.
    struct word_map lists;
    VECTOR(struct ascope_span) spans; ///< by that number, less one; empty until some task has it
};

/// In contexts.c. It leaves the values.
void contexts_deinit(struct contexts *contexts);

struct jvm_reader {
    struct heap *heap;
    const struct ascope_capture_options *options;
    struct class_path class_path;
    struct word_map class_by_name; ///< from a hash; see frame_classes.c
    struct word_map step_callers;  ///< from the outermost frame of a pipeline's step; see links.c
    struct word_map callee_counts; ///< by frame, made when first needed; likewise
    struct builder builder;
    uint32_t *owners;  ///< for each continuation and job, a task's id, STALE or 0
    size_t most_tasks; ///< that there is room for
    VECTOR(struct coroutine) coroutines;
    object_list chains;
    VECTOR(struct java_activation) activations;
    struct ascope_task_details *details; ///< one for each coroutine
    struct java_printer printer;
    struct contexts contexts;
};

static inline bool reader_check(struct jvm_reader *reader, bool allocated)
{
    return arena_check(reader->builder.arena, allocated);
}

/// Whether what it has built will be thrown away.
static inline bool reader_has_stopped(const struct jvm_reader *reader)
{
    return reader->builder.arena->failed || reader->heap->arena.failed ||
           reader->heap->lists_garbage;
}

/// The id of the task that a continuation or a job is part of, or 0.
static inline uint32_t owner_of(const struct jvm_reader *reader, uint32_t object)
{
    return reader->owners[object] == STALE ? 0 : reader->owners[object];
}

static inline bool is_job(const struct heap *heap, uint32_t object)
{
    return role_of(heap, object) >= ROLE_COROUTINE && role_of(heap, object) <= ROLE_JOB;
}

static inline bool state_is_incomplete(const struct heap *heap, uint32_t state)
{
    return role_of(heap, state) == ROLE_INCOMPLETE || role_of(heap, state) == ROLE_JOB_NODE;
}

static inline uint32_t job_parent(struct heap *heap, uint32_t job)
{
    return MEMBER(heap, MEMBER(heap, job, parentHandle), job);
}

/// In coroutines.c: adds the coroutine of which `leaf` is the innermost part and returns it, unless
/// that has ended or has been added. Call reader_add_task() before the next.
struct coroutine *reader_claim(struct jvm_reader *reader, uint32_t leaf,
                               enum ascope_task_state state);

/// In tasks.c: makes a task of the last coroutine, while its objects are still in the cache.
void reader_add_task(struct jvm_reader *reader);
/// In contexts.c and holders.c: parts of that.
void reader_add_context(struct jvm_reader *reader, uint32_t index);
void reader_add_guards(struct jvm_reader *reader, uint32_t index);

/// The stages: in tasks.c, links.c, threads.c, coroutines.c and tasks.c again.
void reader_make_room(struct jvm_reader *reader);
void reader_link_pipelines(struct jvm_reader *reader);
void reader_find_running(struct jvm_reader *reader);
void reader_find_suspended(struct jvm_reader *reader);
void reader_add_spawners(struct jvm_reader *reader);
/// In the files of these names.
void reader_add_threads(struct jvm_reader *reader);
void reader_add_waits(struct jvm_reader *reader);
void reader_add_holders(struct jvm_reader *reader);
void reader_add_locals(struct jvm_reader *reader);

/// In tasks.c: returns the new frame, or `parent` if out of memory.
uint32_t reader_add_frame(struct jvm_reader *reader, uint64_t address, uint32_t site,
                          uint32_t parent);

/// In threads.c: adds the frames of an activation below `parent`. `frame` is its object, or 0.
void reader_add_activation(struct jvm_reader *reader, const struct java_activation *activation,
                           uint32_t frame, uint32_t parent);

#endif
