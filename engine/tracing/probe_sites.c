#include "tracing/probe_plan.h"

#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/rust_names.h"
#include "debuginfo/symbols.h"
#include "runtimes/task_headers.h"
#include "snapshot/recorded/recorded.h"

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
    VECTOR_EACH (registry, &plan->walker->recorded->tables.registries) {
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
        uint64_t callee = 0;
        if (!block->is_reached || (last->operation != OP_RETURN &&
                                   (last->operation != OP_JUMP || block->successors.count)))
            continue;
        if (last->operation == OP_JUMP)
            flow_callee(flow, block->end - 1, &callee);
        bool is_other_kind = callee && !word_map_get(&sites->plan->types_by_key, callee);
        add_site(sites, last->address,
                 is_other_kind ? ASCOPE_PROBE_TAIL_CALL : ASCOPE_PROBE_RETURN);
    }
    flow_destroy(flow);
}

/// Whether a poll function is of the blocking pool, whose tasks are meant to hold their threads.
static bool may_block(const struct task_kind *kind)
{
    const struct function *function = module_function_info(kind->module, kind->poll);
    return function && text_contains(scope_name(function, 0), kind->runtime->blocking_part);
}

static void add_wakes_and_ends(struct site_list *sites, const struct header_runtime *runtime)
{
    struct symbol symbol;
    for (size_t i = 0; i < sites->module->symbol_count; i++) {
        if (!module_symbol(sites->module, i, &symbol) || !symbol.is_function ||
            !text_contains(symbol.name, runtime->mangled_module) ||
            text_contains(symbol.name, ".cold") || rust_is_closure_symbol(symbol.name))
            continue;
        const char *name = rust_name_from_symbol(&sites->module->program->arena, symbol.name);
        if (text_equals(name, runtime->wake_functions[0]) ||
            text_equals(name, runtime->wake_functions[1])) {
            add_site(sites, symbol.range.start, ASCOPE_PROBE_SCHEDULE);
            sites->plan->has_wakes = true;
        } else if (text_equals(name, runtime->end_function)) {
            add_site(sites, symbol.range.start, ASCOPE_PROBE_SHUT_DOWN);
        }
    }
}

static void add_polls(struct site_list *sites)
{
    const struct word_map *kinds = &sites->plan->walker->catalog.task_kinds;
    CLEANUP(word_map_deinit) struct word_map runtimes = {0};
    for (size_t i = 0; i < kinds->capacity; i++) {
        const struct task_kind *kind = (void *)(uintptr_t)kinds->entries[i].value;
        const struct symbol *poll = kind && kind->module == sites->module
                                        ? module_function_at(kind->module, kind->poll)
                                        : NULL;
        if (!poll || may_block(kind))
            continue;
        add_function(sites, follow_forwarding(kind->module, poll->range),
                     kind->vtable_offset << ASCOPE_PROBE_ROLE_BITS | ASCOPE_PROBE_POLL);
        if (!word_map_get(&runtimes, (uintptr_t)kind->runtime) &&
            probe_plan_check(sites->plan, word_map_set(&runtimes, (uintptr_t)kind->runtime, true)))
            add_wakes_and_ends(sites, kind->runtime);
    }
}

static void add_resumes(struct site_list *sites)
{
    const struct word_map *signatures = &sites->plan->walker->catalog.signatures;
    for (size_t i = 0; i < signatures->capacity; i++)
        for (const struct signature *signature = (void *)(uintptr_t)signatures->entries[i].value;
             signature; signature = signature->next) {
            if (signature->type->module != sites->module)
                continue;
            if (!word_map_get(&sites->taken, signature->type->resume.start))
                add_function(sites, signature->type->resume, ASCOPE_PROBE_RESUME);
            // GCC destroys a frame by resuming it.
            if (sites->plan->plan.aggregates && !signature->type->marks_its_end)
                add_site(sites, signature->destroy, ASCOPE_PROBE_DESTROY);
        }
}

void probe_plan_add_functions(struct probe_plan *plan, bool has_resumes)
{
    VECTOR_EACH (module, &plan->walker->program.modules) {
        struct site_list sites = {plan, *module};
        add_polls(&sites);
        if (has_resumes)
            add_resumes(&sites);
        add_file(&sites);
    }
}

void probe_plan_publish(struct probe_plan *plan)
{
    plan->plan.files = plan->files.items;
    plan->plan.file_count = plan->files.count;
    plan->plan.tables = (struct ascope_layout_tables){
        plan->types.items,  plan->types.count,  plan->rules.items, plan->rules.count,
        plan->states.items, plan->states.count, plan->keys.items,  plan->keys.count};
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
    word_map_deinit(&plan->types_by_key);
    word_map_deinit(&plan->compiled);
    word_map_deinit(&plan->supplied);
    *plan = (struct probe_plan){0};
}
