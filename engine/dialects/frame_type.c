#include "dialects/frame_type.h"

#include "code/instruction_set.h"

bool frame_type_is_created_by(const struct frame_type *type, struct range code)
{
    return module_code_mentions(type->module, code, type->resume.start);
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
