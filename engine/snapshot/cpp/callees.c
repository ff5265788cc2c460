#include "snapshot/cpp/callees.h"

#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/symbols.h"

static const struct {
    const char *prefix;
    enum callee_kind kind;
} known[] = {
    {"pthread_mutex_lock", CALLEE_LOCKS},
    {"pthread_mutex_trylock", CALLEE_LOCKS},
    {"pthread_mutex_unlock", CALLEE_UNLOCKS},
    {"pthread_", CALLEE_IGNORED},
    {"ZNSt3__15mutex4lock", CALLEE_LOCKS},
    {"ZNSt3__15mutex8try_lock", CALLEE_LOCKS},
    {"ZNSt3__15mutex6unlock", CALLEE_UNLOCKS},
    {"Znw", CALLEE_ALLOCATES},
    {"Zna", CALLEE_ALLOCATES},
    {"malloc", CALLEE_ALLOCATES},
    {"Zdl", CALLEE_IGNORED},
    {"Zda", CALLEE_IGNORED},
    {"memmove", CALLEE_COPIES},
    {"memcpy", CALLEE_COPIES},
    {"abort", CALLEE_FAILS},
    {"assert_fail", CALLEE_FAILS},
    {"cxa_throw", CALLEE_FAILS},
    {"cxa_rethrow", CALLEE_FAILS},
    {"ZSt9terminate", CALLEE_FAILS},
};

/// The standard library's lists and trees are all that is run of the system's code.
static bool is_container_code(const char *name)
{
    return text_contains(name, "_List_node_base") || text_contains(name, "_Rb_tree_");
}

struct callee callee_at(struct program *program, uint64_t address)
{
    struct module *module = program_module_at(program, address);
    const struct symbol *symbol = module ? module_function_at(module, address) : NULL;
    const char *name = symbol ? symbol->name : module ? module_stub_target(module, address) : NULL;
    if (symbol && symbol->range.start != address)
        return (struct callee){CALLEE_RUN, address};
    for (size_t i = 0; name && i < COUNT_OF(known); i++)
        if (text_starts_with(name + strspn(name, "_"), known[i].prefix))
            return (struct callee){known[i].kind};
    if (!module || text_equals(name, "free") || text_contains(name, "__throw_"))
        return (struct callee){text_equals(name, "free") ? CALLEE_IGNORED : CALLEE_FAILS};
    if (symbol || !name)
        return (struct callee){
            module->is_system && !is_container_code(name) ? CALLEE_IGNORED : CALLEE_RUN, address};
    struct symbol definition;
    VECTOR_EACH (other, &program->modules)
        if (*other != program->main && (!(*other)->is_system || is_container_code(name)) &&
            module_find_symbol(*other, name, &definition))
            return (struct callee){CALLEE_RUN, definition.range.start};
    return (struct callee){CALLEE_IGNORED};
}
