#include "saved/schema.h"

#include "base/bytes.h"

#define VALUE(member) ((ROW *)0)->member
#define FIELD(member, ...)                                                                         \
    {                                                                                              \
#member, offsetof(ROW, member), sizeof(typeof(VALUE(member))), __VA_ARGS__                 \
    }

#define NUMBER(member, ...)                                                                        \
    FIELD(member,                                                                                  \
          .is_signed = _Generic(VALUE(member), int                                                 \
                                : true, int64_t                                                    \
                                : true, default                                                    \
                                : false),                                                          \
          __VA_ARGS__)
#define FLAG(member) FIELD(member, .end = 2)
#define CHOICE(member, last) FIELD(member, .end = (last) + 1)
#define TEXT(member, ...) FIELD(member, .kind = FIELD_TEXT, .table = TABLE_TEXT, __VA_ARGS__)
#define INDEX(member, of, ...) FIELD(member, .kind = FIELD_INDEX, .table = (of), __VA_ARGS__)
#define POINTER(member, of, ...) FIELD(member, .kind = FIELD_POINTER, .table = (of), __VA_ARGS__)
#define EXTENT(member, of, ...) FIELD(member, .kind = FIELD_EXTENT, .table = (of), __VA_ARGS__)
#define ARRAY(member, count, of, ...)                                                              \
    POINTER(member, of, __VA_ARGS__), EXTENT(count, of, __VA_ARGS__)
#define SPAN(member, of, ...)                                                                      \
    NUMBER(member.first, __VA_ARGS__), EXTENT(member.count, of, __VA_ARGS__)
#define REQUIRED .is_required = true

enum { LAST_WAIT = ASCOPE_WAIT_KIND_COUNT - 1, LAST_FINDING = ASCOPE_FINDING_TASK_LEAK };

#define ROW struct ascope_snapshot
static const struct field snapshot[] = {
    TEXT(program, REQUIRED),
    NUMBER(pid),
    FLAG(is_live),
    FLAG(is_heap_dump),
    NUMBER(pause_ns),
    NUMBER(read_ns),
    FLAG(is_time_estimated),
    FLAG(is_one_instant),
    FLAG(is_saved),
    NUMBER(taken_at_ms),
    NUMBER(clock_ms),
    FLAG(has_causes),
    FLAG(has_threads),
    FLAG(lacks_locals),
    FLAG(lacks_context),
    NUMBER(crash.signal),
    FLAG(crash.has_address),
    NUMBER(crash.address),
    NUMBER(crash.thread),
    ARRAY(sites, site_count, TABLE_SITES),
    ARRAY(frames, frame_count, TABLE_FRAMES),
    ARRAY(locals, local_count, TABLE_LOCALS, .secret = SECRET_LOCALS),
    ARRAY(tasks, task_count, TABLE_TASKS),
    ARRAY(threads, thread_count, TABLE_THREADS),
    ARRAY(waits, wait_count, TABLE_WAITS),
    ARRAY(resources, resource_count, TABLE_RESOURCES),
    ARRAY(holds, hold_count, TABLE_HOLDS),
    ARRAY(queues, queue_count, TABLE_QUEUES),
    ARRAY(context_values, context_value_count, TABLE_CONTEXT, .secret = SECRET_CONTEXT),
    ARRAY(symptoms, symptom_count, TABLE_SYMPTOMS),
    ARRAY(findings, finding_count, TABLE_FINDINGS),
    ARRAY(warnings, warning_count, TABLE_WARNINGS),
};
#undef ROW

#define ROW struct ascope_site
static const struct field sites[] = {
    TEXT(function, REQUIRED),
    TEXT(file),
    TEXT(awaits),
    TEXT(wait),
    NUMBER(line),
    NUMBER(state),
    NUMBER(frame_size),
    CHOICE(kind, ASCOPE_SITE_PLACE),
    FLAG(library),
    FLAG(inlined),
};
#undef ROW

#define ROW struct ascope_frame
static const struct field frames[] = {
    NUMBER(address),
    INDEX(site, TABLE_SITES, REQUIRED),
    INDEX(parent, TABLE_FRAMES),
    NUMBER(first_local, .secret = SECRET_LOCALS),
    EXTENT(local_count, TABLE_LOCALS, .secret = SECRET_LOCALS),
    CHOICE(marks, 2 * ASCOPE_MARK_AMBIGUOUS - 1),
};
#undef ROW

#define ROW struct ascope_local
static const struct field locals[] = {
    TEXT(name, REQUIRED),
    TEXT(value, REQUIRED),
};
#undef ROW

#define ROW struct ascope_task
static const struct field tasks[] = {
    NUMBER(id),
    SPAN(frames, TABLE_FRAMES),
    CHOICE(state, ASCOPE_TASK_WAITING),
    INDEX(thread, TABLE_THREADS),
    POINTER(details, TABLE_DETAILS),
};
#undef ROW

#define ROW struct ascope_task_details
static const struct field details[] = {
    NUMBER(record),
    TEXT(name),
    NUMBER(age_ms),
    NUMBER(spawner),
    INDEX(spawn_site, TABLE_SITES),
    INDEX(queue, TABLE_QUEUES),
    NUMBER(queue_position),
    FLAG(waits_for_all),
    FLAG(is_woken),
    SPAN(waits, TABLE_WAITS),
    SPAN(context, TABLE_CONTEXT, .secret = SECRET_CONTEXT),
    ARRAY(history, history_count, TABLE_EVENTS),
    SPAN(unawaited_waits, TABLE_WAITS),
    NUMBER(blocked_thread),
};
#undef ROW

#define ROW struct ascope_event
static const struct field events[] = {
    CHOICE(kind, ASCOPE_EVENT_KIND_COUNT - 1),
    NUMBER(thread),
    NUMBER(age_ns),
    NUMBER(waker),
    CHOICE(wait, LAST_WAIT),
};
#undef ROW

#define ROW struct ascope_thread
static const struct field threads[] = {
    NUMBER(id),
    SPAN(frames, TABLE_FRAMES),
    INDEX(task, TABLE_TASKS),
    INDEX(top, TABLE_FRAMES),
    FLAG(is_blocked),
    INDEX(wanted, TABLE_RESOURCES),
    INDEX(joined, TABLE_TASKS),
    FLAG(is_idle_worker),
};
#undef ROW

static bool has_reason(const void *wait)
{
    return ((const struct ascope_wait *)wait)->kind == ASCOPE_WAIT_REASON;
}

static bool has_task(const void *wait)
{
    return ((const struct ascope_wait *)wait)->kind == ASCOPE_WAIT_TASK;
}

static bool has_time(const void *wait)
{
    return ((const struct ascope_wait *)wait)->kind == ASCOPE_WAIT_TIMER;
}

static bool has_descriptor(const void *wait)
{
    enum ascope_wait_kind kind = ((const struct ascope_wait *)wait)->kind;
    return kind == ASCOPE_WAIT_READABLE || kind == ASCOPE_WAIT_WRITABLE;
}

#define ROW struct ascope_wait
static const struct field waits[] = {
    CHOICE(kind, LAST_WAIT),
    INDEX(resource, TABLE_RESOURCES),
    INDEX(frame, TABLE_FRAMES),
    FLAG(is_address),
    TEXT(reason, REQUIRED, .applies = has_reason),
    NUMBER(task, .applies = has_task),
    NUMBER(time_left_ms, .applies = has_time),
    NUMBER(descriptor, .applies = has_descriptor),
};
#undef ROW

#define ROW struct ascope_resource
static const struct field resources[] = {
    NUMBER(address),      TEXT(name),
    NUMBER(capacity),     CHOICE(kind, LAST_WAIT),
    NUMBER(waiter_count), FLAG(has_all_holders),
    FLAG(is_for_causes),  SPAN(holds, TABLE_HOLDS),
};
#undef ROW

#define ROW struct ascope_hold
static const struct field holds[] = {
    NUMBER(task),
    NUMBER(thread),
    CHOICE(kind, LAST_WAIT),
    INDEX(resource, TABLE_RESOURCES, REQUIRED),
    NUMBER(amount),
    INDEX(site, TABLE_SITES),
    INDEX(frame, TABLE_FRAMES),
    FLAG(is_inferred),
    FLAG(is_doubtful),
    FLAG(is_unclaimed),
    FLAG(is_for_causes),
};
#undef ROW

#define ROW struct ascope_queue
static const struct field queues[] = {
    TEXT(name),
    NUMBER(length),
};
#undef ROW

#define ROW struct ascope_symptom
static const struct field symptoms[] = {
    CHOICE(kind, LAST_FINDING), FLAG(is_proven),         INDEX(frame, TABLE_FRAMES),
    INDEX(site, TABLE_SITES),   TEXT(summary, REQUIRED), TEXT(evidence),
};
#undef ROW

#define ROW struct ascope_finding
static const struct field findings[] = {
    CHOICE(kind, LAST_FINDING),
    FLAG(is_proven),
    TEXT(summary, REQUIRED),
    TEXT(evidence),
    TEXT(to_settle),
    NUMBER(instances),
    NUMBER(tasks_behind),
    ARRAY(parties, party_count, TABLE_PARTIES),
    ARRAY(stacks, stack_count, TABLE_FINDING_STACKS),
    NUMBER(growth),
    NUMBER(bytes_retained),
};
#undef ROW

#define ROW struct ascope_party
static const struct field parties[] = {
    INDEX(task, TABLE_TASKS),
    INDEX(thread, TABLE_THREADS),
    NUMBER(count),
    ARRAY(relations, relation_count, TABLE_RELATIONS),
};
#undef ROW

#define ROW struct ascope_relation
_Static_assert(!offsetof(ROW, wait), "the tests of a wait's kind serve for a relation too");
static const struct field relations[] = {
    CHOICE(wait.kind, LAST_WAIT),
    INDEX(wait.resource, TABLE_RESOURCES),
    INDEX(wait.frame, TABLE_FRAMES),
    FLAG(wait.is_address),
    TEXT(wait.reason, REQUIRED, .applies = has_reason),
    NUMBER(wait.task, .applies = has_task),
    NUMBER(wait.time_left_ms, .applies = has_time),
    NUMBER(wait.descriptor, .applies = has_descriptor),
    POINTER(hold, TABLE_RELATED_HOLDS),
};
#undef ROW

#define ROW struct ascope_finding_stack
static const struct field finding_stacks[] = {
    INDEX(leaf, TABLE_FRAMES), INDEX(site, TABLE_SITES), INDEX(task, TABLE_TASKS), NUMBER(count),
    FLAG(has_siblings),        FLAG(has_mixed_waits),
};
#undef ROW

#define ROW struct ascope_error
static const struct field warnings[] = {
    CHOICE(code, ASCOPE_NO_COROUTINES),
    TEXT(cause, REQUIRED),
    TEXT(remedy),
};
#undef ROW

#define TABLE(name, type, fields)                                                                  \
    {                                                                                              \
        name, sizeof(struct type), fields, COUNT_OF(fields)                                        \
    }

const struct table saved_tables[TABLE_COUNT] = {
    [TABLE_SNAPSHOT] = TABLE("snapshot", ascope_snapshot, snapshot),
    [TABLE_SITES] = TABLE("sites", ascope_site, sites),
    [TABLE_FRAMES] = TABLE("frames", ascope_frame, frames),
    [TABLE_LOCALS] = TABLE("locals", ascope_local, locals),
    [TABLE_TASKS] = TABLE("tasks", ascope_task, tasks),
    [TABLE_DETAILS] = TABLE("details", ascope_task_details, details),
    [TABLE_EVENTS] = TABLE("events", ascope_event, events),
    [TABLE_THREADS] = TABLE("threads", ascope_thread, threads),
    [TABLE_WAITS] = TABLE("waits", ascope_wait, waits),
    [TABLE_RESOURCES] = TABLE("resources", ascope_resource, resources),
    [TABLE_HOLDS] = TABLE("holds", ascope_hold, holds),
    [TABLE_QUEUES] = TABLE("queues", ascope_queue, queues),
    [TABLE_CONTEXT] = TABLE("context", ascope_local, locals),
    [TABLE_SYMPTOMS] = TABLE("symptoms", ascope_symptom, symptoms),
    [TABLE_FINDINGS] = TABLE("findings", ascope_finding, findings),
    [TABLE_PARTIES] = TABLE("parties", ascope_party, parties),
    [TABLE_RELATIONS] = TABLE("relations", ascope_relation, relations),
    [TABLE_RELATED_HOLDS] = TABLE("related_holds", ascope_hold, holds),
    [TABLE_FINDING_STACKS] = TABLE("finding_stacks", ascope_finding_stack, finding_stacks),
    [TABLE_WARNINGS] = TABLE("warnings", ascope_error, warnings),
    [TABLE_TEXT] = {"text", 1},
};
