#include "debuginfo/types.h"

#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/units.h"

enum { DEEPEST_TYPE = 32 };

static const struct type unknown_type = {.has_read_members = true, .target = &unknown_type};

static const struct type *load_type(struct module *module, Dwarf_Die *named, int depth);

static const struct type *load_type_of(struct module *module, Dwarf_Die *owner, int depth)
{
    Dwarf_Die die;
    return die_reference(owner, DW_AT_type, &die) ? load_type(module, &die, depth) : &unknown_type;
}

const struct type *type_of_entry(struct module *module, struct entry entry)
{
    Dwarf_Die owner = entry_to_die(entry);
    return load_type_of(module, &owner, 0);
}

const struct type *type_at_entry(struct module *module, struct entry entry)
{
    Dwarf_Die die = entry_to_die(entry);
    return load_type(module, &die, 0);
}

static void read_base_type(struct type *type, Dwarf_Die *die)
{
    uint64_t encoding = die_number(die, DW_AT_encoding, 0);
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    type->is_text =
        type->size == 1 && (text_equals(type->name, "char") || text_equals(type->name, "char8_t"));
    if (encoding == DW_ATE_boolean)
        type->kind = TYPE_BOOL;
    else if (encoding == DW_ATE_float)
        type->kind = TYPE_FLOAT;
    else if (type->is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
             encoding == DW_ATE_UTF)
        type->kind = TYPE_INTEGER;
}

/// DWARF lists all dimensions under one entry; here each is an array of the next.
static void read_array(struct type *type, Dwarf_Die *die, int depth)
{
    uint64_t lengths[DEEPEST_TYPE];
    size_t count = 0;
    EACH_CHILD (child, die)
        if (dwarf_tag(&child) == DW_TAG_subrange_type && count < COUNT_OF(lengths))
            lengths[count++] = die_number(&child, DW_AT_count,
                                          die_number(&child, DW_AT_upper_bound, UINT64_MAX) + 1);

    const struct type *element = load_type_of(type->module, die, depth + 1);
    while (count--) {
        struct type *array =
            count ? arena_allocate(&type->module->program->arena, sizeof *array) : type;
        if (!array)
            return;
        array->kind = TYPE_ARRAY;
        array->target = element;
        array->size = element->size * lengths[count];
        array->has_read_members = true;
        element = array;
    }
}

/// Clang only declares std::string, since the library has the definition. Each library's ABI fixes
/// its size. 0 for other types.
static uint64_t declared_string_size(const struct type *type)
{
    if (!text_starts_with(type->name, "basic_string<char,"))
        return 0;
    const char *scope = type_enclosing_name(type);
    return text_equals(scope, "__cxx11") ? 32
           : text_equals(scope, "__1")   ? 24
           : text_equals(scope, "std")   ? 8
                                         : 0;
}

static const struct type *load_type(struct module *module, Dwarf_Die *named, int depth)
{
    Dwarf_Die die;
    if (depth > DEEPEST_TYPE || dwarf_peel_type(named, &die))
        return &unknown_type;
    if (dwarf_hasattr(&die, DW_AT_signature))
        die_reference(&die, DW_AT_signature, &die);
    struct program *program = module->program;
    struct type *type = word_map_get_pointer(&program->types, (uintptr_t)die.addr);
    if (type)
        return type;
    type = arena_allocate(&program->arena, sizeof *type);
    if (!type || !arena_check(&program->arena,
                              word_map_set(&program->types, (uintptr_t)die.addr, (uintptr_t)type)))
        return &unknown_type;

    const struct unit *unit = module_unit_of(module, &die);
    *type = (struct type){.name = dwarf_diename(&die),
                          .size = die_number(&die, DW_AT_byte_size, 0),
                          .is_artificial = die_flag(&die, DW_AT_artificial),
                          .is_rust = unit && unit->is_rust,
                          .is_incomplete = dwarf_hasattr(&die, DW_AT_declaration),
                          .module = module,
                          .entry = entry_from_die(&die)};
    switch (dwarf_tag(&die)) {
    case DW_TAG_base_type:
        read_base_type(type, &die);
        break;
    case DW_TAG_enumeration_type:
        type->kind = TYPE_ENUM;
        type->is_signed = load_type_of(module, &die, depth + 1)->is_signed;
        break;
    case DW_TAG_pointer_type:
    case DW_TAG_unspecified_type:
        type->kind = TYPE_POINTER;
        type->size = WORD_SIZE;
        break;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        type->kind = TYPE_REFERENCE;
        type->size = WORD_SIZE;
        break;
    case DW_TAG_array_type:
        read_array(type, &die, depth);
        break;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        type->kind = TYPE_STRUCT;
        if (type->is_incomplete)
            type->size = declared_string_size(type);
        break;
    case DW_TAG_union_type:
        type->kind = TYPE_UNION;
        break;
    default:
        break;
    }
    return type;
}

// The getters fill in a type that others hold as const: what it means never changes.

const struct type *type_target(const struct type *type)
{
    if (!type->target)
        ((struct type *)type)->target = type_of_entry(type->module, type->entry);
    return type->target;
}

const char *type_qualified_name(const struct type *type)
{
    if (!type->qualified_name && type->name) {
        Dwarf_Die die = entry_to_die(type->entry);
        ((struct type *)type)->qualified_name = die_qualified_name(type->module, &die);
    }
    return type->qualified_name;
}

static uint64_t read_offset(Dwarf_Die *member)
{
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    Dwarf_Word offset;
    size_t count;
    if (!dwarf_attr(member, DW_AT_data_member_location, &location))
        return 0;
    if (!dwarf_formudata(&location, &offset))
        return offset;
    if (dwarf_getlocation(&location, &operations, &count) || !count)
        return 0;
    return count == 2 && operations[1].atom == DW_OP_minus ? -operations->number
                                                           : operations->number;
}

static bool read_member(struct module *module, Dwarf_Die *die, struct member *member)
{
    int tag = dwarf_tag(die);
    *member = (struct member){.name = dwarf_diename(die), .entry = entry_from_die(die)};
    if (tag == DW_TAG_enumerator) {
        member->offset = die_number(die, DW_AT_const_value, 0);
        return true;
    }
    // A static member is only declared here, and a virtual base has no fixed place.
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_virtuality))
        return false;
    member->type = load_type_of(module, die, 0);
    member->offset = read_offset(die);
    member->is_artificial = die_flag(die, DW_AT_artificial);
    member->bit_size = die_number(die, DW_AT_bit_size, 0);

    uint64_t bits = die_number(die, DW_AT_data_bit_offset, 0);
    if (dwarf_hasattr(die, DW_AT_bit_offset)) // counted from the most significant end
        bits = 8 * die_number(die, DW_AT_byte_size, member->type->size) -
               die_number(die, DW_AT_bit_offset, 0) - member->bit_size;
    member->offset += bits / 8;
    member->bit_offset = bits % 8;
    return true;
}

static struct variant_part read_variants(struct module *module, Dwarf_Die *die)
{
    struct variant_part part = {0};
    Dwarf_Die tag;
    if (die_reference(die, DW_AT_discr, &tag))
        read_member(module, &tag, &part.tag);
    VECTOR(struct variant) variants = {0};
    EACH_CHILD (child, die) {
        struct variant variant = {!dwarf_hasattr(&child, DW_AT_discr_value),
                                  die_number(&child, DW_AT_discr_value, 0)};
        Dwarf_Die member;
        if (dwarf_tag(&child) == DW_TAG_variant && !dwarf_child(&child, &member) &&
            read_member(module, &member, &variant.member) && variant.member.type)
            arena_check(&module->program->arena, vector_push(&variants, variant));
    }
    arena_adopt(&module->program->arena, &variants);
    part.items = variants.items;
    part.count = variants.count;
    return part;
}

struct member_list type_members(const struct type *type)
{
    if (type->has_read_members)
        return type->members;
    struct arena *arena = &type->module->program->arena;
    VECTOR(struct member) members = {0};
    Dwarf_Die die = entry_to_die(type->entry);
    struct member member;
    EACH_CHILD (child, &die) {
        if (read_member(type->module, &child, &member))
            arena_check(arena, vector_push(&members, member));
        else if (dwarf_tag(&child) == DW_TAG_variant_part)
            ((struct type *)type)->variants = read_variants(type->module, &child);
    }
    arena_adopt(arena, &members);
    ((struct type *)type)->members = (struct member_list){members.items, members.count};
    ((struct type *)type)->has_read_members = true;
    return type->members;
}

const struct variant_part *type_variants(const struct type *type)
{
    type_members(type);
    return &type->variants;
}

struct number_test variant_test(const struct variant_part *part, const struct variant *variant)
{
    uint8_t size = MAX(1, MIN(part->tag.type->size, WORD_SIZE));
    struct number_test test = {size, false, low_bits(UINT64_MAX, 8 * size), variant->value};
    // The others' values follow one another, in a range that the default's data leaves free.
    for (size_t i = 0; variant->is_default && i < part->count; i++) {
        if (part->items[i].is_default)
            continue;
        test.low = test.is_negated ? test.low : part->items[i].value;
        test.span = (part->items[i].value - test.low) & test.mask;
        test.is_negated = true;
    }
    test.mask = variant->is_default && !test.is_negated ? 0 : test.mask;
    return test;
}

static bool find_member(const struct type *type, const char *name, struct member *found, int depth)
{
    struct member_list members = type_members(type);
    VECTOR_EACH (member, &members) {
        if (member->type && text_equals(member->name, name)) {
            *found = *member;
            return true;
        }
    }
    VECTOR_EACH (member, &members) {
        if (member->type && !member->name && depth < DEEPEST_TYPE &&
            find_member(member->type, name, found, depth + 1)) {
            found->offset += member->offset;
            return true;
        }
    }
    return false;
}

bool type_find_member(const struct type *type, const char *name, struct member *member)
{
    return find_member(type, name, member, 0);
}

static bool find_method(const struct type *type, const char *name, const struct type **result,
                        int depth)
{
    if (type->kind != TYPE_STRUCT || depth > DEEPEST_TYPE)
        return false;
    Dwarf_Die die = entry_to_die(type->entry);
    EACH_CHILD (child, &die) {
        if (dwarf_tag(&child) == DW_TAG_subprogram && name_matches(dwarf_diename(&child), name)) {
            if (result)
                *result = load_type_of(type->module, &child, 0);
            return true;
        }
    }
    struct member_list members = type_members(type);
    VECTOR_EACH (member, &members)
        if (!member->name && member->type && find_method(member->type, name, result, depth + 1))
            return true;
    return false;
}

bool type_find_method(const struct type *type, const char *name, const struct type **result)
{
    return find_method(type, name, result, 0);
}

static uint64_t find_alignment(const struct type *type, int depth)
{
    while (type->kind == TYPE_ARRAY)
        type = type->target;
    if ((type->kind != TYPE_STRUCT && type->kind != TYPE_UNION) || depth > DEEPEST_TYPE)
        return 1;
    Dwarf_Die die = entry_to_die(type->entry);
    uint64_t alignment = die_number(&die, DW_AT_alignment, 1);
    // Anything aligned beyond what malloc() gives is at least this large.
    if (type->size < 32)
        return MAX(alignment, 1);
    EACH_CHILD (child, &die) {
        struct member member;
        if (!read_member(type->module, &child, &member) || !member.type)
            continue;
        uint64_t inner = find_alignment(member.type, depth + 1);
        uint64_t asked = die_number(&child, DW_AT_alignment, 1);
        alignment = MAX(alignment, MAX(inner, asked));
    }
    return MAX(alignment, 1);
}

uint64_t type_alignment(const struct type *type)
{
    return find_alignment(type, 0);
}

const char *type_enclosing_name(const struct type *type)
{
    Dwarf_Die die = entry_to_die(type->entry);
    return die.addr && die_container(type->module, &die, &die) ? dwarf_diename(&die) : NULL;
}

struct position type_position(const struct type *type)
{
    Dwarf_Die die = entry_to_die(type->entry);
    if (!die.addr)
        return (struct position){0};
    return (struct position){.line = die_number(&die, DW_AT_decl_line, 0),
                             .column = die_number(&die, DW_AT_decl_column, 0)};
}
