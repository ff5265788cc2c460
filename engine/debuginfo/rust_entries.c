#include "debuginfo/rust_entries.h"

#include "base/byte_search.h"
#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/rust_names.h"
#include "debuginfo/units.h"

enum { DEEPEST_PATH = 64, MOST_REFERRALS = 3 };

bool rust_is_in_file(const struct module *module)
{
    size_t size;
    const char *bytes = elf_rawfile(module->elf, &size);
    return bytes && memmem(bytes, size, "RUST_BACKTRACE", strlen("RUST_BACKTRACE"));
}

/// The entries around one, from the inside out.
struct surroundings {
    Dwarf_Die items[DEEPEST_PATH];
    size_t count;
};

static struct surroundings surroundings_of(struct module *module, struct entry entry)
{
    struct surroundings around = {.count = 0};
    Dwarf_Die die = entry_to_die(entry);
    while (around.count < DEEPEST_PATH && die_container(module, &die, &die))
        around.items[around.count++] = die;
    return around;
}

const char *rust_type_path(const struct type *type)
{
    if (!type->name)
        return "";
    if (type->path)
        return type->path;
    struct arena *arena = &type->module->program->arena;
    struct surroundings around = surroundings_of(type->module, type->entry);
    const char *path = arena_format(arena, "%.*s", (int)strcspn(type->name, "<"), type->name);
    for (size_t i = 0; path && i < around.count; i++) {
        const char *name = dwarf_diename(&around.items[i]);
        path = name ? arena_format(arena, "%.*s::%s", (int)strcspn(name, "<"), name, path) : path;
    }
    return ((struct type *)type)->path = path ? path : "";
}

bool rust_is_same_type(const struct type *a, const struct type *b)
{
    return a == b || (a->size == b->size && text_equals(a->name, b->name) &&
                      text_equals(rust_type_path(a), rust_type_path(b)));
}

bool rust_type_is_coroutine(const struct type *type)
{
    return text_starts_with(type->name, "{async_") && type_variants(type)->count;
}

/// An inlined call refers to its function, and a method to its declaration.
static const struct type *child_type(struct module *module, struct entry entry, int tag,
                                     const char *name, bool takes_last)
{
    Dwarf_Die die = entry_to_die(entry);
    Dwarf_Attribute link;
    struct entry found = {0};
    for (int i = 0; die.addr && !found.place && i < MOST_REFERRALS; i++) {
        EACH_CHILD (child, &die) {
            if (dwarf_tag(&child) != tag || (name && !text_equals(dwarf_diename(&child), name)))
                continue;
            found = entry_from_die(&child);
            if (!takes_last)
                break;
        }
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) ||
              dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            break;
    }
    return found.place ? type_of_entry(module, found) : NULL;
}

/// An inlined call lists only some of the parameters, and none of the generic arguments.
static struct entry abstract_origin(struct entry entry)
{
    Dwarf_Die die = entry_to_die(entry);
    return die.addr && die_reference(&die, DW_AT_abstract_origin, &die) ? entry_from_die(&die)
                                                                        : entry;
}

const struct type *rust_generic_argument(struct module *module, struct entry entry,
                                         const char *name)
{
    return child_type(module, abstract_origin(entry), DW_TAG_template_type_parameter, name, !name);
}

const struct type *rust_first_parameter(struct module *module, struct entry entry)
{
    return child_type(module, abstract_origin(entry), DW_TAG_formal_parameter, NULL, false);
}

/// The next unit whose entries may have some bytes in them, or NULL. Start with a NULL cursor.
static struct unit *next_unit_with(struct module *module, Dwarf_CU **cursor, const void *bytes,
                                   size_t size)
{
    for (struct unit *listed; (listed = module_next_unit(module, cursor));) {
        struct unit *unit = unit_in_full(listed);
        Dwarf_Half version = 0;
        dwarf_cu_info(unit->root.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
        // In a split unit, and since version 5, names and addresses are in tables of its own.
        if (unit->is_rust && (unit != listed || version >= 5 || !bytes || unit->is_partial ||
                              find_bytes(unit->root.addr, unit->end, bytes, size)))
            return unit;
    }
    return NULL;
}

/// The indices of those directly in one, for which ASCOPE_NONE stands for the unit.
#define EACH_CONTAINER_IN(index, unit, outer)                                                      \
    for (uint32_t index = (outer) + 1;                                                             \
         (index) < (unit)->containers.count && (unit)->containers.items[index].parent == (outer);  \
         (index) = (unit)->containers.items[index].end)

/// ASCOPE_NONE if there is none of the name.
static uint32_t find_inside(struct unit *unit, uint32_t outer, int tag, const char *name)
{
    EACH_CONTAINER_IN (i, unit, outer) {
        Dwarf_Die die = container_die(unit, &unit->containers.items[i]);
        if (dwarf_tag(&die) == tag && text_equals(dwarf_diename(&die), name))
            return i;
    }
    return ASCOPE_NONE;
}

/// `path` has the namespaces from the inside out.
static bool find_entry(struct unit *unit, const char *const *path, size_t length, int tag,
                       const char *name, Dwarf_Die *found)
{
    unit_index(unit);
    uint32_t at = ASCOPE_NONE;
    while (length--)
        if ((at = find_inside(unit, at, DW_TAG_namespace, path[length])) == ASCOPE_NONE)
            return false;
    at = find_inside(unit, at, tag, name);
    if (at != ASCOPE_NONE)
        *found = container_die(unit, &unit->containers.items[at]);
    return at != ASCOPE_NONE;
}

/// The units that may speak of a coroutine or its function, its own first.
struct unit_cursor {
    struct unit *own;
    bool is_past_own;
    const void *sign;
    Dwarf_CU *last;
};

static struct unit_cursor units_about(struct module *module, struct entry entry)
{
    Dwarf_Die die = entry_to_die(entry);
    struct surroundings around = surroundings_of(module, entry);
    // They all refer to one string for the name of the function around it.
    size_t named = 0;
    while (named < around.count && text_starts_with(dwarf_diename(&around.items[named]), "{"))
        named++;
    Dwarf_Attribute name;
    bool has_sign = named < around.count && dwarf_attr(&around.items[named], DW_AT_name, &name) &&
                    name.form == DW_FORM_strp;
    return (struct unit_cursor){module_unit_of(module, &die), .sign = has_sign ? name.valp : NULL};
}

static struct unit *next_unit(struct unit_cursor *cursor)
{
    struct unit *unit = cursor->own;
    while (unit && unit == cursor->own && cursor->is_past_own)
        unit = next_unit_with(unit->module, &cursor->last, cursor->sign, sizeof(uint32_t));
    cursor->is_past_own = true;
    return unit;
}

/// A coroutine's type and its function are in one namespace. Returns the unit, or NULL.
static struct unit *find_sibling(struct module *module, struct entry entry, int tag,
                                 const char *name, Dwarf_Die *found)
{
    const char *path[DEEPEST_PATH];
    struct surroundings around = surroundings_of(module, entry);
    for (size_t i = 0; i < around.count; i++)
        path[i] = dwarf_diename(&around.items[i]);
    struct unit_cursor cursor = units_about(module, entry);
    for (struct unit *unit; name && (unit = next_unit(&cursor));)
        if (find_entry(unit, path, around.count, tag, name, found))
            return unit;
    return NULL;
}

const struct function *rust_resume_function(const struct type *coroutine)
{
    const char *suffix = strstr(coroutine->name, "_env#");
    const char *name = suffix ? arena_format(&coroutine->module->program->arena, "%.*s%s",
                                             (int)(suffix - coroutine->name), coroutine->name,
                                             suffix + strlen("_env"))
                              : NULL;
    Dwarf_Die die;
    struct unit *unit =
        find_sibling(coroutine->module, coroutine->entry, DW_TAG_subprogram, name, &die);
    return unit ? unit_load_function(unit, &die) : NULL;
}

const struct type *rust_resumed_coroutine(struct module *module, struct entry function)
{
    struct entry origin = abstract_origin(function);
    Dwarf_Die die = entry_to_die(origin);
    const char *own = die.addr ? dwarf_diename(&die) : NULL,
               *number = own ? strchr(own, '#') : NULL;
    const char *name = number ? arena_format(&module->program->arena, "%.*s_env%s",
                                             (int)(number - own), own, number)
                              : NULL;
    return name && find_sibling(module, origin, DW_TAG_structure_type, name, &die)
               ? type_at_entry(module, entry_from_die(&die))
               : NULL;
}

struct glue_search {
    const char *name;
    bool wants_own;
    bool (*take)(void *context, const struct function *glue, const char *name);
    void *context;
};

static bool offer_glue(const struct glue_search *search, struct unit *unit, Dwarf_Die die)
{
    const char *name = dwarf_tag(&die) == DW_TAG_subprogram ? dwarf_diename(&die) : NULL;
    const struct function *glue = text_starts_with(name, "drop_in_place<") &&
                                          text_equals(name, search->name) == search->wants_own
                                      ? unit_load_function(unit, &die)
                                      : NULL;
    return glue && search->take(search->context, glue, search->name);
}

static bool offer_users(const struct glue_search *search, struct unit *unit, uint32_t reference)
{
    unit_index(unit);
    for (const uint8_t *at = unit->root.addr;
         (at = find_bytes(at, unit->end, &reference, sizeof reference)); at++) {
        struct container *user = vector_floor(&unit->containers, (uintptr_t)at);
        if (user && offer_glue(search, unit, container_die(unit, user)))
            return true;
    }
    return false;
}

static bool find_glue_in(const struct glue_search *search, struct unit *unit)
{
    Dwarf_Die own;
    if (!find_entry(unit, (const char *[]){"ptr", "core"}, 2, DW_TAG_subprogram, search->name,
                    &own))
        return false;
    if (dwarf_hasattr(&own, DW_AT_low_pc))
        return offer_glue(search, unit, own);
    // Each copy of its code refers to it.
    if (!unit->is_partial)
        return offer_users(search, unit, dwarf_cuoffset(&own));
    uint32_t reference = dwarf_dieoffset(&own);
    Dwarf_CU *cursor = NULL;
    for (struct unit *user;
         (user = next_unit_with(unit->module, &cursor, &reference, sizeof reference));)
        if (offer_users(search, user, reference))
            return true;
    return false;
}

void rust_find_drop_glue(const struct type *coroutine,
                         bool (*take)(void *context, const struct function *glue, const char *name),
                         void *context)
{
    const char *name = arena_format(&coroutine->module->program->arena, "drop_in_place<%s%s>",
                                    rust_type_path(coroutine), strchrnul(coroutine->name, '<'));
    struct unit_cursor cursor = units_about(coroutine->module, coroutine->entry);
    for (struct unit *unit; name && (unit = next_unit(&cursor));)
        if (find_glue_in(&(struct glue_search){name, true, take, context}, unit) ||
            find_glue_in(&(struct glue_search){name, false, take, context}, unit))
            return;
}

static bool is_at(Dwarf_Die *variable, uint64_t address)
{
    Dwarf_Attribute attribute, indexed;
    Dwarf_Op *op;
    Dwarf_Addr found;
    size_t count;
    if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &attribute), &op, &count) ||
        count != 1)
        return false;
    return op->atom == DW_OP_addr ? op->number == address
                                  : !dwarf_getlocation_attr(&attribute, op, &indexed) &&
                                        !dwarf_formaddr(&indexed, &found) && found == address;
}

static const struct type *find_vtable_in(struct unit *unit, uint64_t address, bool *is_shared)
{
    const struct type *found = NULL;
    const char *found_name = NULL;
    unit_index(unit);
    VECTOR_EACH (variable, &unit->variables) {
        Dwarf_Die vtable, owner;
        if (!is_at(variable, address - unit->module->dwarf_bias) ||
            !die_reference(variable, DW_AT_type, &vtable) ||
            !die_reference(&vtable, DW_AT_containing_type, &owner))
            continue;
        *is_shared |= found && !text_equals(found_name, dwarf_diename(variable));
        found = type_at_entry(unit->module, entry_from_die(&owner));
        found_name = dwarf_diename(variable);
    }
    return found;
}

const struct type *rust_vtable_type(struct module *module, uint64_t address, bool *is_shared)
{
    // As a rule it is in the unit of its first method or of its destructor, which spares a search.
    enum { DESTRUCTOR = 0, FIRST_METHOD = 3 };
    static const size_t hints[] = {FIRST_METHOD, DESTRUCTOR};
    const struct type *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(hints); i++) {
        uint64_t code;
        struct unit *unit =
            program_read(module->program, address + hints[i] * WORD_SIZE, &code, sizeof code)
                ? module_unit_at(module, code)
                : NULL;
        found = unit && unit->is_rust ? find_vtable_in(unit, address, is_shared) : NULL;
    }
    module_dwarf(module);
    uint64_t linked = address - module->dwarf_bias;
    uint8_t sign[1 + sizeof linked] = {DW_OP_addr};
    memcpy(sign + 1, &linked, sizeof linked);
    Dwarf_CU *cursor = NULL;
    for (struct unit *unit; !found && (unit = next_unit_with(module, &cursor, sign, sizeof sign));)
        found = find_vtable_in(unit, address, is_shared);
    return found;
}

/// Whether two names differ only in the generic arguments of coroutines.
static bool are_instances_of_one(const char *a, const char *b)
{
    for (char last = 0; *a && *a == *b; a++, b++) {
        if (last == '}' && *a == '<') {
            a = name_skip_brackets(a, a) - 1;
            b = name_skip_brackets(b, b) - 1;
        }
        last = *a;
    }
    return *a == *b;
}

static bool has_code_for(const struct function *function, const char *arguments)
{
    const char *name = scope_name(function, 0);
    size_t length = strcspn(name, "<");
    VECTOR_EACH (other, &function->unit->functions) {
        const char *other_name = dwarf_diename(&other->die);
        const char *symbol = other_name && !strncmp(other_name, name, length) &&
                                     text_equals(other_name + length, arguments)
                                 ? die_string(&other->die, DW_AT_linkage_name)
                                 : NULL;
        struct arena *arena = &function->module->program->arena;
        if (symbol &&
            text_equals(rust_name_from_symbol(arena, symbol), scope_qualified_name(function, 0)))
            return true;
    }
    return false;
}

bool rust_has_lost_twin(const struct function *function, const struct type *instance)
{
    Dwarf_Die die = entry_to_die(instance->entry);
    struct unit *unit = module_unit_of(instance->module, &die);
    if (!unit || !text_contains(instance->name, "}<") || !scope_name(function, 0))
        return false;
    unit_index(unit);
    const struct container *self = vector_floor(&unit->containers, (uintptr_t)die.addr);
    if (!self)
        return false;
    EACH_CONTAINER_IN (i, unit, self->parent) {
        Dwarf_Die twin = container_die(unit, &unit->containers.items[i]);
        const char *name = dwarf_diename(&twin);
        if (name && strcmp(name, instance->name) != 0 &&
            are_instances_of_one(name, instance->name) &&
            die_number(&twin, DW_AT_byte_size, 0) == instance->size &&
            !has_code_for(function, strchr(name, '<')))
            return true;
    }
    return false;
}

const char *rust_crate_directory(struct module *module, uint64_t code)
{
    struct unit *unit = module_unit_at(module, code);
    return unit && unit->is_rust ? unit_path(unit, die_string(&unit->root, DW_AT_name)) : NULL;
}
