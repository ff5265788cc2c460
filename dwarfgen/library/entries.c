/// The tree of DWARF entries that docs/reference/dwarf-convention.md specifies.
#include "producer.h"
#include "vocabulary.h"

#include <inttypes.h>

#define TEXT_OF(number) #number
#define PRODUCER(convention) "awaitscope-dwarfgen convention " TEXT_OF(convention)

static Dwarf_Tag tag_of(const struct ascope_dwarfgen_type *type)
{
    static const Dwarf_Tag TAGS[] = {
        [TYPE_BASE] = DW_TAG_base_type,           [TYPE_POINTER] = DW_TAG_pointer_type,
        [TYPE_CONST] = DW_TAG_const_type,         [TYPE_VOLATILE] = DW_TAG_volatile_type,
        [TYPE_TYPEDEF] = DW_TAG_typedef,          [TYPE_ARRAY] = DW_TAG_array_type,
        [TYPE_FUNCTION] = DW_TAG_subroutine_type, [TYPE_ENUM] = DW_TAG_enumeration_type,
        [TYPE_STRUCT] = DW_TAG_structure_type,    [TYPE_FRAME] = DW_TAG_structure_type,
        [TYPE_STATE] = DW_TAG_structure_type,
    };
    bool is_union = type->kind == TYPE_STRUCT && type->shape == ASCOPE_DWARFGEN_UNION;
    return is_union ? DW_TAG_union_type : TAGS[type->kind];
}

static void put_position(struct producer *producer, Dwarf_P_Die entry, struct position position)
{
    if (position.file)
        dwarfgen_put_unsigned(producer, entry, DW_AT_decl_file, position.file->number);
    if (position.line)
        dwarfgen_put_unsigned(producer, entry, DW_AT_decl_line, position.line);
    if (position.line && position.column)
        dwarfgen_put_unsigned(producer, entry, DW_AT_decl_column, position.column);
}

static Dwarf_P_Die add_field(struct producer *producer, Dwarf_P_Die parent,
                             const struct member *field)
{
    Dwarf_P_Die entry = dwarfgen_entry(producer, parent, DW_TAG_member);
    dwarfgen_put_text(producer, entry, DW_AT_name, field->name);
    if (field->bit_size)
        dwarfgen_put_unsigned(producer, entry, DW_AT_bit_size, field->bit_size);
    if (field->flags & ASCOPE_DWARFGEN_ARTIFICIAL)
        dwarfgen_put_flag(producer, entry, DW_AT_artificial);
    if (!field->bit_size)
        dwarfgen_put_member_offset(producer, entry, field->first_bit / 8);
    dwarfgen_put_reference(producer, entry, DW_AT_type, field->type->entry);
    if (field->flags & ROLE_MASK)
        dwarfgen_put_text(producer, entry, DW_AT_description,
                          dwarfgen_role_words[field->flags & ROLE_MASK]);
    if (field->bit_size)
        dwarfgen_put_unsigned(producer, entry, DW_AT_data_bit_offset, field->first_bit);
    return entry;
}

static void fill_fields(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    dwarfgen_put_unsigned(producer, type->entry, DW_AT_byte_size, type->size);
    for (const struct member *field = type->members.first; field; field = field->next)
        add_field(producer, type->entry, field);
}

static void fill_struct(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    if (type->size == ASCOPE_DWARFGEN_UNKNOWN)
        dwarfgen_put_flag(producer, type->entry, DW_AT_declaration);
    else
        fill_fields(producer, type);
    if (type->shape >= ASCOPE_DWARFGEN_KEYED)
        dwarfgen_put_text(producer, type->entry, DW_AT_description,
                          dwarfgen_shape_words[type->shape]);
}

static void fill_frame(struct producer *producer, const struct ascope_dwarfgen_type *frame)
{
    const struct coroutine *coroutine = frame->coroutine;
    fill_fields(producer, frame);
    if (coroutine->library)
        dwarfgen_put_flag(producer, frame->entry, DW_AT_artificial);
    put_position(producer, frame->entry, coroutine->position);
    dwarfgen_put_text(producer, frame->entry, DW_AT_description,
                      dwarfgen_format(producer->gen, "coroutine %s", coroutine->name));

    Dwarf_P_Die part = dwarfgen_entry(producer, frame->entry, DW_TAG_variant_part);
    dwarfgen_put_reference(producer, part, DW_AT_discr,
                           add_field(producer, part, &coroutine->state_field));
    for (const struct state *state = coroutine->states.first; state; state = state->next) {
        Dwarf_P_Die variant = dwarfgen_entry(producer, part, DW_TAG_variant);
        dwarfgen_put_unsigned(producer, variant, DW_AT_discr_value, state->enumerator->value);
        Dwarf_P_Die member = add_field(
            producer, variant, &(struct member){.name = state->name, .type = state->fields});
        put_position(producer, member, state->position);
        dwarfgen_put_text(producer, member, DW_AT_description, state->role);
    }
}

static void fill_base(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    static const unsigned ENCODINGS[] = {
        [ASCOPE_DWARFGEN_SIGNED] = DW_ATE_signed,
        [ASCOPE_DWARFGEN_UNSIGNED] = DW_ATE_unsigned,
        [ASCOPE_DWARFGEN_SIGNED_CHAR] = DW_ATE_signed_char,
        [ASCOPE_DWARFGEN_UNSIGNED_CHAR] = DW_ATE_unsigned_char,
        [ASCOPE_DWARFGEN_BOOLEAN] = DW_ATE_boolean,
        [ASCOPE_DWARFGEN_FLOAT] = DW_ATE_float,
        [ASCOPE_DWARFGEN_COMPLEX] = DW_ATE_complex_float,
        [ASCOPE_DWARFGEN_UNICODE] = DW_ATE_UTF,
    };
    dwarfgen_put_unsigned(producer, type->entry, DW_AT_byte_size, type->size);
    dwarfgen_put_unsigned(producer, type->entry, DW_AT_encoding, ENCODINGS[type->encoding]);
}

static void fill_array(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    Dwarf_P_Die range = dwarfgen_entry(producer, type->entry, DW_TAG_subrange_type);
    if (type->length != ASCOPE_DWARFGEN_UNKNOWN)
        dwarfgen_put_unsigned(producer, range, DW_AT_count, type->length);
}

static void fill_function(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    dwarfgen_put_flag(producer, type->entry, DW_AT_prototyped);
    for (const struct member *next = type->members.first; next; next = next->next)
        dwarfgen_put_reference(producer,
                               dwarfgen_entry(producer, type->entry, DW_TAG_formal_parameter),
                               DW_AT_type, next->type->entry);
    if (type->variadic)
        dwarfgen_entry(producer, type->entry, DW_TAG_unspecified_parameters);
}

static void fill_enum(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    dwarfgen_put_unsigned(producer, type->entry, DW_AT_byte_size, type->size);
    for (const struct member *next = type->members.first; next; next = next->next) {
        Dwarf_P_Die entry = dwarfgen_entry(producer, type->entry, DW_TAG_enumerator);
        dwarfgen_put_text(producer, entry, DW_AT_name, next->name);
        if (is_signed(type))
            dwarfgen_put_signed(producer, entry, DW_AT_const_value, next->value);
        else
            dwarfgen_put_unsigned(producer, entry, DW_AT_const_value, next->value);
    }
}

static void fill_pointer(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    dwarfgen_put_unsigned(producer, type->entry, DW_AT_byte_size, type->size);
}

static void fill_type(struct producer *producer, const struct ascope_dwarfgen_type *type)
{
    static void (*const FILLERS[])(struct producer *, const struct ascope_dwarfgen_type *) = {
        [TYPE_BASE] = fill_base,   [TYPE_POINTER] = fill_pointer,   [TYPE_ARRAY] = fill_array,
        [TYPE_ENUM] = fill_enum,   [TYPE_FUNCTION] = fill_function, [TYPE_STRUCT] = fill_struct,
        [TYPE_FRAME] = fill_frame, [TYPE_STATE] = fill_fields,
    };
    dwarfgen_put_text(producer, type->entry, DW_AT_name, type->name);
    if (FILLERS[type->kind])
        FILLERS[type->kind](producer, type);
    if (type->target)
        dwarfgen_put_reference(producer, type->entry, DW_AT_type, type->target->entry);
}

static const char *role_of(const struct key *key)
{
    return key->is_resume ? "resume" : "key";
}

/// The name holds the symbol because the address may not be the symbol's: in a shared library, mold
/// gives that of its stub in the PLT.
static const char *name_of(struct ascope_dwarfgen *gen, const struct key *key)
{
    const char *frame = key->frame->name, *role = role_of(key);
    if (!key->symbol)
        return dwarfgen_format(gen, "%s.%s=%#" PRIx64, frame, role, key->address);
    if (!key->address)
        return dwarfgen_format(gen, "%s.%s=%s", frame, role, key->symbol);
    return dwarfgen_format(gen, "%s.%s=%s%+" PRId64, frame, role, key->symbol,
                           (int64_t)key->address);
}

static void add_key(struct producer *producer, Dwarf_P_Die unit, const struct key *key)
{
    Dwarf_P_Die entry = dwarfgen_entry(producer, unit, DW_TAG_variable);
    dwarfgen_put_location(producer, entry, key);
    dwarfgen_put_text(producer, entry, DW_AT_name, name_of(producer->gen, key));
    if (key->code_size)
        dwarfgen_put_unsigned(producer, entry, DW_AT_byte_size, key->code_size);
    dwarfgen_put_flag(producer, entry, DW_AT_artificial);
    dwarfgen_put_reference(producer, entry, DW_AT_type, key->frame->entry);
    dwarfgen_put_text(producer, entry, DW_AT_description, role_of(key));
}

static Dwarf_P_Die add_unit(struct producer *producer)
{
    const struct ascope_dwarfgen *gen = producer->gen;
    Dwarf_P_Die unit = dwarfgen_entry(producer, NULL, DW_TAG_compile_unit);
    dwarfgen_put_text(producer, unit, DW_AT_name, gen->options.name);
    dwarfgen_put_unsigned(producer, unit, DW_AT_language, DW_LANG_C99);
    dwarfgen_put_text(producer, unit, DW_AT_comp_dir, gen->options.directory);
    dwarfgen_put_text(producer, unit, DW_AT_producer, PRODUCER(ASCOPE_DWARFGEN_CONVENTION));

    // Every type has its entry before any is filled, since types refer to later ones.
    for (struct ascope_dwarfgen_type *type = gen->types.first; type; type = type->next)
        type->entry = type->kind == TYPE_VOID ? NULL : dwarfgen_entry(producer, unit, tag_of(type));
    for (const struct ascope_dwarfgen_type *type = gen->types.first; type; type = type->next)
        if (type->entry)
            fill_type(producer, type);
    for (const struct key *key = gen->keys.first; key; key = key->next)
        add_key(producer, unit, key);
    return unit;
}

bool dwarfgen_encode(struct ascope_dwarfgen *gen,
                     struct debug_section sections[DEBUG_SECTION_COUNT])
{
    struct producer producer;
    bool is_encoded = dwarfgen_producer_init(&producer, gen) &&
                      dwarfgen_producer_encode(&producer, add_unit(&producer), sections);
    dwarfgen_producer_deinit(&producer);
    return is_encoded;
}
