#include "runtimes/task_headers.h"

#include "base/error.h"
#include "base/text.h"
#include "debuginfo/rust_names.h"
#include "debuginfo/symbols.h"
#include "runtimes/memory_scan.h"

extern const struct header_runtime tokio_runtime, smol_runtime;
const struct header_runtime *const header_runtimes[] = {&tokio_runtime, &smol_runtime, NULL};

struct finder {
    struct catalog *catalog;
    struct program *program;
    struct PER_JOB finder_job {
        header_list found; ///< with the address of the pointer to the vtable
        bool has_failed;
    } jobs[MAX_JOBS];
};

static void warn_of_missing(struct program *program, const struct header_runtime *runtime,
                            const char *member)
{
    program_warn(program, error_format(ASCOPE_UNSUPPORTED, "use a newer awaitscope",
                                       "the tasks of %s have no member %s, so they are left out",
                                       runtime->poll_function, member));
}

/// Returns the function at the lowest address, or 0. That one is the program's own, as a rule.
static uint64_t list_poll_functions(struct module *module, const struct header_runtime *runtime,
                                    struct word_map *functions)
{
    struct arena *arena = &module->program->arena;
    struct symbol symbol;
    uint64_t lowest = 0;
    size_t count = module_has_symbol_with(module, runtime->mangled_part) ? module->symbol_count : 0;
    for (size_t i = 0; i < count; i++) {
        if (!module_symbol(module, i, &symbol) || !symbol.is_function ||
            !strstr(symbol.name, runtime->mangled_part) || rust_is_closure_symbol(symbol.name) ||
            !text_equals(rust_name_from_symbol(arena, symbol.name), runtime->poll_function))
            continue;
        arena_check(arena, word_map_set(functions, symbol.range.start, true));
        lowest = lowest ? MIN(lowest, symbol.range.start) : symbol.range.start;
    }
    return lowest;
}

/// `pattern` has what all kinds of the runtime share.
static void add_vtables(struct finder *finder, struct range range, const struct word_map *functions,
                        struct task_kind pattern, uint64_t poll_offset)
{
    struct arena *arena = &finder->program->arena;
    uint64_t words[PAGE_BYTES / WORD_SIZE];
    for (uint64_t at = roundup(range.start, WORD_SIZE), size; at < range.end; at += size) {
        size = MIN(PAGE_BYTES - at % PAGE_BYTES, range.end - at);
        size_t count = program_read(finder->program, at, words, size) ? size / WORD_SIZE : 0;
        for (size_t i = 0; i < count; i++) {
            if (!word_map_get(functions, words[i]))
                continue;
            pattern.vtable = at + i * WORD_SIZE - poll_offset;
            pattern.poll = words[i];
            void *kind = arena_copy(arena, &pattern, sizeof pattern);
            arena_check(arena, kind && word_map_set(&finder->catalog->task_kinds, pattern.vtable,
                                                    (uintptr_t)kind));
        }
    }
}

/// Returns whether the module has the runtime, and DWARF for it.
static bool find_kinds(struct finder *finder, struct module *module,
                       const struct header_runtime *runtime)
{
    CLEANUP(word_map_deinit) struct word_map functions = {0};
    uint64_t first = list_poll_functions(module, runtime, &functions);
    const struct function *function = first ? module_function_info(module, first) : NULL;
    struct route state = {function ? runtime->header_type(function) : NULL}, vtable = state;
    if (first && !state.type)
        program_warn(finder->program, rustc_explain_no_types(module));
    if (!state.type)
        return false;
    struct route poll = state;
    const char *missing = !route_find_number(&state, "state")        ? "state"
                          : !route_find_number(&vtable, "vtable")    ? "vtable"
                          : !route_find(&poll, runtime->poll_member) ? runtime->poll_member
                                                                     : NULL;
    if (missing) {
        warn_of_missing(finder->program, runtime, missing);
        return false;
    }
    // Where addresses are fixed, a vtable needs no relocation and lies among the constants.
    VECTOR_EACH (segment, &module->segments)
        if (segment->writable || !module->bias)
            add_vtables(finder, segment->range, &functions,
                        (struct task_kind){runtime, module, .vtable_offset = vtable.offset,
                                           .state_offset = state.offset},
                        poll.offset);
    return true;
}

static void take_pointers(void *context, size_t index, const struct sifted_read *sifted)
{
    struct finder *finder = context;
    struct finder_job *job = &finder->jobs[index];
    const uint64_t *words = sifted->read->buffer;
    for (size_t i = 0; i < sifted->place_count; i++) {
        size_t place = sifted->places[i];
        struct task_kind *kind = word_map_get_pointer(&finder->catalog->task_kinds, words[place]);
        if (kind)
            job->has_failed |=
                !vector_push(&job->found, {sifted->read->address + place * WORD_SIZE, kind});
    }
}

void task_kind_describe(struct catalog *catalog, struct task_kind *kind)
{
    const struct header_runtime *runtime = kind->runtime;
    if (kind->is_described)
        return;
    kind->is_described = true;
    kind->function = module_function_info(kind->module, kind->poll);
    if (!kind->function || !runtime->header_type(kind->function)) {
        program_warn(catalog->program, rustc_explain_no_types(kind->module));
        return;
    }
    // The walk checks, in the bytes that it reads, that the task is still this kind and at rest.
    struct task_layout layout = {
        {.step_count = 2,
         .steps = {{kind->vtable_offset, {WORD_SIZE, .mask = UINT64_MAX, .low = kind->vtable}},
                   {kind->state_offset, {WORD_SIZE, .mask = runtime->busy_bits}}}}};
    const char *missing = runtime->describe(kind, &layout);
    if (missing)
        warn_of_missing(catalog->program, runtime, missing);
    if (missing || !layout.size)
        return;
    kind->read_size =
        MAX(kind->read_size, MAX(kind->vtable_offset, kind->state_offset) + WORD_SIZE);
    if ((kind->root = rustc_holder_type(catalog, &layout.future, layout.size)))
        kind->root->is_ambiguous = layout.is_ambiguous;
}

bool task_headers_find(struct catalog *catalog, const struct ascope_capture_options *options,
                       header_list *headers)
{
    struct program *program = catalog->program;
    struct finder finder = {catalog, program};
    VECTOR_EACH (module, &program->modules)
        for (size_t i = 0; !catalog->knows_task_kinds && (*module)->has_rust && header_runtimes[i];
             i++)
            catalog->has_header_runtime |= find_kinds(&finder, *module, header_runtimes[i]);
    catalog->knows_task_kinds = true;
    if (catalog->task_kinds.count)
        arena_check(&program->arena, memory_scan_run(&(struct memory_scan){
                                         program->target, options, &catalog->task_kinds, 0,
                                         take_pointers, &finder}));
    for (struct finder_job *job = finder.jobs; job < finder.jobs + MAX_JOBS; job++) {
        arena_check(&program->arena,
                    !job->has_failed && vector_reserve(headers, headers->count + job->found.count));
        VECTOR_EACH (found, &job->found) {
            task_kind_describe(catalog, found->kind);
            if (found->kind->root && !program->arena.failed)
                headers->items[headers->count++] =
                    (struct found_header){found->address - found->kind->vtable_offset, found->kind};
        }
        free(job->found.items);
    }
    return catalog->has_header_runtime;
}

const struct header_runtime *task_headers_running_in(const struct function *function,
                                                     uint32_t scope)
{
    for (size_t i = 0; header_runtimes[i]; i++)
        if (text_starts_with(scope_name(function, scope), header_runtimes[i]->running_call) &&
            text_equals(scope_qualified_name(function, scope),
                        header_runtimes[i]->running_function))
            return header_runtimes[i];
    return NULL;
}
