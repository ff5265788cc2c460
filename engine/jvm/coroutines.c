/// Which continuations are alive. A frame that has returned may look like one that waits, and may
/// still be referred to. So a coroutine is found from its innermost part, by the best evidence that
/// there is, and whatever else leads into the same chain is stale.
#include "jvm/links.h"

/// A continuation of the program's own may be the end of many coroutines.
static bool is_ownable(const struct heap *heap, uint32_t object)
{
    return class_of(heap, object)->shape.link || is_job(heap, object) ||
           role_of(heap, object) == ROLE_RECURSION || role_of(heap, object) == ROLE_SEQUENCE ||
           role_of(heap, object) == ROLE_MAIN;
}

struct coroutine *reader_claim(struct jvm_reader *reader, uint32_t leaf,
                               enum ascope_task_state state)
{
    struct heap *heap = reader->heap;
    uint32_t id = reader->coroutines.count + 1, *owners = reader->owners;
    struct coroutine found = {leaf, .frames.first = reader->chains.count, .state = state};
    if (!leaf || owners[leaf] || id > reader->most_tasks || reader_has_stopped(reader))
        return NULL;
    bool is_alive = true;
    for (uint32_t at = leaf; at && is_alive; at = next_link(reader, at)) {
        if (owners[at] == id) {
            found.marks = ASCOPE_MARK_CYCLE;
            break;
        }
        is_alive = !owners[at] && !has_ended(heap, at, at == leaf);
        if (!is_alive)
            break;
        found.root = at;
        if (is_ownable(heap, at))
            owners[at] = id;
        if (role_of(heap, at) == ROLE_FRAME)
            is_alive = reader_check(reader, vector_push(&reader->chains, at));
        else if (!found.inner_job && is_job(heap, at))
            found.inner_job = at;
    }
    found.frames.count = reader->chains.count - found.frames.first;
    // A lambda that has never been started returns to nothing.
    if (is_alive && (found.frames.count || found.inner_job) &&
        (role_of(heap, found.root) != ROLE_FRAME || found.marks) &&
        reader_check(reader, vector_push(&reader->coroutines, found)))
        return vector_last(&reader->coroutines);
    reader->chains.count = found.frames.first;
    for (uint32_t at = leaf; owners[at] == id; at = next_link(reader, at))
        owners[at] = STALE;
    return NULL;
}

static void add_coroutine(struct jvm_reader *reader, uint32_t leaf, enum ascope_task_state state)
{
    if (reader_claim(reader, leaf, state))
        reader_add_task(reader);
}

static void add_pending(struct jvm_reader *reader, enum role role)
{
    VECTOR_EACH (continuation, &reader->heap->listed[role])
        if (is_pending(reader->heap, *continuation))
            add_coroutine(reader, *continuation, ASCOPE_TASK_WAITING);
}

static void find_waiting(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    add_pending(reader, ROLE_CANCELLABLE);
    add_pending(reader, ROLE_CALLBACK);
    for (enum role role = ROLE_COROUTINE; role <= ROLE_TIMEOUT; role++)
        VECTOR_EACH (job, &heap->listed[role])
            if (!reader->owners[*job] && job_is_completing(heap, *job))
                add_coroutine(reader, *job, ASCOPE_TASK_WAITING);
}

static void claim_queued(struct jvm_reader *reader, uint32_t item)
{
    struct heap *heap = reader->heap;
    uint32_t task = role_of(heap, item) == ROLE_CANCELLABLE ? item : MEMBER(heap, item, block);
    if (role_of(heap, task) == ROLE_CANCELLABLE && has_suspended(heap, task))
        add_coroutine(reader, task, ASCOPE_TASK_READY);
}

/// A dispatched continuation has its result until it runs. A cancellable one keeps it after that
/// too, so only its place in a queue tells.
static void find_ready(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    VECTOR_EACH (dispatched, &heap->listed[ROLE_DISPATCHED])
        if (!reader->owners[*dispatched] && HAS_MEMBER(heap, *dispatched, state) &&
            role_of(heap, MEMBER(heap, *dispatched, state)) != ROLE_SYMBOL)
            add_coroutine(reader, *dispatched, ASCOPE_TASK_READY);
    size_t items_left = heap->size; // in case a damaged dump has one array many times
    VECTOR_EACH (queue, &heap->listed[ROLE_RUN_QUEUE]) {
        uint32_t content =
            value_object(heap, member_value(heap, *queue, class_of(heap, *queue)->shape.link));
        claim_queued(reader, content);
        claim_queued(reader, MEMBER(heap, *queue, lastScheduledTask));
        struct java_array items = object_elements(heap, content);
        for (size_t i = 0; i < items.count && items_left; i++, items_left--)
            claim_queued(reader, array_object(heap, items, i));
    }
}

/// Whether nothing speaks against a frame or a job that no evidence has led to.
static bool is_candidate(struct jvm_reader *reader, uint32_t object)
{
    struct heap *heap = reader->heap;
    if (reader->owners[object] || has_ended(heap, object, false))
        return false;
    // A scope that leads nowhere is still being made.
    uint32_t next = next_link(reader, object);
    if (role_of(heap, object) != ROLE_FRAME)
        return next || role_of(heap, object) == ROLE_COROUTINE;
    // Only the outermost frame waits at its start.
    return next && (NUMBER(heap, object, label) || role_of(heap, next) != ROLE_FRAME);
}

/// Keeps only the frames that all candidates share.
static void cut_at_fork(struct jvm_reader *reader, struct coroutine *coroutine,
                        const struct word_map *callees)
{
    uint32_t passed = 0, dropped = 0;
    for (uint32_t at = coroutine->leaf; at && !(coroutine->marks & ASCOPE_MARK_CYCLE);
         at = next_part(reader, at)) {
        if (word_map_get(callees, at) > 1) {
            dropped = passed;
            coroutine->marks |= ASCOPE_MARK_INCOMPLETE;
        }
        passed += role_of(reader->heap, at) == ROLE_FRAME;
    }
    dropped = MIN(dropped, coroutine->frames.count);
    coroutine->frames.first += dropped;
    coroutine->frames.count -= dropped;
}

/// Those that are lazy, in a queue that is not known, or suspended by means of a library's own.
static void find_the_rest(struct jvm_reader *reader)
{
    struct heap *heap = reader->heap;
    AUTO_VECTOR object_list candidates = {0};
    CLEANUP(word_map_deinit) struct word_map callees = {0};
    for (enum role role = ROLE_FRAME; role <= ROLE_TIMEOUT; role++) {
        VECTOR_EACH (object, &heap->listed[role]) {
            if (!is_candidate(reader, *object))
                continue;
            uint32_t caller = next_part(reader, *object);
            reader_check(reader,
                         vector_push(&candidates, *object) &&
                             word_map_set(&callees, caller, word_map_get(&callees, caller) + 1));
        }
    }
    VECTOR_EACH (object, &candidates) {
        struct coroutine *found = word_map_get(&callees, *object)
                                      ? NULL
                                      : reader_claim(reader, *object, ASCOPE_TASK_SUSPENDED);
        if (!found)
            continue;
        cut_at_fork(reader, found, &callees);
        if (!found->inner_job && role_of(heap, found->root) != ROLE_MAIN)
            found->marks |= ASCOPE_MARK_UNVERIFIED;
        reader_add_task(reader);
    }
}

/// Each of these knows its own innermost frame, so no other can be alive.
static void find_builders(struct jvm_reader *reader, enum role role, enum member_name leaf)
{
    VECTOR_EACH (root, &reader->heap->listed[role]) {
        add_coroutine(reader, value_object(reader->heap, member_value(reader->heap, *root, leaf)),
                      ASCOPE_TASK_SUSPENDED);
        reader->owners[*root] = reader->owners[*root] ? reader->owners[*root] : STALE;
    }
}

void reader_find_suspended(struct jvm_reader *reader)
{
    find_waiting(reader);
    find_ready(reader);
    find_builders(reader, ROLE_SEQUENCE, MEMBER_nextStep);
    find_builders(reader, ROLE_RECURSION, MEMBER_cont);
    find_the_rest(reader);
}
