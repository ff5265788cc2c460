#include "front/types.h"

enum CXTypeKind type_kind(CXType type)
{
    return clang_getCanonicalType(type).kind;
}

bool is_void(CXType type)
{
    return type_kind(type) == CXType_Void;
}

bool is_array(CXType type)
{
    enum CXTypeKind kind = type_kind(type);
    return kind == CXType_ConstantArray || kind == CXType_IncompleteArray ||
           kind == CXType_VariableArray;
}

bool is_integer(CXType type)
{
    enum CXTypeKind kind = type_kind(type);
    return (kind >= CXType_Bool && kind <= CXType_Int128) || kind == CXType_Enum;
}

bool decays(CXType type)
{
    enum CXTypeKind kind = type_kind(type);
    return is_array(type) || kind == CXType_FunctionProto || kind == CXType_FunctionNoProto;
}

bool is_const(CXType type)
{
    // A canonical array has the qualifiers of its elements.
    return clang_isConstQualifiedType(clang_getCanonicalType(type));
}

bool is_volatile(CXType type)
{
    return clang_isVolatileQualifiedType(clang_getCanonicalType(type)) ||
           type_kind(type) == CXType_Atomic;
}

bool is_variably_modified(CXType type)
{
    type = clang_getCanonicalType(type);
    if (type.kind == CXType_Pointer)
        return is_variably_modified(clang_getPointeeType(type));
    return type.kind == CXType_VariableArray ||
           (is_array(type) && is_variably_modified(clang_getArrayElementType(type)));
}

const char *scalar_stand_in(CXType type)
{
    enum CXTypeKind kind = type_kind(type);
    if (kind == CXType_Pointer)
        return "void *";
    return is_integer(type) || kind == CXType_Float || kind == CXType_Double ? spell_type(type)
                                                                             : NULL;
}

const char *struct_tag(CXType type)
{
    if (type_kind(type) != CXType_Record)
        return NULL;
    return take_string(
        clang_getCursorSpelling(clang_getTypeDeclaration(clang_getCanonicalType(type))));
}

static bool is_spellable(const char *spelling)
{
    return !strstr(spelling, "(unnamed") && !strstr(spelling, "(anonymous") &&
           !strstr(spelling, "typeof") && !strstr(spelling, "__va_list_tag");
}

const char *spell_type(CXType type)
{
    type = clang_getUnqualifiedType(type);
    CXType canonical = clang_getUnqualifiedType(clang_getCanonicalType(type));
    if (canonical.kind == CXType_Enum)
        return spell_type(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(canonical)));

    // An arithmetic type's own name cannot be hidden or go out of scope, as a typedef's can.
    bool is_builtin = canonical.kind <= CXType_LastBuiltin;
    const char *spelling = take_string(clang_getTypeSpelling(is_builtin ? canonical : type));
    if (!is_spellable(spelling))
        spelling = take_string(clang_getTypeSpelling(canonical));
    if (!is_spellable(spelling))
        return NULL;
    return strpbrk(spelling, "*[(") ? format("__typeof__(%s)", spelling) : spelling;
}
