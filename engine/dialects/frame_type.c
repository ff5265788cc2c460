#include "dialects/frame_type.h"

bool frame_type_is_created_by(const struct frame_type *type, struct range code)
{
    // Such code has the resume function's address in it, relative to the instruction or absolute.
    size_t size = code.end - code.start;
    const uint8_t *bytes = module_bytes(type->module, code.start, size);
    for (size_t at = 0; bytes && at + sizeof(int32_t) <= size; at++) {
        int32_t number;
        memcpy(&number, bytes + at, sizeof number);
        if (code.start + at + sizeof number + number == type->resume.start ||
            (uint32_t)number == type->resume.start)
            return true;
    }
    return false;
}

bool frame_type_has_symbol(const struct frame_type *type, const char *symbol)
{
    size_t length = strcspn(type->symbol, ".");
    return symbol && !strncmp(symbol, type->symbol, length) &&
           (!symbol[length] || symbol[length] == '.') && !strstr(symbol, ".__await_suspend") &&
           !strstr(symbol, ".destroy") && !strstr(symbol, ".cleanup");
}

bool frame_type_is_scope(const struct frame_type *type, const struct function *function,
                         uint32_t scope)
{
    return function->scopes.items[scope].kind != SCOPE_BLOCK &&
           frame_type_has_symbol(type, scope_symbol(function, scope));
}
