#include "back/dwarf_types.h"

#include "front/types.h"

#include <awaitscope/coroutine.h>
#include <search.h>

struct known_type {
    const void *identity;
    struct ascope_dwarfgen_type *described;
};

static int compare_identities(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct known_type *)left)->identity;
    uintptr_t b = (uintptr_t)((const struct known_type *)right)->identity;
    return (a > b) - (a < b);
}

static enum CXVisitorResult add_field(CXCursor field, CXClientData list)
{
    vector_push((cursor_list *)list, field);
    return CXVisit_Continue;
}

static cursor_list fields_of(CXType record)
{
    cursor_list fields = {0};
    clang_Type_visitFields(clang_getCanonicalType(record), add_field, &fields);
    return fields;
}

/// NULL if it has none.
static const char *name_of(CXCursor declaration)
{
    const char *name = take_string(clang_getCursorSpelling(declaration));
    return *name && !strchr(name, '(') ? name : NULL;
}

static void describe_record(struct type_describer *describer, CXType type, struct known_type *known)
{
    CXCursor declaration = clang_getTypeDeclaration(type);
    long long size = clang_Type_getSizeOf(type);
    known->described = ascope_dwarfgen_struct(
        describer->gen,
        declaration.kind == CXCursor_UnionDecl ? ASCOPE_DWARFGEN_UNION : ASCOPE_DWARFGEN_STRUCT,
        name_of(declaration), size < 0 ? ASCOPE_DWARFGEN_UNKNOWN : (uint64_t)size);

    cursor_list fields = size < 0 ? (cursor_list){0} : fields_of(type);
    VECTOR_EACH (field, &fields) {
        long long bits = clang_Cursor_getOffsetOfField(*field);
        bool is_bit_field = clang_Cursor_isBitField(*field);
        if (bits < 0 || (is_bit_field && !name_of(*field)))
            continue;
        struct ascope_dwarfgen_type *member =
            describe_type(describer, clang_getCursorType(*field), false);
        if (is_bit_field)
            ascope_dwarfgen_add_bit_field(describer->gen, known->described, name_of(*field), member,
                                          bits, clang_getFieldDeclBitWidth(*field), 0);
        else
            ascope_dwarfgen_add_field(describer->gen, known->described, name_of(*field), member,
                                      bits / 8, 0);
    }
}

static struct ascope_dwarfgen_type *describe_enum(struct type_describer *describer, CXType type)
{
    CXCursor declaration = clang_getTypeDeclaration(type);
    CXType underlying = clang_getCanonicalType(clang_getEnumDeclIntegerType(declaration));
    if (!is_integer(underlying))
        return ascope_dwarfgen_void(describer->gen);
    struct ascope_dwarfgen_type *described = ascope_dwarfgen_enum(
        describer->gen, name_of(declaration), describe_type(describer, underlying, false));
    cursor_list constants = children_of(declaration);
    VECTOR_EACH (constant, &constants)
        if (constant->kind == CXCursor_EnumConstantDecl)
            ascope_dwarfgen_add_enumerator(
                describer->gen, described, name_of(*constant),
                underlying.kind <= CXType_UInt128
                    ? (int64_t)clang_getEnumConstantDeclUnsignedValue(*constant)
                    : clang_getEnumConstantDeclValue(*constant));
    return described;
}

static struct ascope_dwarfgen_type *describe_function(struct type_describer *describer, CXType type)
{
    VECTOR(struct ascope_dwarfgen_type *) parameters = {0};
    for (int i = 0; i < clang_getNumArgTypes(type); i++) {
        CXType parameter = clang_getArgType(type, i);
        vector_push(&parameters, describe_type(describer, parameter, decays(parameter)));
    }
    return ascope_dwarfgen_function(
        describer->gen, describe_type(describer, clang_getResultType(type), false),
        parameters.items, parameters.count, clang_isFunctionTypeVariadic(type));
}

static enum ascope_dwarfgen_encoding encoding_of(CXType type)
{
    if (type.kind == CXType_Bool)
        return ASCOPE_DWARFGEN_BOOLEAN;
    if (type.kind == CXType_Char_U || type.kind == CXType_UChar)
        return ASCOPE_DWARFGEN_UNSIGNED_CHAR;
    if (type.kind == CXType_Char_S || type.kind == CXType_SChar)
        return ASCOPE_DWARFGEN_SIGNED_CHAR;
    if (is_integer(type))
        return type.kind <= CXType_UInt128 ? ASCOPE_DWARFGEN_UNSIGNED : ASCOPE_DWARFGEN_SIGNED;
    return type.kind == CXType_Complex ? ASCOPE_DWARFGEN_COMPLEX : ASCOPE_DWARFGEN_FLOAT;
}

/// The last resort is a struct of the right size with nothing in it: unknown, and not wrong.
static struct ascope_dwarfgen_type *describe_scalar(struct type_describer *describer, CXType type)
{
    const char *name = take_string(clang_getTypeSpelling(type));
    uint64_t size = MAX(0, clang_Type_getSizeOf(type));
    bool is_real = (type.kind >= CXType_Float && type.kind <= CXType_LongDouble) ||
                   (type.kind == CXType_Complex && !is_integer(clang_getElementType(type)));
    if (is_integer(type) || is_real)
        return ascope_dwarfgen_base(describer->gen, name, encoding_of(type), size);
    return ascope_dwarfgen_struct(describer->gen, ASCOPE_DWARFGEN_STRUCT, NULL, size);
}

static struct ascope_dwarfgen_type *describe_new(struct type_describer *describer, CXType type,
                                                 struct known_type *known)
{
    struct ascope_dwarfgen *gen = describer->gen;
    CXCursor declaration = clang_getTypeDeclaration(type);
    switch (type.kind) {
    case CXType_Void:
        return ascope_dwarfgen_void(gen);
    case CXType_Elaborated:
        return describe_type(describer, clang_Type_getNamedType(type), false);
    case CXType_Atomic:
        return describe_type(describer, clang_Type_getValueType(type), false);
    case CXType_Typedef:
        return ascope_dwarfgen_typedef(
            gen, name_of(declaration),
            describe_type(describer, clang_getTypedefDeclUnderlyingType(declaration), false));
    case CXType_Pointer:
        return ascope_dwarfgen_pointer(gen,
                                       describe_type(describer, clang_getPointeeType(type), false));
    case CXType_ConstantArray:
    case CXType_IncompleteArray:
    case CXType_Vector:
    case CXType_ExtVector:
        return ascope_dwarfgen_array(gen,
                                     describe_type(describer, clang_getElementType(type), false),
                                     clang_getNumElements(type));
    case CXType_VariableArray:
        return ascope_dwarfgen_void(gen);
    case CXType_FunctionProto:
    case CXType_FunctionNoProto:
        return describe_function(describer, type);
    case CXType_Enum:
        return describe_enum(describer, type);
    case CXType_Record:
        describe_record(describer, type, known);
        return known->described;
    default:
        if (!clang_equalTypes(type, clang_getCanonicalType(type)))
            return describe_type(describer, clang_getCanonicalType(type), false);
        return describe_scalar(describer, type);
    }
}

struct ascope_dwarfgen_type *describe_type(struct type_describer *describer, CXType type,
                                           bool is_decayed)
{
    if (is_decayed) {
        CXType target = is_array(type) ? clang_getElementType(clang_getCanonicalType(type)) : type;
        return ascope_dwarfgen_pointer(describer->gen, describe_type(describer, target, false));
    }
    // Qualifiers do not change how a value is shown.
    type = clang_getUnqualifiedType(type);
    struct known_type *known = *(struct known_type **)tsearch(
        NEW(struct known_type, type.data[0]), &describer->known, compare_identities);
    if (!known->described)
        known->described = describe_new(describer, type, known);
    return known->described;
}

struct ascope_dwarfgen_type *describe_call(struct type_describer *describer)
{
    struct ascope_dwarfgen *gen = describer->gen;
    if (describer->call)
        return describer->call;
    struct ascope_dwarfgen_type *word = ascope_dwarfgen_pointer(gen, ascope_dwarfgen_void(gen));
    describer->call =
        ascope_dwarfgen_struct(gen, ASCOPE_DWARFGEN_KEYED, NULL, sizeof(struct ascope_call));
    ascope_dwarfgen_add_field(gen, describer->call, "type", word,
                              offsetof(struct ascope_call, type), ASCOPE_DWARFGEN_KEY);
    ascope_dwarfgen_add_field(gen, describer->call, "frame", word,
                              offsetof(struct ascope_call, frame), ASCOPE_DWARFGEN_FRAME);
    return describer->call;
}

static struct ascope_dwarfgen_type *describe_branches(struct type_describer *describer, CXType type)
{
    struct ascope_dwarfgen *gen = describer->gen;
    cursor_list fields = fields_of(type);
    CXType branch = clang_getPointeeType(clang_getCursorType(fields.items[0]));
    struct ascope_dwarfgen_type *slice =
        ascope_dwarfgen_struct(gen, ASCOPE_DWARFGEN_SLICE, NULL, sizeof(struct ascope_branches));
    ascope_dwarfgen_add_field(gen, slice, "items",
                              ascope_dwarfgen_pointer(gen, describe_links(describer, branch)),
                              offsetof(struct ascope_branches, items), ASCOPE_DWARFGEN_ITEMS);
    ascope_dwarfgen_add_field(gen, slice, "count",
                              describe_type(describer, clang_getCursorType(fields.items[1]), false),
                              offsetof(struct ascope_branches, count), ASCOPE_DWARFGEN_COUNT);
    return slice;
}

struct ascope_dwarfgen_type *describe_links(struct type_describer *describer, CXType operation)
{
    const char *pointee = struct_tag(clang_getPointeeType(clang_getCanonicalType(operation)));
    if (pointee && strcmp(pointee, "ascope_call") == 0)
        return ascope_dwarfgen_pointer(describer->gen, describe_call(describer));
    const char *tag = struct_tag(operation);
    if (!tag)
        return NULL;
    if (strcmp(tag, "ascope_call") == 0)
        return describe_call(describer);
    if (strcmp(tag, "ascope_branches") == 0)
        return describe_branches(describer, operation);

    struct ascope_dwarfgen_type *holder = NULL;
    cursor_list fields = fields_of(operation);
    // The rest of a branch is the executor's own.
    if (strcmp(tag, "ascope_branch") == 0)
        fields.count = 1;
    VECTOR_EACH (field, &fields) {
        struct ascope_dwarfgen_type *link = describe_links(describer, clang_getCursorType(*field));
        if (!link)
            continue;
        holder = holder
                     ?: ascope_dwarfgen_struct(describer->gen, ASCOPE_DWARFGEN_STRUCT, NULL,
                                               clang_Type_getSizeOf(operation));
        ascope_dwarfgen_add_field(describer->gen, holder, name_of(*field), link,
                                  clang_Cursor_getOffsetOfField(*field) / 8,
                                  ASCOPE_DWARFGEN_AWAITS);
    }
    return holder;
}
