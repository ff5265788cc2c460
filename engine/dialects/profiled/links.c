/// A profile's links, as rules that the walker follows like any others.
#include "base/text.h"
#include "dialects/profiled/link_reader.h"

struct link {
    const struct collection *objects; ///< NULL for one that `start` gives, or the task itself
    struct frame_family *family;
    const struct expression *start, *length;
    struct outcome *outcome;
    uint64_t alignment;
    bool is_embedded; ///< in the frame, with no more to it: the commonest kind, and quick
    bool is_stack;
    bool is_innermost_first;
    struct claim_rules claims;
};

struct link_visitor {
    struct collection_visitor visitor;
    const struct link *link;
    struct link_follower *follower;
};

/// NULL if it cannot be read.
static inline struct frame_state *read_state(struct link_reader *reader, struct frame_type *type,
                                             const uint64_t *variables)
{
    struct catalog *catalog = reader->program->catalog;
    struct profiled_type *own = type_as_profiled(type);
    uint64_t number = 0;
    if (!own)
        return !type->state_size || page_cache_load(&reader->evaluator.memory,
                                                    variables[FRAME_VARIABLE] + type->state_offset,
                                                    type->state_size, &number)
                   ? catalog_state(catalog, type, number, false)
                   : NULL;
    evaluator_count_match(&reader->evaluator, own->outcome);
    if (own->is_broken)
        return catalog_bare_state(catalog, type, ASCOPE_SITE_AWAIT);
    if (own->state && !evaluate(&reader->evaluator, own->state, variables, &number))
        return NULL;
    return catalog_state(catalog, type, number & own->state_mask, false);
}

static bool push_frame(struct link_reader *reader, struct frame_state *state, uint64_t address)
{
    return arena_check(&reader->program->catalog->program->arena,
                       vector_push(&reader->stacked, {state, address}));
}

static void visit_object(struct collection_visitor *visitor, uint64_t object, uint64_t *outer)
{
    const struct link_visitor *own = (struct link_visitor *)visitor;
    struct frame_family *family = own->link->family;
    struct link_reader *reader = own->follower->reader;
    uint64_t variables[] = {[TASK_VARIABLE] = outer[TASK_VARIABLE], [FRAME_VARIABLE] = object}, key;
    struct frame_type *type = family->only;
    if (!type) {
        if (!family->key || !evaluate(&reader->evaluator, family->key, variables, &key)) {
            visitor->marks |= ASCOPE_MARK_WILD_POINTER;
            return;
        }
        if (!(type = link_reader_type(reader, family, key)) && key) {
            outcome_note_fault(family->key->outcome, "no coroutine has the key", key);
            visitor->marks |= ASCOPE_MARK_WILD_POINTER;
        }
        if (!type)
            return;
    }
    const struct profiled_type *profiled = type_as_profiled(type);
    const struct expression *at = profiled ? profiled->at : family->at;
    bool is_found = !at || evaluate(&reader->evaluator, at, variables, &object);
    variables[FRAME_VARIABLE] = object;
    struct frame_state *state = is_found && object ? read_state(reader, type, variables) : NULL;
    // Where the state is a line, 0 is also what a coroutine leaves behind when it ends.
    bool is_idle = state && state->kind == ASCOPE_SITE_START && profiled && profiled->is_by_line &&
                   own->link->objects && !own->link->is_stack;
    if (!state)
        visitor->marks |= object || !is_found ? ASCOPE_MARK_WILD_POINTER : 0;
    else if (own->link->is_stack)
        push_frame(reader, state, object);
    else if (!is_idle)
        own->follower->enter(own->follower, state, object, false);
}

/// Links the frames from `first` on, each below the last. `marks` tell why the stack ends early.
static void enter_stack(const struct link *link, struct link_follower *follower, size_t first,
                        uint8_t marks)
{
    typeof(follower->reader->stacked) *stacked = &follower->reader->stacked;
    size_t count = stacked->count - first;
    for (size_t i = 0; i < count; i++) {
        struct stacked_frame frame =
            stacked->items[first + (link->is_innermost_first ? count - 1 - i : i)];
        follower->enter(follower, frame.state, frame.address, true);
        if (marks && i == (link->is_innermost_first ? 0 : count - 1))
            follower->mark(follower, marks);
    }
    stacked->count = first;
}

static void follow_link(const void *context, uint64_t address, struct link_follower *follower)
{
    const struct link *link = context;
    struct evaluator *evaluator = &follower->reader->evaluator;
    struct link_visitor own = {{visit_object}, link, follower};
    uint64_t variables[VARIABLE_COUNT];
    variables[TASK_VARIABLE] = follower->task;
    variables[FRAME_VARIABLE] = address;
    evaluator->thread = follower->thread;
    size_t first = follower->reader->stacked.count;
    if (link->objects && link->is_embedded && evaluator->steps_left) {
        evaluator->steps_left--;
        evaluator_count_match(evaluator, link->objects->outcome);
        visit_object(&own.visitor, address + link->objects->start->formula.number, variables);
    } else if (link->objects) {
        collection_visit(evaluator, link->objects, variables, &own.visitor);
    } else if ((!link->start || evaluate(evaluator, link->start, variables, &address)) && address) {
        visit_object(&own.visitor, address, variables);
    }
    if (link->is_stack)
        enter_stack(link, follower, first, own.visitor.marks);
    else if (own.visitor.marks)
        follower->mark(follower, own.visitor.marks);
}

/// From the top down, the stack has a function's address and then its arguments. Returns the marks
/// for what is wrong with it.
static uint8_t unpack(const struct link *link, struct link_reader *reader, uint64_t base,
                      uint64_t length, uint64_t *variables)
{
    uint64_t key_size = roundup(WORD_SIZE, link->alignment), key;
    while (length) {
        struct frame_type *type = length >= key_size && reader->evaluator.steps_left &&
                                          page_cache_load(&reader->evaluator.memory,
                                                          base + length - key_size, WORD_SIZE, &key)
                                      ? link_reader_type(reader, link->family, key)
                                      : NULL;
        const struct profiled_type *own = type ? type_as_profiled(type) : NULL;
        uint64_t size = type ? key_size + roundup(type->size, link->alignment) : 0;
        if (!type || !type->resume.start || size > length) {
            outcome_note_fault(link->outcome, "has no function, or too few arguments, below",
                               base + length);
            return ASCOPE_MARK_WILD_POINTER;
        }
        reader->evaluator.steps_left--;
        evaluator_count_match(&reader->evaluator, link->outcome);
        variables[FRAME_VARIABLE] = base + (length -= size);
        struct frame_state *state = read_state(reader, type, variables);
        if (!state || !push_frame(reader, state, base + length))
            return ASCOPE_MARK_WILD_POINTER;
        if (length && !(own ? own->has_size : type->size)) {
            outcome_note_fault(link->outcome, "has no `size` or `type` for the function at", key);
            return ASCOPE_MARK_INCOMPLETE;
        }
    }
    return 0;
}

static void follow_packed(const void *context, uint64_t address, struct link_follower *follower)
{
    const struct link *link = context;
    struct evaluator *evaluator = &follower->reader->evaluator;
    uint64_t variables[] = {[TASK_VARIABLE] = address, [FRAME_VARIABLE] = address}, base, length;
    size_t first = follower->reader->stacked.count;
    evaluator->thread = follower->thread;
    if (evaluate(evaluator, link->start, variables, &base) &&
        evaluate(evaluator, link->length, variables, &length))
        enter_stack(link, follower, first, unpack(link, follower->reader, base, length, variables));
}

static void follow_claims(const void *context, uint64_t address, struct link_follower *follower)
{
    const struct link *link = context;
    uint64_t variables[] = {[TASK_VARIABLE] = follower->task, [FRAME_VARIABLE] = address};
    claim_list *claims = &follower->reader->holds;
    size_t kept = claims->count;
    follower->reader->evaluator.thread = follower->thread;
    claims_evaluate(&follower->reader->evaluator, link->claims, variables, follower->task, claims);
    for (size_t i = kept; i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        if (claim->holder)
            claims->items[kept++] = *claim;
        else
            follower->wait(follower, claim->kind, claim->value, claim->needs_all);
    }
    claims->count = kept;
}

/// For a link that does not fit the program.
static void follow_nothing(const void *context __attribute__((unused)),
                           uint64_t address __attribute__((unused)), struct link_follower *follower)
{
    follower->mark(follower, ASCOPE_MARK_INCOMPLETE);
}

static struct link_rule rule_of(struct profiled_program *program, const struct link *link,
                                link_function *follow)
{
    const void *kept = arena_copy(&program->catalog->program->arena, link, sizeof *link);
    return (struct link_rule){RULE_COMPUTED, .follow = kept ? follow : follow_nothing,
                              .link = kept};
}

/// A link that names no entry of `frames` leads to the one that has its objects' type, if any.
static struct frame_family *find_family(struct profiled_program *program,
                                        const struct profile_node *node, const struct type *pointer)
{
    const struct type *type = binder_pointee(&program->binder, pointer);
    const struct profile_node *found = format_frame_of(node);
    bool is_open = found && !node_get(node, "frame") && type_is_record(type);
    NODE_EACH (frame, is_open ? found->parent : NULL, "frames") {
        const struct profile_node *own = node_get(frame, "type");
        if (own && text_equals(own->syntax->text, type_qualified_name(type))) {
            found = frame;
            if (frame == format_frame_of(node))
                break;
        }
    }
    struct frame_family *family = found ? profiled_family(program, found, type) : NULL;
    return family && !family->is_broken ? family : NULL;
}

static struct link_rule bind_link(struct profiled_program *program, const struct profile_node *node,
                                  const struct binding *bindings)
{
    struct link link = {bind_collection(&program->binder, node, bindings, NULL),
                        .is_stack = node_get(node, "order"),
                        .is_innermost_first =
                            node_number(node, "order", 0) == ORDER_INNERMOST_FIRST};
    link.family = link.objects ? find_family(program, node, link.objects->result->type) : NULL;
    const struct collection *objects = link.objects;
    link.is_embedded = objects && objects->kind == COLLECTION_OBJECT && !objects->item &&
                       !objects->where && !objects->each &&
                       objects->start->formula.kind == FORMULA_VARIABLE &&
                       objects->start->formula.index == FRAME_VARIABLE;
    return rule_of(program, &link, link.family ? follow_link : follow_nothing);
}

struct link_shape bind_children(struct profiled_type *type, const struct profile_node *mapping,
                                struct link_shape before)
{
    struct profiled_program *program = type->family->owner;
    struct link link = {.claims =
                            bind_claims(&program->binder, mapping, &type->frame, &program->timers)};
    size_t added =
        node_count(mapping, "awaits") + node_count(mapping, "owns") + !!link.claims.count;
    struct link_rule *rules = added ? arena_allocate(&program->catalog->program->arena,
                                                     (before.count + added) * sizeof *rules)
                                    : NULL;
    if (!rules)
        return before;
    size_t count = 0;
    VECTOR_EACH (rule, &before)
        rules[count++] = *rule;
    if (link.claims.count)
        rules[count++] = rule_of(program, &link, follow_claims);
    NODE_EACH (node, mapping, "awaits") {
        rules[count] = bind_link(program, node, &type->frame);
        rules[count++].join = node_number(mapping, "needs", NEEDS_ANY) == NEEDS_ALL ? JOIN_ALL : 0;
    }
    NODE_EACH (node, mapping, "owns") {
        rules[count] = bind_link(program, node, &type->frame);
        rules[count++].is_owned = true;
    }
    return (struct link_shape){rules, count};
}

struct link_shape bind_parent(struct profiled_type *type, const struct profile_node *node)
{
    struct profiled_program *program = type->family->owner;
    struct link_rule *rule =
        node ? arena_allocate(&program->catalog->program->arena, sizeof *rule) : NULL;
    if (rule)
        *rule = bind_link(program, node, &type->frame);
    return (struct link_shape){rule, rule != NULL};
}

const struct link_rule *bind_start(struct profiled_program *program,
                                   const struct profile_node *root, const struct type *task)
{
    struct binder *binder = &program->binder;
    struct binding named = {NULL, task, "task", TASK_VARIABLE};
    struct binding object = {&named, task, NULL, FRAME_VARIABLE, true};
    const struct profile_node *way = format_way_of(root);
    bool is_packed = way && text_equals(way->key->name, "packed");
    struct link link = {.is_stack = is_packed, .is_innermost_first = true};
    struct link_rule rule = {0};
    if (way && text_equals(way->key->name, "calls")) {
        rule = bind_link(program, way, &object);
    } else {
        size_t failure_count = binder->failure_count;
        link.start = bind_value(binder, is_packed ? node_get(way, "base") : way, &object);
        link.length = bind_value(binder, node_get(way, "length"), &object);
        link.alignment = MAX(node_number(way, "align", 1), 1);
        link.outcome = is_packed ? binder_outcome(binder, way) : NULL;
        const struct profile_node *frame = format_frame_of(root);
        const struct type *type = binder_pointee(binder, link.start ? link.start->type : task);
        if (frame && binder->failure_count == failure_count)
            link.family = profiled_family(program, frame, is_packed ? NULL : type);
        if (link.family && !link.family->is_broken)
            rule = rule_of(program, &link, is_packed ? follow_packed : follow_link);
    }
    return rule.follow && rule.follow != follow_nothing
               ? arena_copy(&binder->program->arena, &rule, sizeof rule)
               : NULL;
}

bool start_is_stack(const struct link_rule *start)
{
    return ((const struct link *)start->link)->is_stack;
}

bool start_has_runner(const struct link_rule *start)
{
    return start->follow != follow_packed;
}
