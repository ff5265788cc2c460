#include "tracing/probe_plan.h"

#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/symbols.h"

#include <gelf.h>

struct site_list {
    struct probe_plan *plan;
    struct module *module;
    VECTOR(uint64_t) offsets, cookies;
    struct word_map taken; ///< a linker may have folded two functions into one
};

static void add_site(struct site_list *sites, uint64_t address, uint64_t cookie)
{
    VECTOR_EACH (segment, &sites->module->segments)
        if (range_contains(segment->range, address) && !word_map_get(&sites->taken, address))
            probe_plan_check(
                sites->plan,
                vector_push(&sites->offsets, segment->source + (address - segment->range.start)) &&
                    vector_push(&sites->cookies, cookie) &&
                    word_map_set(&sites->taken, address, true));
}

static void add_file(struct site_list *sites)
{
    struct probe_plan *plan = sites->plan;
    struct ascope_target *target = plan->walker->target;
    word_map_deinit(&sites->taken);
    arena_adopt(&plan->walker->program.arena, &sites->offsets);
    arena_adopt(&plan->walker->program.arena, &sites->cookies);
    const struct mapping *mapping = target_mapping_at(target, sites->module->range.start);
    size_t count = MIN(sites->offsets.count, sites->cookies.count);
    int file = count && mapping ? target->operations->open_file(target, mapping) : -1;
    if (file >= 0 &&
        !probe_plan_check(plan, vector_push(&plan->files, {file, sites->offsets.items,
                                                           sites->cookies.items, count})))
        close(file);
}

/// A note has the addresses of the site, of a base and of a semaphore, and then three strings.
static void add_hook_site(struct site_list *sites, const char *note, size_t size)
{
    static const char *const names[ASCOPE_EVENT_KIND_COUNT] = {
        [ASCOPE_EVENT_SPAWN] = "spawn", [ASCOPE_EVENT_RUN] = "run",
        [ASCOPE_EVENT_PARK] = "park",   [ASCOPE_EVENT_YIELD] = "yield",
        [ASCOPE_EVENT_WAKE] = "wake",   [ASCOPE_EVENT_FINISH] = "finish"};
    const size_t start = 3 * WORD_SIZE;
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        char expected[64];
        size_t length = 1 + snprintf(expected, sizeof expected, "%s%c%s%c8@%%rdi 8@%%rsi 8@%%rdx",
                                     ASCOPE_NOTE_NAME, 0, names[kind], 0);
        if (size != start + length || memcmp(note + start, expected, length) != 0)
            continue;
        // A breakpoint anywhere but on the probe's own `nop` could break the program.
        uint64_t address = sites->module->bias + load_word(note);
        const uint8_t *code = module_bytes(sites->module, address, 1);
        if (code && *code == 0x90)
            add_site(sites, address, kind);
    }
}

static void add_hook_sites(struct site_list *sites)
{
    enum { SDT_NOTE = 3 };
    for (Elf_Scn *section = NULL; (section = elf_nextscn(sites->module->elf, section));) {
        GElf_Shdr header;
        Elf_Data *notes = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE
                              ? elf_getdata(section, NULL)
                              : NULL;
        GElf_Nhdr note;
        for (size_t at = 0, name_at, contents_at;
             notes && (at = gelf_getnote(notes, at, &note, &name_at, &contents_at));)
            if (note.n_type == SDT_NOTE)
                add_hook_site(sites, (const char *)notes->d_buf + contents_at, note.n_descsz);
    }
}

void probe_plan_add_hooks(struct probe_plan *plan)
{
    VECTOR_EACH (registry, &plan->walker->recorded.tables.registries) {
        struct site_list sites = {plan, program_module_at(&plan->walker->program, *registry)};
        if (!sites.module)
            continue;
        add_hook_sites(&sites);
        add_file(&sites);
    }
    plan->has_wakes = true;
}

/// The function that one of a single jump stands for, or else that itself.
static struct range follow_forwarding(struct module *module, struct range code)
{
    struct machine machine;
    machine_init(&machine);
    struct flow *flow = flow_create(module, &code, 1, &machine, NO_INSTRUCTION);
    uint64_t target = 0;
    if (flow && flow->instructions.items[flow->entry].operation == OP_JUMP)
        flow_callee(flow, flow->entry, &target);
    flow_destroy(flow);
    const struct symbol *function = target ? module_function_at(module, target) : NULL;
    return function && function->range.start == target ? function->range : code;
}

/// The entry, each return, and each jump that leaves the function.
static void add_function(struct site_list *sites, struct range code, uint64_t cookie)
{
    struct machine machine;
    machine_init(&machine);
    struct flow *flow = flow_create(sites->module, &code, 1, &machine, NO_INSTRUCTION);
    if (!flow)
        return;
    // With a probe on nothing but a jump or a return, the run would never be seen to end.
    uint8_t first = flow->instructions.items[flow->entry].operation;
    if (first != OP_JUMP && first != OP_RETURN)
        add_site(sites, code.start, cookie);
    VECTOR_EACH (block, &flow->blocks) {
        const struct instruction *last = &flow->instructions.items[block->end - 1];
        if (block->is_reached && (last->operation == OP_RETURN ||
                                  (last->operation == OP_JUMP && !block->successors.count)))
            add_site(sites, last->address, ASCOPE_PROBE_RETURN);
    }
    flow_destroy(flow);
}

/// Whether a poll function is of the blocking pool, whose tasks are meant to hold their threads.
static bool may_block(struct module *module, uint64_t poll)
{
    const struct function *function = module_function_info(module, poll);
    return function && text_contains(scope_name(function, 0), "blocking::task::BlockingTask");
}

/// Both of rustc's manglings spell a path so. These survive any optimization, being in vtables.
static void add_tokio_sites(struct site_list *sites)
{
    struct symbol symbol;
    for (size_t i = 0; i < sites->module->symbol_count; i++) {
        if (!module_symbol(sites->module, i, &symbol) || !symbol.is_function)
            continue;
        if (text_contains(symbol.name, "5tokio7runtime4task3raw4poll") &&
            !text_contains(symbol.name, ".cold") && !may_block(sites->module, symbol.range.start)) {
            add_function(sites, follow_forwarding(sites->module, symbol.range),
                         symbol.range.start << ASCOPE_PROBE_ROLE_BITS | ASCOPE_PROBE_POLL);
        } else if (text_contains(symbol.name, "5tokio7runtime4task3raw8schedule")) {
            add_site(sites, symbol.range.start, ASCOPE_PROBE_SCHEDULE);
            sites->plan->has_wakes = true;
        }
    }
}

void probe_plan_add_functions(struct probe_plan *plan, bool needs_polls)
{
    VECTOR_EACH (module, &plan->walker->program.modules) {
        struct site_list sites = {plan, *module};
        if (!(*module)->is_system)
            add_tokio_sites(&sites);
        // Without wakes, runs alone tell nothing that is reported unasked.
        for (size_t i = 0; needs_polls && i < plan->walker->catalog.types.count; i++) {
            struct frame_type *type = plan->walker->catalog.types.items[i];
            if (type->is_keyed || type->module != *module)
                continue;
            probe_plan_add_resumed_type(plan, type);
            add_function(&sites, type->resume, ASCOPE_PROBE_RESUME);
        }
        add_file(&sites);
    }
}

void probe_plan_finish(struct probe_plan *plan)
{
    struct ascope_probe_plan *result = &plan->plan;
    result->pid = plan->walker->target->pid;
    result->files = plan->files.items;
    result->file_count = plan->files.count;
    result->types = plan->types.items;
    result->type_count = plan->types.count;
    result->rules = plan->rules.items;
    result->rule_count = plan->rules.count;
    result->states = plan->states.items;
    result->state_count = plan->states.count;
    result->keys = plan->keys.items;
    result->key_count = plan->keys.count;
}

void probe_plan_deinit(struct probe_plan *plan)
{
    VECTOR_EACH (file, &plan->files)
        close(file->descriptor);
    void *arrays[] = {plan->files.items,  plan->types.items, plan->rules.items,
                      plan->states.items, plan->keys.items,  plan->frame_types.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    word_map_deinit(&plan->type_index);
    word_map_deinit(&plan->shapes);
    word_map_deinit(&plan->resumed_types);
    *plan = (struct probe_plan){0};
}
