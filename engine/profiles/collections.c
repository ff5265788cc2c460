#include "profiles/collections.h"

#include "profiles/scalars.h"

static bool is_indexed(const struct collection *collection)
{
    return collection->kind >= COLLECTION_ARRAY && collection->kind <= COLLECTION_RING;
}

/// Returns the type of `this` for an element.
static const struct type *bind_elements(struct binder *binder, struct collection *collection)
{
    const struct type *type = type_unwrapped(binder_pointee(binder, collection->start->type));
    bool is_raw = type->kind == TYPE_UNKNOWN;
    if (!collection->start->length &&
        !(collection->kind == COLLECTION_RING ? collection->capacity : collection->count))
        binder_fail(binder, collection->kind == COLLECTION_RING ? "add `capacity`" : "add `count`",
                    "this is no array of a known length");
    collection->element_size = is_raw ? WORD_SIZE : type->size;
    collection->is_signed = type->is_signed;
    collection->is_inline = is_raw ? collection->stride != NULL
                                   : type_is_record(type) || type->kind == TYPE_ARRAY ||
                                         !type->size || type->size > WORD_SIZE;
    return is_raw ? &address_type : collection->is_inline ? binder_pointer_to(binder, type) : type;
}

static void bind_variables(struct binder *binder, const struct profile_node *mapping,
                           struct collection *collection, const struct type *usual)
{
    const struct type *element =
        is_indexed(collection) ? bind_elements(binder, collection) : collection->start->type;
    const struct type *given = bind_type(binder, node_get(mapping, "type"));
    const struct profile_node *item = node_get(mapping, "item"), *each = node_get(mapping, "each");
    if (given || (usual && !item && !each && !type_is_record(binder_pointee(binder, element))))
        element =
            given && type_is_pointer(given) ? given : binder_pointer_to(binder, given ?: usual);
    collection->has_pointers = type_is_pointer(element) || (!item && !each);
    const struct binding *outer = collection->index.outer;
    collection->element =
        (struct binding){collection->kind == COLLECTION_OBJECT ? outer : &collection->index,
                         element, node_text(mapping, "as"), collection->index.index + 1, true};
    collection->result = &collection->element;
    if ((collection->item = bind_value(binder, item, &collection->element))) {
        const struct type *type = collection->item->type;
        if (usual && !each && !type_is_record(binder_pointee(binder, type)))
            type = binder_pointer_to(binder, usual);
        collection->object =
            (struct binding){&collection->element, type, NULL, collection->index.index + 2, true};
        collection->result = &collection->object;
    }
}

const struct collection *bind_collection(struct binder *binder, const struct profile_node *mapping,
                                         const struct binding *outer, const struct type *type)
{
    struct arena *arena = &binder->program->arena;
    const struct profile_node *start = node_among(mapping, collection_kinds);
    struct collection *collection = arena_allocate(arena, sizeof *collection);
    const struct expression **next = node_allocate_items(arena, mapping, "next", sizeof(void *));
    if (!collection || !next)
        return NULL;
    size_t failure_count = binder->failure_count;
    *collection = (struct collection){
        start->key - collection_kinds, .next = next, .outcome = binder_outcome(binder, mapping),
        .index = {outer, &word_type, "index", outer ? outer->index + 1 : 0}};
    const struct expression **values[] = {
        &collection->count, &collection->stride, &collection->capacity, &collection->head,
        &collection->tail,  &collection->end,    &collection->start};
    const char *keys[] = {"count", "stride", "capacity", "head", "tail", "end", start->key->name};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        *values[i] = bind_value(binder, node_get(mapping, keys[i]), outer);
    if (collection->index.index + 2 >= VARIABLE_COUNT)
        return binder_fail(binder, NULL, "`each` is nested too deeply");
    if (!collection->start || binder->failure_count > failure_count)
        return NULL;
    bind_variables(binder, mapping, collection, type);
    NODE_EACH (node, mapping, "next")
        *next++ = bind_value(binder, node, &collection->element);
    if (binder->failure_count > failure_count)
        return NULL;
    collection->where = bind_value(binder, node_get(mapping, "where"), collection->result);
    const struct profile_node *each = node_get(mapping, "each");
    if (each && (collection->each = bind_collection(binder, each, collection->result, type)))
        collection->result = collection->each->result;
    return binder->failure_count > failure_count || arena->failed ? NULL : collection;
}

struct tour {
    struct evaluator *evaluator;
    const struct collection *collection;
    uint64_t *variables;
    struct collection_visitor *visitor;
};

static bool note_damage(const struct tour *tour, uint8_t mark, const char *fault, uint64_t address)
{
    tour->visitor->marks |= mark;
    return outcome_note_fault(tour->collection->start->outcome, fault, address);
}

/// Leaves `value` alone if there is no expression.
__attribute__((always_inline)) static inline bool
take(const struct tour *tour, const struct expression *expression, uint64_t *value)
{
    if (!expression || evaluate(tour->evaluator, expression, tour->variables, value))
        return true;
    tour->visitor->marks |= ASCOPE_MARK_WILD_POINTER;
    return false;
}

static inline bool take_step(const struct tour *tour, uint64_t address)
{
    if (!tour->evaluator->steps_left)
        return note_damage(tour, ASCOPE_MARK_INCOMPLETE, "has more objects than fit in memory, at",
                           address);
    tour->evaluator->steps_left--;
    return true;
}

__attribute__((always_inline)) static inline void visit_element(const struct tour *tour,
                                                                uint64_t index, uint64_t object)
{
    const struct collection *collection = tour->collection;
    if (!object && collection->has_pointers)
        return;
    tour->variables[collection->index.index] = index;
    tour->variables[collection->element.index] = object;
    // An element that `where` rules out need not have an item.
    if (collection->item) {
        tour->evaluator->fault = NULL;
        object = formula_run(tour->evaluator, &collection->item->formula, tour->variables);
        if (!object && !tour->evaluator->fault)
            return;
        tour->variables[collection->object.index] = object;
    }
    uint64_t passes = true;
    if (!take(tour, collection->where, &passes) || !passes ||
        !take(tour, collection->item, &object))
        return;
    if (collection->each) {
        collection_visit(tour->evaluator, collection->each, tour->variables, tour->visitor);
    } else {
        evaluator_count_match(tour->evaluator, collection->outcome);
        tour->visitor->visit(tour->visitor, object, tour->variables);
    }
}

/// The ends of a ring may stay within it, or only grow until their type wraps around.
static uint64_t ring_length(const struct collection *ring, uint64_t capacity, uint64_t head,
                            uint64_t tail)
{
    return tail < head && head < capacity ? capacity - head + tail
                                          : low_bits(tail - head, 8 * ring->tail->type->size);
}

static void visit_array(const struct tour *tour, uint64_t base)
{
    const struct collection *own = tour->collection;
    uint64_t count = own->start->length, capacity = count, stride = own->element_size;
    uint64_t head = 0, tail = 0, size;
    if (!take(tour, own->count, &count) || !take(tour, own->capacity, &capacity) ||
        !take(tour, own->stride, &stride) || !take(tour, own->head, &head) ||
        !take(tour, own->tail, &tail))
        return;
    count = own->tail ? ring_length(own, capacity, head, tail) : count;
    // A length of 1 may be the old way to write a flexible member.
    if (own->kind != COLLECTION_RING && (capacity <= 1 || own->stride))
        capacity = count;
    if (!count)
        return;
    if (count > capacity || !stride || __builtin_mul_overflow(capacity, stride, &size) ||
        base + size < base ||
        !target_mapping_at(tour->evaluator->memory.program->target, base + size - 1)) {
        tour->evaluator->memory.has_missed = true;
        note_damage(tour, ASCOPE_MARK_WILD_POINTER, "has a length that cannot be, at", base);
        return;
    }
    tour->visitor->expected = count;
    for (uint64_t i = 0, at = head % capacity; i < count && take_step(tour, base); i++) {
        uint64_t address = base + at * stride, element = address;
        if (!own->is_inline &&
            !page_cache_load(&tour->evaluator->memory, address, own->element_size, &element)) {
            note_damage(tour, ASCOPE_MARK_WILD_POINTER, UNREADABLE, address);
            return;
        }
        if (own->is_signed && !own->is_inline)
            element = sign_extend(element, 8 * own->element_size);
        visit_element(tour, i, element);
        at = at + 1 == capacity ? 0 : at + 1;
    }
}

/// The would-be node whose `next` is the pointer to the first, or 0. A circular list that comes to
/// it may end there, or have an object there.
static uint64_t find_head(const struct tour *tour)
{
    const struct collection *list = tour->collection;
    const struct formula *start = &list->start->formula, *next = &list->next[0]->formula;
    if (list->end || next->kind != FORMULA_FIELD ||
        (start->kind != FORMULA_FIELD && start->kind != FORMULA_LOAD))
        return 0;
    uint64_t base = start->kind == FORMULA_FIELD
                        ? tour->variables[start->index]
                        : formula_run(tour->evaluator, start->left, tour->variables);
    return base + start->number - next->number;
}

/// Appends the nodes, each once.
static void collect_list(const struct tour *tour, uint64_t first, uint64_t end)
{
    const struct collection *list = tour->collection;
    typeof(tour->evaluator->nodes) *nodes = &tour->evaluator->nodes;
    size_t base = nodes->count, mark = base;
    uint64_t head = find_head(tour);
    for (uint64_t node = first, next = 0; node && node != end && take_step(tour, node);
         node = next) {
        if (node == head) {
            note_damage(tour, ASCOPE_MARK_CYCLE, "needs `end`, as it comes back to its head at",
                        node);
            return;
        }
        tour->variables[list->element.index] = node;
        if (!take(tour, list->next[0], &next) ||
            !arena_check(&tour->evaluator->memory.program->arena, vector_push(nodes, node)) ||
            next == first)
            return;
        if (next == nodes->items[mark]) {
            size_t period = nodes->count - mark, entry = base;
            while (entry < mark && nodes->items[entry] != nodes->items[entry + period])
                entry++;
            nodes->count = entry + period;
            note_damage(tour, ASCOPE_MARK_CYCLE, "has a cycle at", nodes->items[entry]);
            return;
        }
        // The mark moves at each power of two, so it comes to lie in any cycle for a whole turn.
        mark = powerof2(nodes->count - base) ? nodes->count - 1 : mark;
    }
}

static void collect_tree(const struct tour *tour, uint64_t root, uint64_t end)
{
    const struct collection *tree = tour->collection;
    typeof(tour->evaluator->nodes) *nodes = &tour->evaluator->nodes;
    struct arena *arena = &tour->evaluator->memory.program->arena;
    CLEANUP(word_map_deinit) struct word_map seen = {0};
    size_t at = nodes->count;
    if (root && root != end)
        arena_check(arena, vector_push(nodes, root) && word_map_set(&seen, root, true));
    for (; at < nodes->count && take_step(tour, root); at++) {
        tour->variables[tree->element.index] = nodes->items[at];
        for (const struct expression *const *link = tree->next; *link; link++) {
            uint64_t node = 0;
            if (!take(tour, *link, &node))
                nodes->items[at] = 0;
            else if (node && node != end && !word_map_get(&seen, node))
                arena_check(arena, vector_push(nodes, node) && word_map_set(&seen, node, true));
        }
    }
}

void collection_visit(struct evaluator *evaluator, const struct collection *collection,
                      uint64_t variables[VARIABLE_COUNT], struct collection_visitor *visitor)
{
    struct tour tour = {evaluator, collection, variables, visitor};
    uint64_t start = 0, end = 0;
    if (!take(&tour, collection->start, &start))
        return;
    if (collection->kind == COLLECTION_OBJECT) {
        if (take_step(&tour, start))
            visit_element(&tour, 0, start);
    } else if (is_indexed(collection)) {
        visit_array(&tour, start);
    } else if (take(&tour, collection->end, &end)) {
        size_t first = evaluator->nodes.count;
        (collection->kind == COLLECTION_LIST ? collect_list : collect_tree)(&tour, start, end);
        visitor->expected = evaluator->nodes.count - first;
        for (size_t i = first, after = evaluator->nodes.count; i < after; i++)
            if (evaluator->nodes.items[i])
                visit_element(&tour, i - first, evaluator->nodes.items[i]);
        evaluator->nodes.count = first;
    }
}
