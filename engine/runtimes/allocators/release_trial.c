#include "runtimes/allocators/release_trial.h"

#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/symbols.h"

enum {
    LONGEST_RUN = 20000, // instructions, with the destructors of the frame's locals
    LONGEST_LEAD = 64,
    LONGEST_TAIL = 64 << 10, // the size of an optimized frame may not be known
    LARGEST_POOL_OBJECT = 16 << 10,
    DEEPEST_STACK = 1 << 20,
    LARGEST_ALLOCATION = 1 << 28,
    CHUNK_COUNT_BITS = 19,
};

static uint64_t peek(struct release_trials *trials, uint64_t address)
{
    uint64_t word;
    return sandbox_load(&trials->emulator.memory, address, WORD_SIZE, &word) ? word : 0;
}

static bool is_block(const struct release_trials *trials, uint64_t address)
{
    return trials->frame->address - address <= LONGEST_LEAD && address % WORD_SIZE == 0;
}

/// Looks among the words that were read near the frame for one that points into a range.
static bool find_selector(struct release_trials *trials, struct range range)
{
    for (size_t i = 0; i < MIN(trials->near_load_count, MOST_NEAR_LOADS); i++) {
        const struct near_load *load =
            &trials->near_loads[(trials->near_load_count - 1 - i) % MOST_NEAR_LOADS];
        if (!trials->outcome.has_selector && range_contains(range, load->value)) {
            trials->outcome.has_selector = true;
            trials->outcome.selector_offset = load->offset;
        }
    }
    return trials->outcome.has_selector;
}

/// A chunk's record is the address of its bitmap; its count of blocks and its size; and the address
/// of its blocks, which the bitmap follows.
static void notice_chunk(struct release_trials *trials, uint64_t field, uint64_t start)
{
    uint64_t counts = peek(trials, field - WORD_SIZE), bytes = counts >> 32;
    uint64_t count = low_bits(counts, CHUNK_COUNT_BITS), bitmap = howmany(count, 64) * WORD_SIZE;
    struct range blocks = {start, start + bytes - bitmap};
    if (count && bytes > bitmap && (bytes - bitmap) % (count * WORD_SIZE) == 0 &&
        range_contains(blocks, trials->frame->address) &&
        peek(trials, field - 2UL * WORD_SIZE) == blocks.end) {
        trials->outcome.sign = SIGN_CLEARS_BIT;
        trials->outcome.blocks = blocks;
        trials->outcome.block_size = (bytes - bitmap) / count;
    }
}

static void notice_load(struct release_trials *trials, uint64_t address, uint64_t value)
{
    struct program *program = trials->catalog->program;
    const struct found_frame *frame = trials->frame;
    uint64_t offset = address - frame->address;
    bool is_near = offset + LONGEST_LEAD < frame->state->type->extent + LONGEST_TAIL;
    if (is_near)
        trials->near_loads[trials->near_load_count++ % MOST_NEAR_LOADS] =
            (struct near_load){(int32_t)offset, value};
    // Tables of functions are all that a pool with no state reads.
    const struct mapping *pointee = target_mapping_at(program->target, value);
    const struct mapping *place = target_mapping_at(program->target, address);
    if (program_module_at(program, value) && !(pointee && pointee->writable))
        trials->code_pointer = value;
    else if (place && place->writable)
        trials->has_consulted |= trials->has_dispatched;
    if (trials->has_dispatched && frame->address - value <= UINT32_MAX)
        notice_chunk(trials, address, value);
}

static void observe(struct emulator *emulator, uint64_t address, size_t size, uint64_t before,
                    uint64_t after, bool is_store)
{
    struct release_trials *trials = (struct release_trials *)emulator;
    uint64_t offset = address - trials->frame->address;
    if (SANDBOX_STACK_END - address <= DEEPEST_STACK || trials->outcome.sign)
        return;
    if (!is_store && size == WORD_SIZE)
        notice_load(trials, address, before);
    else if (!is_store)
        trials->has_consulted |= trials->has_dispatched;
    else if (offset < 2UL * WORD_SIZE && size >= sizeof(uint32_t) && before != after)
        trials->outcome.sign = SIGN_OVERWRITES;
    else if (size == WORD_SIZE && is_block(trials, after) && !trials->end_field)
        trials->listed_at = address;
    else if (size == WORD_SIZE && trials->listed_at && after == trials->listed_at + WORD_SIZE &&
             address != trials->end_field + WORD_SIZE)
        trials->end_field = address;
}

/// Small numbers, where other callees are the addresses of their code.
enum { CALLEE_SKIPPED = 1, CALLEE_FREES, CALLEE_ALLOCATES, CALLEE_STOPS };

static uint64_t resolve(struct program *program, uint64_t address)
{
    static const char *const skipped[] = {"pthread_", "cxa_thread_atexit", "cxa_atexit", NULL};
    static const char *const allocating[] = {"malloc", "Znw", "Zna", NULL};
    static const char *const stopping[] = {"abort", "assert_fail", "cxa_throw", NULL};
    struct module *module = program_module_at(program, address);
    if (!module)
        return CALLEE_STOPS;
    const struct symbol *found = module_function_at(module, address);
    const char *name = found ? found->name : module_stub_target(module, address);
    if (!name || (found && found->range.start != address))
        return address;
    const char *stem = name + strspn(name, "_");
    // A program's own operator delete may be the pool.
    bool is_delete = text_starts_with(stem, "ZdlPv") || text_starts_with(stem, "ZdaPv");
    if (text_equals(stem, "free") || text_equals(stem, "cfree") || text_equals(stem, "libc_free") ||
        (is_delete && found && module->is_system))
        return CALLEE_FREES;
    if (text_matches_any(text_starts_with, stem, skipped))
        return CALLEE_SKIPPED;
    if (text_matches_any(text_starts_with, stem, stopping))
        return CALLEE_STOPS;
    if (text_matches_any(text_starts_with, stem, allocating))
        return CALLEE_ALLOCATES;
    if (found)
        return address;
    // The stub may not have been bound yet. What C functions do has no bearing on a pool.
    struct symbol definition;
    for (int is_system = 0; text_starts_with(name, "_Z") && is_system < 2; is_system++)
        VECTOR_EACH (other, &program->modules)
            if ((*other)->is_system == is_system && module_find_symbol(*other, name, &definition))
                return is_system && is_delete ? CALLEE_FREES : definition.range.start;
    return CALLEE_SKIPPED;
}

/// Notes a call, through a pointer, of what may be the pool.
static void notice_dispatch(struct release_trials *trials)
{
    const uint64_t *registers = trials->emulator.registers;
    uint64_t object = registers[FIRST_ARGUMENT], code = trials->emulator.next;
    bool is_method = !is_block(trials, object);
    uint64_t block = is_method ? registers[SECOND_ARGUMENT] : object;
    if (code != trials->code_pointer || !is_block(trials, block) || trials->has_dispatched)
        return;
    trials->has_dispatched = true;
    trials->outcome.lead = trials->frame->address - block;
    if (!find_selector(trials, (struct range){code, code + 1}) && is_method)
        find_selector(trials, (struct range){object, object + 1});
}

static bool follow_transfer(struct release_trials *trials)
{
    struct emulator *emulator = &trials->emulator;
    struct program *program = trials->catalog->program;
    uint64_t callee = word_map_get(&trials->callees, emulator->next);
    if (!callee &&
        !arena_check(&program->arena, word_map_set(&trials->callees, emulator->next,
                                                   callee = resolve(program, emulator->next))))
        return false;
    uint64_t argument = emulator->registers[FIRST_ARGUMENT];
    if (callee == CALLEE_FREES && is_block(trials, argument)) {
        // A cache that happens to be full frees too.
        bool is_certain = trials->has_dispatched && !trials->has_consulted;
        trials->outcome.sign =
            is_certain && argument == trials->frame->address ? SIGN_FREES : SIGN_NONE;
    }
    // The frames that this one owns have trials of their own.
    bool destroys_other =
        word_map_get(&trials->catalog->signatures, callee) && argument != trials->frame->address;
    if (callee <= CALLEE_STOPS || destroys_other) {
        uint64_t fresh = SANDBOX_HEAP + trials->allocations++ % 8 * LARGEST_ALLOCATION;
        emulator_set_result(emulator, callee == CALLEE_ALLOCATES ? fresh : 0);
        emulator_return(emulator);
    } else {
        notice_dispatch(trials);
        emulator->next = callee;
    }
    return callee != CALLEE_STOPS;
}

/// Whether the run has made a vector longer by the block, perhaps moving it. Ends the run.
static void notice_append(struct release_trials *trials)
{
    uint64_t vector = trials->end_field - WORD_SIZE, block = peek(trials, trials->listed_at);
    uint64_t start = peek(trials, vector), limit = peek(trials, trials->end_field + WORD_SIZE);
    sandbox_reset(&trials->emulator.memory);
    // A thread's own vector has no address here, and is one of several.
    if (start && start <= trials->listed_at && trials->listed_at < limit &&
        peek(trials, trials->end_field) - peek(trials, vector) == trials->listed_at - start &&
        is_block(trials, block) && !sandbox_is_private(vector) &&
        (find_selector(trials, (struct range){vector - LARGEST_POOL_OBJECT, vector + 1}) ||
         program_module_at(trials->catalog->program, vector))) {
        trials->outcome.sign = SIGN_LISTS;
        trials->outcome.vector = vector;
        trials->outcome.lead = trials->frame->address - block;
    }
}

struct release_outcome release_trial(struct release_trials *trials, const struct found_frame *frame)
{
    struct emulator *emulator = &trials->emulator;
    *trials =
        (struct release_trials){*emulator, trials->catalog, trials->callees, trials->steps, frame};
    emulator_begin_call(emulator, frame->address);
    emulator->next = peek(trials, frame->address + WORD_SIZE);
    // A running target may have moved on since the scan.
    const struct signature *signature =
        catalog_match(trials->catalog, peek(trials, frame->address), emulator->next);
    bool goes_on = signature && signature->type == frame->state->type;
    for (uint64_t end = trials->steps++ + LONGEST_RUN;
         goes_on && !trials->outcome.sign && trials->steps++ < end;) {
        enum emulated result = emulator_step(emulator);
        goes_on = result == EMULATED_CALL || result == EMULATED_JUMP ? follow_transfer(trials)
                                                                     : result != EMULATED_NOTHING;
        if (goes_on && !trials->outcome.sign && emulator_stack(emulator) == SANDBOX_STACK_END)
            trials->outcome.sign = SIGN_NONE;
    }
    if (trials->outcome.sign == SIGN_NONE && trials->end_field)
        notice_append(trials);
    sandbox_reset(&emulator->memory);
    return trials->outcome;
}

void release_trials_init(struct release_trials *trials, const struct catalog *catalog)
{
    *trials = (struct release_trials){{.memory = {catalog->program}, .observe = observe}, catalog};
}

void release_trials_deinit(struct release_trials *trials)
{
    emulator_deinit(&trials->emulator);
    word_map_deinit(&trials->callees);
}
