#include "runtimes/profiled_roots.h"

#include "base/error.h"
#include "base/text.h"
#include "profiles/profiles.h"

#include <inttypes.h>

enum { LONGEST_NAME = 256, LEAST_STEPS = 1 << 22, MOST_EXPECTED = 1 << 22, MOST_WARNINGS = 8 };

static struct task_rules bind_task(struct profiled_program *program,
                                   const struct profile_node *mapping, const struct binding *task)
{
    static const char *const tests[] = {[ASCOPE_TASK_RUNNING] = "running_if",
                                        [ASCOPE_TASK_FINISHED] = "finished_if",
                                        [ASCOPE_TASK_READY] = "ready_if",
                                        [ASCOPE_TASK_WAITING] = "waiting_if"};
    struct binder *binder = &program->binder;
    const struct profile_node *spawner_id = node_get(mapping, "spawner_id");
    struct task_rules rules = {
        .id = bind_value(binder, node_get(mapping, "id"), task),
        .spawner = bind_task_reference(binder, spawner_id ?: node_get(mapping, "spawner"), task),
        .is_spawner_by_id = spawner_id,
        .state = node_number(mapping, "state", node_get(mapping, "queue") ? ASCOPE_TASK_READY : 0),
        .claims = bind_claims(binder, mapping, task, &program->timers)};
    for (size_t state = ASCOPE_TASK_RUNNING; state < COUNT_OF(tests); state++)
        rules.state_tests[state] = bind_value(binder, node_get(mapping, tests[state]), task);
    rules.name = bind_value(binder, node_get(mapping, "name"), task);
    if (rules.name &&
        (!type_is_pointer(rules.name->type) || type_target(rules.name->type)->size > 1))
        rules.name = binder_fail(binder, "name an array of characters, or a pointer to them",
                                 "this is no text");
    return rules;
}

static bool bind_root(struct profiled_program *program, const struct profile_node *node,
                      struct profiled_root *root)
{
    struct binder *binder = &program->binder;
    const struct profile_node *shared = node_get(node->parent, "task");
    const struct type *type = bind_type(binder, node_get(shared, "type"));
    size_t thread_local_count = binder->thread_local_count, first_outcome = binder->outcomes.count;
    root->objects = bind_collection(binder, node, NULL, type);
    root->is_thread_local = binder->thread_local_count > thread_local_count;
    for (size_t i = first_outcome; !root->objects && i < binder->outcomes.count; i++)
        binder->outcomes.items[i]->is_optional = node_number(node, "optional", false);
    if (!root->objects)
        return false;
    const struct type *task = type ? binder_pointer_to(binder, type) : root->objects->result->type;
    root->own = bind_task(program, node, root->objects->result);
    root->shared = bind_task(program, shared, &(struct binding){NULL, task, "task", 0, true});
    root->has_shared = shared;
    root->queue = node_text(node, "queue");
    return (root->start = bind_start(program, node, task));
}

struct profiled_program *profiled_bind_roots(struct catalog *catalog)
{
    size_t count = 0;
    const struct profile_node *top;
    for (size_t i = 0; (top = profiles_added(catalog->profiles, i)); i++)
        count += node_count(top, "roots");
    if (catalog->profiled || !count)
        return catalog->profiled;
    struct profiled_program *program = profiled_program_of(catalog);
    if (!program || !(program->roots =
                          arena_allocate(&catalog->program->arena, count * sizeof *program->roots)))
        return NULL;
    for (size_t i = 0; (top = profiles_added(catalog->profiles, i)); i++)
        NODE_EACH (node, top, "roots")
            program->root_count += bind_root(program, node, &program->roots[program->root_count]);
    return program;
}

static bool tells_running(const struct task_rules *rules)
{
    return rules->state == ASCOPE_TASK_RUNNING || rules->state_tests[ASCOPE_TASK_RUNNING];
}

bool profiled_knows_running(const struct profiled_program *program)
{
    for (size_t i = 0; i < program->root_count; i++)
        if (tells_running(&program->roots[i].own) || tells_running(&program->roots[i].shared))
            return true;
    return false;
}

struct lister {
    struct collection_visitor visitor;
    struct profiled_program *program;
    struct task_listing *listing;
    uint32_t origin;
    uint32_t position;
    bool has_risen, has_fallen; ///< from one task's address to the next; both if they are equal
};

/// Of two states that a task is said to be in, the one that comes first in the enum holds.
static uint8_t merge_states(uint8_t first, uint8_t second)
{
    return first && second ? MIN(first, second) : first | second;
}

static const char *read_name(const struct lister *lister, uint64_t address, uint64_t longest)
{
    char name[LONGEST_NAME + 1];
    size_t length = 0;
    for (uint64_t letter = 1; length < longest; name[length++] = (char)letter) {
        if (!page_cache_load(&lister->program->evaluator.memory, address + length, 1, &letter))
            return NULL;
        if (!letter)
            break;
    }
    name[length] = 0;
    return length ? arena_copy(&lister->listing->names, name, length + 1) : NULL;
}

static bool holds_true(struct evaluator *evaluator, const struct expression *test,
                       const uint64_t *variables)
{
    uint64_t value;
    bool is_true = evaluate(evaluator, test, variables, &value) && value;
    if (is_true)
        evaluator_count_match(evaluator, test->outcome);
    return is_true;
}

/// A task that no thread owns passes a test on a thread-local if it does so for any thread.
static bool passes(struct evaluator *evaluator, const struct expression *test,
                   const uint64_t *variables, struct profiled_task *task)
{
    bool value = false;
    if (!test->uses_thread || task->thread != ASCOPE_NONE)
        return holds_true(evaluator, test, variables);
    for (evaluator->thread = 0; evaluator->thread < evaluator->threads.count; evaluator->thread++)
        if ((value = holds_true(evaluator, test, variables)))
            break;
    task->thread = evaluator->thread = value ? evaluator->thread : ASCOPE_NONE;
    return value;
}

/// Fills in what the task lacks so far.
static inline void apply_rules(const struct lister *lister, const struct task_rules *rules,
                               const uint64_t *variables, struct profiled_task *task)
{
    struct evaluator *evaluator = &lister->program->evaluator;
    uint64_t value;
    if (rules->id && !task->id && evaluate(evaluator, rules->id, variables, &value))
        task->id = value | BY_ID;
    if (rules->spawner && !task->spawner &&
        evaluate(evaluator, rules->spawner, variables, &value) && (int64_t)value > 0)
        task->spawner = value | (rules->is_spawner_by_id ? BY_ID : 0);
    if (rules->name && !task->name && evaluate(evaluator, rules->name, variables, &value) && value)
        task->name =
            read_name(lister, value, MIN(rules->name->length ?: LONGEST_NAME, LONGEST_NAME));
    task->state = merge_states(task->state, rules->state);
    for (size_t state = ASCOPE_TASK_RUNNING; state < COUNT_OF(rules->state_tests); state++)
        if (rules->state_tests[state] &&
            passes(evaluator, rules->state_tests[state], variables, task))
            task->state = merge_states(task->state, state);
    if (rules->claims.count)
        claims_evaluate(evaluator, rules->claims, variables, task->address,
                        &lister->listing->claims);
}

static void add_task(struct collection_visitor *visitor, uint64_t object, uint64_t *variables)
{
    struct lister *lister = (struct lister *)visitor;
    const struct profiled_root *root = &lister->program->roots[lister->origin];
    struct evaluator *evaluator = &lister->program->evaluator;
    typeof(lister->listing->tasks) *tasks = &lister->listing->tasks;
    // Growing by steps would take longer than all else.
    size_t expected = MIN(visitor->expected, MOST_EXPECTED);
    if (tasks->count == tasks->capacity && vector_reserve(tasks, tasks->count + expected))
        page_warmer_expect(&evaluator->memory.program->warmer, tasks, expected);
    struct profiled_task *task = vector_append(tasks);
    if (!arena_check(&evaluator->memory.program->arena, task))
        return;
    if (tasks->count > 1) {
        lister->has_risen |= object >= task[-1].address;
        lister->has_fallen |= object <= task[-1].address;
    }
    uint32_t thread = evaluator->thread;
    task->address = object;
    task->origin = lister->origin;
    task->thread = thread;
    task->queue = root->queue ? lister->origin : ASCOPE_NONE;
    task->queue_position = ++lister->position;
    task->root = ASCOPE_NONE;
    apply_rules(lister, &root->own, variables, task);
    evaluator->thread = thread;
}

static void visit_root(struct lister *lister)
{
    const struct profiled_root *root = &lister->program->roots[lister->origin];
    struct evaluator *evaluator = &lister->program->evaluator;
    uint64_t variables[VARIABLE_COUNT] = {0};
    if (root->is_thread_local && !evaluator->threads.count)
        outcome_note_fault(root->objects->start->outcome,
                           "needs the threads of glibc 2.34 or later, whose list is at", 0);
    for (uint32_t i = 0; i < (root->is_thread_local ? evaluator->threads.count : 1); i++) {
        evaluator->thread = root->is_thread_local ? i : ASCOPE_NONE;
        // A thread that has never used a library's thread-locals has no block for them.
        evaluator->fault = NULL;
        formula_run(evaluator, &root->objects->start->formula, variables);
        lister->position = 0;
        if (!root->is_thread_local || !text_equals(evaluator->fault, NO_THREAD))
            collection_visit(evaluator, root->objects, variables, &lister->visitor);
    }
}

/// A list that grows at its head has its tasks in falling order, which is quicker turned than
/// sorted.
static void turn_if_falling(struct task_listing *listing, size_t first)
{
    struct profiled_task *tasks = listing->tasks.items;
    size_t end = listing->tasks.count;
    if (end - first < 2 || tasks[first].address < tasks[end - 1].address)
        return;
    for (; first + 1 < end; first++) {
        struct profiled_task task = tasks[first];
        tasks[first] = tasks[--end];
        tasks[end] = task;
    }
}

static void merge_tasks(struct profiled_task *task, const struct profiled_task *other)
{
    if (task->thread == ASCOPE_NONE ||
        (other->state == ASCOPE_TASK_RUNNING && other->thread != ASCOPE_NONE))
        task->thread = other->thread;
    if (task->queue == ASCOPE_NONE) {
        task->queue = other->queue;
        task->queue_position = other->queue_position;
    }
    task->id = task->id ?: other->id;
    task->name = task->name ?: other->name;
    task->spawner = task->spawner ?: other->spawner;
    task->state = merge_states(task->state, other->state);
}

static void start_reading(struct profiled_program *program)
{
    struct evaluator *evaluator = &program->evaluator;
    page_cache_clear(&evaluator->memory);
    evaluator->memory.has_missed = false;
    evaluator->steps_left = LEAST_STEPS;
    VECTOR_EACH (extent, &program->catalog->program->target->extents)
        evaluator->steps_left += (extent->range.end - extent->range.start) / 2;
    VECTOR_EACH (outcome, &program->binder.outcomes)
        (*outcome)->fault = NULL;
    if (program->binder.thread_local_count)
        program_list_thread_storage(program->catalog->program, &evaluator->threads);
}

/// Leaves each task once, with what all its roots say of it.
static void merge_listed(const struct lister *lister)
{
    struct profiled_program *program = lister->program;
    struct task_listing *listing = lister->listing;
    struct profiled_task *tasks = listing->tasks.items;
    size_t count = 0;
    for (size_t i = 0; i < listing->tasks.count; count++) {
        struct profiled_task *task = &tasks[count];
        if (count != i)
            *task = tasks[i];
        while (++i < listing->tasks.count && tasks[i].address == task->address)
            merge_tasks(task, &tasks[i]);
        program->evaluator.thread = task->thread;
        if (program->roots[task->origin].has_shared)
            apply_rules(lister, &program->roots[task->origin].shared, &task->address, task);
    }
    listing->tasks.count = count;
}

void profiled_list_tasks(struct profiled_program *program, struct task_listing *listing)
{
    struct arena *arena = &program->catalog->program->arena;
    struct lister lister = {{add_task}, program, listing};
    start_reading(program);
    listing->tasks.count = listing->claims.count = 0;
    for (; lister.origin < program->root_count; lister.origin++) {
        size_t first = listing->tasks.count;
        visit_root(&lister);
        turn_if_falling(listing, first);
    }
    // One root that went one way has left nothing to sort or to merge.
    bool is_in_order = program->root_count == 1 && !(lister.has_risen && lister.has_fallen);
    if (is_in_order ? program->roots->has_shared
                    : arena_check(arena, vector_sort_by_key(&listing->tasks)))
        merge_listed(&lister);
    evaluator_report_matches(&program->evaluator);
    arena_check(arena, !listing->names.failed);
}

void task_listing_deinit(struct task_listing *listing)
{
    free(listing->tasks.items);
    free(listing->claims.items);
    arena_deinit(&listing->names);
}

static bool is_in_root(const struct profile_node *node)
{
    while (node->parent->parent)
        node = node->parent;
    return text_equals(node->key->name, "roots");
}

void profiled_warn(struct profiled_program *program, uint32_t readings)
{
    size_t count = 0;
    VECTOR_EACH (entry, &program->binder.outcomes) {
        const struct outcome *outcome = *entry;
        const struct profile_node *node = outcome->node;
        struct ascope_error *warning = NULL;
        if (outcome->failure && (!outcome->is_optional || !program->root_count))
            warning = node_error(node, outcome->remedy, "%s", outcome->failure);
        else if (outcome->fault && outcome->faulty_readings >= readings && is_in_root(node))
            warning = node_error(node, "`awaitscope doctor TARGET --profile FILE` shows each rule",
                                 "`%s` %s 0x%" PRIx64 ", so tasks may be missing", node->key->name,
                                 outcome->fault, outcome->fault_address);
        if (warning)
            program_warn(program->catalog->program, warning);
        if (warning && ++count == MOST_WARNINGS)
            break;
    }
}
