/// Which calls on a thread's stack resume frames of keyed types.
#include "base/text.h"
#include "snapshot/walker.h"

/// A coroutine may have no resume function of its own, or one that only jumps to its code. That
/// code then goes by the coroutine's name and line.
static bool has_source_name(const struct call *call, const struct frame_type *type)
{
    if (!call->debug || !type->layout ||
        !text_equals(scope_name(call->debug, call->scope), type->function))
        return false;
    return scope_declaration(call->debug, call->scope).line ==
           entry_position(type->module, type->layout->entry).line;
}

static bool is_named_in(const struct call *call, const struct frame_type *type)
{
    if (type->module != call->module)
        return false;
    if (has_source_name(call, type))
        return true;
    if (!type->symbol)
        return false;
    if (!call->scope)
        return call->symbol && frame_type_has_symbol(type, call->symbol->name);
    const char *symbol = scope_symbol(call->debug, call->scope);
    return frame_type_has_symbol(type, symbol ? symbol : scope_name(call->debug, call->scope));
}

static struct frame_type *find_type(const struct walker *walker, const struct call *call,
                                    uint64_t code)
{
    struct frame_type *found = NULL;
    VECTOR_EACH (entry, &walker->catalog.types) {
        struct frame_type *type = *entry;
        if (!type->is_keyed)
            continue;
        if (!call->scope && range_contains(type->resume, code)) {
            // The keys know if several types share the code.
            struct frame_type *keyed =
                word_map_get_pointer(&walker->catalog.keyed_types, type->resume.start);
            return keyed ? keyed : type;
        }
        // Static functions of different files may have one name.
        const struct function *own =
            is_named_in(call, type) ? module_function_info(type->module, type->resume.start) : NULL;
        if (is_named_in(call, type) &&
            (!found || (own && call->debug && own->unit == call->debug->unit)))
            found = type;
    }
    return found;
}

void walker_name_calls(struct walker *walker, struct word_map *types_by_call,
                       struct native_stack *stack)
{
    native_stack_list_calls(stack, &walker->program);
    VECTOR_EACH (call, &stack->calls) {
        uint64_t key = native_call_key(stack, call);
        uint64_t known = word_map_get(types_by_call, key); // 1 for none
        if (!known) {
            struct frame_type *type =
                find_type(walker, call, stack->frames.items[call->frame].code);
            if (type)
                catalog_describe(&walker->catalog, type);
            known = type ? (uintptr_t)type : 1;
            walker_check(walker, word_map_set(types_by_call, key, known));
        }
        call->coroutine = known == 1 ? NULL : (const struct frame_type *)(uintptr_t)known;
    }
}

uint32_t native_stack_find_resumption(const struct native_stack *stack, uint32_t end,
                                      const struct frame_type *type)
{
    while (end--) {
        const struct frame_type *resumed = stack->calls.items[end].coroutine;
        if (resumed && (!type || resumed == type) && !native_call_is_head(stack, end))
            return end;
    }
    return ASCOPE_NONE;
}
