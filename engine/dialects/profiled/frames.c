#include "dialects/profiled/frames.h"

#include "base/text.h"
#include "debuginfo/symbols.h"
#include "dialects/opaque.h"
#include "profiles/scalars.h"

enum { LAST_LINE = 1 << 24 };

struct profiled_program *profiled_program_of(struct catalog *catalog)
{
    struct program *program = catalog->program;
    if (!catalog->profiled &&
        (catalog->profiled = arena_allocate(&program->arena, sizeof *catalog->profiled)))
        *catalog->profiled = (struct profiled_program){
            catalog, {program, {program}}, {{program}, .thread = ASCOPE_NONE}};
    return catalog->profiled;
}

void profiled_program_deinit(struct profiled_program *program)
{
    if (!program)
        return;
    VECTOR_EACH (type, &program->catalog->types)
        if (type_as_profiled(*type))
            word_map_deinit(&type_as_profiled(*type)->listed_states);
    VECTOR_EACH (family, &program->families)
        word_map_deinit(&(*family)->types);
    binder_deinit(&program->binder);
    page_cache_release(&program->evaluator.memory);
    word_map_deinit(&program->family_of);
    void *arrays[] = {program->families.items,        program->timers.items,
                      program->holds.items,           program->evaluator.threads.items,
                      program->evaluator.nodes.items, program->tried_locals.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

/// A coroutine's own key, or else its family's.
static const struct profile_node *inherited(const struct profiled_type *type, const char *key)
{
    return node_get(type->node, key) ?: node_get(type->family->node, key);
}

static const struct profiled_state *listed_state(const struct frame_state *state)
{
    const struct profiled_type *type = type_as_profiled(state->type);
    return word_map_get_pointer(&type->listed_states, state->number) ?: &type->other_states;
}

const struct profile_node *profiled_state_node(const struct frame_state *state)
{
    return type_as_profiled(state->type) && !state->is_bare ? listed_state(state)->node : NULL;
}

static void describe_type(struct frame_type *type __attribute__((unused))) {}

static void describe_state(struct frame_state *state)
{
    const struct profiled_type *type = type_as_profiled(state->type);
    const struct profiled_state *listed = listed_state(state);
    uint32_t number = state->number, first_line = MAX(type->type.declared.line, 1);
    bool is_line = type->is_by_line && number >= first_line && number < LAST_LINE &&
                   number != type->state_mask;
    state->kind = node_number(listed->node, "kind",
                              type->is_by_line && !number ? ASCOPE_SITE_START : ASCOPE_SITE_AWAIT);
    // A function on a packed stack is yet to be called.
    bool is_at_entry =
        state->kind == ASCOPE_SITE_START || (!type->state && format_is_packed(type->family->node));
    uint32_t line = is_at_entry ? type->type.declared.line : 0;
    state->position = (struct position){node_text(listed->node, "file") ?: type->type.declared.file,
                                        node_number(listed->node, "line", is_line ? number : line)};
    // A frame that has not begun has set none of its links.
    if (state->kind < ASCOPE_SITE_START || (state->kind == ASCOPE_SITE_START && listed->node))
        state->children = listed->children;
    if (state->kind != ASCOPE_SITE_DONE)
        state->parent = type->parent;
}

struct computed_local {
    struct evaluator *evaluator;
    const struct expression *address;
};

static uint64_t locate_local(const void *locator, uint64_t frame)
{
    const struct computed_local *local = locator;
    uint64_t variables[VARIABLE_COUNT] = {[FRAME_VARIABLE] = frame}, address;
    local->evaluator->thread = ASCOPE_NONE;
    return evaluate(local->evaluator, local->address, variables, &address) ? address : 0;
}

static void add_local(struct arena *arena, frame_locals *locals, struct frame_local local,
                      const struct member *field)
{
    local.place.bit_offset = field->bit_offset;
    local.place.bit_size = field->bit_size;
    arena_check(arena, vector_push(locals, local));
}

static void add_listed_locals(const struct profiled_type *type, const struct profile_node *mapping,
                              frame_locals *locals)
{
    struct profiled_program *program = type->family->owner;
    struct arena *arena = &program->catalog->program->arena;
    struct binding frame = type->frame, header = type->family->object;
    frame.outer = type->at ? NULL : &header;
    header.outer = NULL;
    NODE_EACH (node, mapping, "locals") {
        const struct profile_node *value = node_get(node, "value");
        struct member field;
        struct computed_local computed = {&program->evaluator,
                                          bind_place(&program->binder, value, &frame, &field)};
        if (!computed.address)
            continue;
        binder_outcome(&program->binder, node)->matches++;
        const char *name = value->syntax->kind == SYNTAX_MEMBER ? value->syntax->text : value->text;
        if (value->syntax->kind == SYNTAX_NAME && strrchr(name, ':'))
            name = strrchr(name, ':') + 1;
        struct frame_local local = {node_text(node, "name") ?: name, computed.address->type,
                                    value_place_at(0)};
        if (computed.address->formula.kind == FORMULA_VARIABLE)
            local.place = value_place_at(computed.address->formula.number);
        else if ((local.locator = arena_copy(arena, &computed, sizeof computed)))
            local.locate = locate_local;
        add_local(arena, locals, local, &field);
    }
}

/// All but the one that has the state, and with those of base classes.
static void add_members(const struct profiled_type *type, const struct type *layout, uint64_t start,
                        int depth, frame_locals *locals)
{
    enum { DEEPEST_BASE = 8 };
    struct member_list members = layout->kind == TYPE_STRUCT && depth < DEEPEST_BASE
                                     ? type_members(layout)
                                     : (struct member_list){0};
    VECTOR_EACH (member, &members) {
        uint64_t offset = start + member->offset;
        if (!member->type || member->is_artificial)
            continue;
        if (!member->name)
            add_members(type, member->type, offset, depth + 1, locals);
        else if (!type->type.state_size || type->type.state_offset - offset >= member->type->size)
            add_local(&type->type.module->program->arena, locals,
                      (struct frame_local){member->name, member->type, value_place_at(offset)},
                      member);
    }
}

static void list_locals(const struct frame_state *state, frame_locals *locals)
{
    const struct profiled_type *type = type_as_profiled(state->type);
    const struct profile_node *mappings[] = {type->family->node, type->node,
                                             listed_state(state)->node};
    bool is_listed = false;
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        is_listed |= node_get(mappings[i], "locals") != NULL;
        add_listed_locals(type, mappings[i], locals);
    }
    if (!is_listed)
        add_members(type, binder_pointee(&type->family->owner->binder, type->frame.type), 0, 0,
                    locals);
}

static const struct dialect profiled = {describe_type, describe_state, list_locals};

struct profiled_type *type_as_profiled(const struct frame_type *type)
{
    return type->dialect == &profiled ? (struct profiled_type *)type : NULL;
}

/// Returns the function's entry in DWARF, which may be empty. `key` may be anything.
static struct entry find_function(struct profiled_type *own, uint64_t key)
{
    struct binder *binder = &own->family->owner->binder;
    struct program *program = binder->program;
    struct frame_type *type = &own->type;
    const struct profile_node *given = inherited(own, "function"), *file = inherited(own, "file");
    struct module *module = program_module_at(program, key);
    const struct symbol *symbol = module ? module_function_at(module, key) : NULL;
    const char *name = given       ? given->text
                       : symbol    ? program_name_address(program, key)
                       : own->node ? node_text(own->node, "key")
                                   : node_text(own->family->node, "name");
    struct named_value named;
    if (!symbol && name && name_index_find_code(&binder->names, name, &named))
        symbol = module_function_at(module = named.module, named.value);
    const struct function *function =
        symbol ? module_function_info(module, symbol->range.start) : NULL;
    struct entry entry = function ? function->scopes.items->entry : (struct entry){0};
    if (!symbol && name)
        entry = name_index_find_function(&binder->names, name, &module);
    type->module = module ?: program->main;
    type->function = name ?: binder_pointee(binder, own->family->object.type)->name ?: "??";
    type->symbol = symbol ? symbol->name : entry.place ? entry_symbol(entry) : NULL;
    type->resume = symbol ? symbol->range : (struct range){0};
    type->declared = entry.place ? entry_position(module, entry) : (struct position){0};
    // A file that is not the function's is the one that it was generated from.
    if (file && !text_ends_with(type->declared.file, file->text))
        type->declared = (struct position){file->text};
    return entry;
}

/// NULL if the function has none of the variables that `type_from` names.
static const struct type *type_from(const struct profile_node *mapping, struct binder *binder,
                                    struct module *module, struct entry function)
{
    NODE_EACH (node, function.place ? mapping : NULL, "type_from") {
        const struct type *type = function_variable_type(module, function, node->text);
        if (type)
            return type_is_pointer(type) ? binder_pointee(binder, type) : type;
    }
    return NULL;
}

static void bind_layout(struct profiled_type *own, struct entry function)
{
    struct frame_family *family = own->family;
    struct binder *binder = &family->owner->binder;
    struct frame_type *type = &own->type;
    const struct profile_node *from = inherited(own, "type_from"), *size = inherited(own, "size");
    size_t failure_count = binder->failure_count;
    own->at = bind_value(binder, node_get(own->node, "at"), &family->object) ?: family->at;
    const struct type *layout = bind_type(binder, node_get(own->node, "type"));
    if (!layout && from)
        layout = type_from(from->parent, binder, type->module, function);
    own->has_size = size || layout || (from && function.place);
    if (!layout && (!from || !own->has_size || inherited(own, "state") || inherited(own, "line")))
        layout = binder_pointee(binder, own->at ? own->at->type : family->object.type);
    // A frame that starts with the object has its members too, as a derived class has its base's.
    own->frame = (struct binding){own->at ? &family->task : &family->object,
                                  binder_pointer_to(binder, layout), NULL, FRAME_VARIABLE, true};
    type->size = type->extent = size     ? (uint64_t)size->number
                                : layout ? MIN(layout->size, INT32_MAX)
                                         : 0;
    type->layout = layout && layout->module ? layout : NULL;

    const struct profile_node *state = node_get(own->node, "state") ?: node_get(own->node, "line");
    state = state ?: inherited(own, "state") ?: inherited(own, "line");
    own->is_by_line = state && text_equals(state->key->name, "line");
    own->state =
        binder->failure_count == failure_count ? bind_value(binder, state, &own->frame) : NULL;
    own->is_broken = binder->failure_count > failure_count;
    if (own->is_by_line && own->state && !type->declared.file)
        binder_fail(binder, "give `function` its name in the program, or add `file`",
                    "the source file of `%s` is not known", type->function);
    own->state_mask = own->state ? low_bits(UINT32_MAX, 8 * own->state->type->size) : 0;
    const struct formula *load = own->state ? &own->state->formula : NULL;
    type->has_computed_state = load;
    if (load && load->kind == FORMULA_FIELD && load->index == FRAME_VARIABLE &&
        load->number < INT32_MAX) {
        type->state_offset = load->number;
        type->state_size = MIN(load->size, sizeof(uint32_t));
        type->extent = MAX(type->extent, type->state_offset + type->state_size);
    }
}

static void bind_states(struct profiled_type *own, const struct profile_node *mapping)
{
    struct binder *binder = &own->family->owner->binder;
    NODE_EACH (node, mapping, "states") {
        uint64_t value;
        struct profiled_state *state = arena_allocate(&binder->program->arena, sizeof *state);
        if (!state || !bind_constant(binder, node_get(node, "value"), &value))
            continue;
        const struct profiled_state *other =
            word_map_get_pointer(&own->listed_states, value &= own->state_mask);
        if (other && other->node->parent == mapping)
            binder_fail(binder, "remove one of them", "line %u is for this state too",
                        other->node->line);
        bool is_start = node_number(node, "kind", ASCOPE_SITE_AWAIT) == ASCOPE_SITE_START;
        *state = (struct profiled_state){
            node, bind_children(own, node,
                                is_start ? (struct link_shape){0} : own->other_states.children)};
        arena_check(&binder->program->arena,
                    word_map_set(&own->listed_states, value, (uintptr_t)state));
        add_listed_locals(own, node, &own->family->owner->tried_locals);
    }
}

static struct frame_type *make_type(struct frame_family *family, const struct profile_node *node,
                                    uint64_t key)
{
    struct profiled_program *program = family->owner;
    struct arena *arena = &program->catalog->program->arena;
    struct profiled_type *own = arena_allocate(arena, sizeof *own);
    if (!own || !arena_check(arena, vector_push(&program->catalog->types, &own->type)))
        return NULL;
    *own = (struct profiled_type){{&profiled, .is_keyed = true, .has_debug_info = true},
                                  family,
                                  node,
                                  binder_outcome(&program->binder, node ?: family->node)};
    own->type.is_library = inherited(own, "library") && inherited(own, "library")->number;
    bind_layout(own, find_function(own, key));
    catalog_describe(program->catalog, &own->type);
    if (own->is_broken)
        return &own->type;
    const struct profile_node *mappings[] = {family->node, node};
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        own->other_states.children = bind_children(own, mappings[i], own->other_states.children);
        add_listed_locals(own, mappings[i], &program->tried_locals);
    }
    own->parent = bind_parent(own, inherited(own, "parent"));
    bind_states(own, family->node);
    bind_states(own, node);
    program->tried_locals.count = 0;
    return &own->type;
}

static void add_key(struct frame_family *family, uint64_t key, struct frame_type *type)
{
    struct catalog *catalog = family->owner->catalog;
    // Identical-code folding can give two coroutines one function.
    struct frame_type *other = word_map_get_pointer(&family->types, key);
    if (type && other && (type = opaque_either_type(catalog, other, type)))
        catalog_describe(catalog, type);
    arena_check(&catalog->program->arena,
                type && word_map_set(&family->types, key, (uintptr_t)type));
}

struct frame_family *profiled_family(struct profiled_program *program,
                                     const struct profile_node *node, const struct type *usual)
{
    struct binder *binder = &program->binder;
    struct arena *arena = &binder->program->arena;
    struct frame_family *family = word_map_get_pointer(&program->family_of, (uintptr_t)node);
    if (family || !(family = arena_allocate(arena, sizeof *family)) ||
        !arena_check(arena,
                     vector_push(&program->families, family) &&
                         word_map_set(&program->family_of, (uintptr_t)node, (uintptr_t)family)))
        return arena->failed ? NULL : family;
    size_t failure_count = binder->failure_count;
    const struct type *task = bind_type(binder, node_get(node_get(node->parent, "task"), "type"));
    const struct type *object = bind_type(binder, node_get(node, "type")) ?: usual;
    *family = (struct frame_family){
        program,
        node,
        {NULL, binder_pointer_to(binder, task), "task", TASK_VARIABLE},
        {&family->task, binder_pointer_to(binder, object), NULL, FRAME_VARIABLE, true}};
    family->key = bind_value(binder, node_get(node, "key"), &family->object);
    family->at = bind_value(binder, node_get(node, "at"), &family->object);
    family->is_broken = binder->failure_count > failure_count;
    NODE_EACH (coroutine, family->is_broken ? NULL : node, "coroutines") {
        uint64_t key;
        if (bind_constant(binder, node_get(coroutine, "key"), &key))
            add_key(family, key, make_type(family, coroutine, key));
    }
    if (!family->is_broken && !family->key && !format_is_packed(node))
        family->only = make_type(family, NULL, 0);
    // A rule that leads here is not at fault.
    binder->failure_count = failure_count;
    return family;
}

struct frame_type *family_type(struct frame_family *family, uint64_t key)
{
    struct frame_type *type = word_map_get_pointer(&family->types, key);
    struct catalog *catalog = family->owner->catalog;
    if (type || !target_mapping_at(catalog->program->target, key))
        return type;
    type = catalog_keyed_type(catalog, key);
    bool is_undescribed = type && (type_is_opaque(type) || type_as_profiled(type));
    if (is_undescribed && type->resume.start == key && (type = make_type(family, NULL, key)))
        arena_check(&catalog->program->arena,
                    word_map_set(&catalog->keyed_types, key, (uintptr_t)type));
    add_key(family, key, type);
    return type;
}

void profiled_recognize(struct profiled_program *program, const struct function *function,
                        uint64_t start)
{
    // Binding a type can add families.
    for (size_t i = 0; i < program->families.count; i++) {
        struct frame_family *family = program->families.items[i];
        if (!family->only && !family->is_broken &&
            type_from(family->node, &program->binder, function->module,
                      function->scopes.items->entry))
            family_type(family, start);
    }
}
