#include "base/error.h"
#include "debuginfo/symbols.h"
#include "target/process.h"
#include "tracing/tracer.h"

/// Periods that no timer is likely to fall in with.
#define FIRST_PERIOD (5003 * MICROSECOND)
#define SHORTEST_PERIOD (1003 * MICROSECOND)

/// What the interrupt and the copying are taken to cost the target.
#define SAMPLE_COST (10 * MICROSECOND)

/// The rate is judged after so long, or once the budget for so long has been spent.
#define WINDOW (500 * MILLISECOND)

enum { MOST_UNNAMED_STACKS = 1 << 14 };

static const struct resumption *resumption_at(struct tracer *tracer, uint64_t code)
{
    static const struct resumption none;
    struct walker *walker = tracer->recapture.walker;
    const struct resumption *known = word_map_get_pointer(&tracer->cpu.resumptions, code);
    if (known)
        return known;
    struct module *module = program_module_at(&walker->program, code);
    const struct symbol *symbol = module ? module_function_at(module, code) : NULL;
    struct resumption found = {0};
    for (size_t i = 0; symbol && !found.type && i < walker->catalog.types.count; i++) {
        struct frame_type *type = walker->catalog.types.items[i];
        if (type->is_keyed || type->module != module ||
            (!range_contains(type->resume, code) && !frame_type_has_symbol(type, symbol->name)))
            continue;
        catalog_describe(&walker->catalog, type);
        if (type->dialect->locate_frame(type, code, &found.where))
            found.type = type;
    }
    known = found.type ? arena_copy(&walker->program.arena, &found, sizeof found) : &none;
    return tracer_check(tracer,
                        known && word_map_set(&tracer->cpu.resumptions, code, (uintptr_t)known))
               ? known
               : &none;
}

/// The sample's frame that a native one has resumed, or ASCOPE_NONE if there is no telling.
static uint32_t find_resumed(struct tracer *tracer, const struct ascope_cpu_sample *sample,
                             uint32_t native, const struct resumption *resumption)
{
    uint64_t address = 0;
    native_stack_read_whereabouts(&tracer->cpu.unwound, tracer->recapture.target, native,
                                  &resumption->where, &address);
    uint32_t found = ASCOPE_NONE;
    for (uint32_t i = 0; i < sample->frame_count; i++) {
        if (tracer->plan.frame_types.items[sample->frames[i].type] != resumption->type ||
            (address && sample->addresses[i] != address))
            continue;
        if (found != ASCOPE_NONE && sample->addresses[found] != sample->addresses[i])
            return ASCOPE_NONE;
        found = MIN(found, i);
    }
    return found;
}

/// Takes the innermost coroutine that another awaits. One that none does, as a generator or one
/// that is being made, works for the coroutine that has called it.
static uint32_t find_resumption(struct tracer *tracer, const struct ascope_cpu_sample *sample,
                                struct sampled_stack *stack)
{
    const struct native_stack *unwound = &tracer->cpu.unwound;
    uint32_t resumed = ASCOPE_NONE;
    for (uint32_t i = 0; i < unwound->frames.count; i++) {
        const struct resumption *resumption = resumption_at(tracer, unwound->frames.items[i].code);
        if (!resumption->type)
            continue;
        if (stack->resuming != ASCOPE_NONE && resumption->where.has_suspended)
            break;
        stack->resuming = i;
        resumed = find_resumed(tracer, sample, i, resumption);
        if (resumed != ASCOPE_NONE && sample->frames[resumed].parent != ASCOPE_TREE_ROOT)
            break;
    }
    return resumed;
}

static void add_words(struct tracer *tracer, const struct ascope_cpu_sample *sample,
                      struct sampled_stack *stack)
{
    struct cpu_samples *cpu = &tracer->cpu;
    stack->codes = (struct ascope_span){cpu->words.count, cpu->unwound.frames.count};
    VECTOR_EACH (frame, &cpu->unwound.frames)
        cpu->words.items[cpu->words.count++] = frame->code;
    uint32_t at = tracer->plan.plan.has_resumed_types ? find_resumption(tracer, sample, stack)
                                                      : (uint32_t)sample->resumed - 1;
    stack->frames.first = cpu->words.count;
    for (; at < sample->frame_count && stack->frames.count < sample->frame_count;
         at = sample->frames[at].parent) {
        // The state of the one that runs is stale.
        uint32_t state = stack->frames.count++ ? sample->frames[at].state : 0;
        cpu->words.items[cpu->words.count++] = (uint64_t)sample->frames[at].type << 32 | state;
    }
    stack->lacks_callers = at != ASCOPE_TREE_ROOT;
}

static void take_sample(void *context, const struct ascope_cpu_sample *sample)
{
    struct tracer *tracer = context;
    struct cpu_samples *cpu = &tracer->cpu;
    struct thread thread = {.registers = registers_from_kernel(
                                tracer->recapture.target->architecture, sample->registers),
                            .system_call = -1,
                            .stack = (uint8_t *)sample->stack,
                            .stack_size = sample->stack_size};
    cpu->unwound.thread = &thread;
    native_stack_unwind(&cpu->unwound, &tracer->recapture.walker->program);
    struct sampled_stack stack = {sample->period, .resuming = ASCOPE_NONE,
                                  .is_in_kernel = sample->is_in_kernel,
                                  .is_cut = cpu->unwound.is_incomplete};
    size_t first = cpu->words.count;
    if (tracer_check(tracer, vector_reserve(&cpu->words, first + cpu->unwound.frames.count +
                                                             sample->frame_count)))
        add_words(tracer, sample, &stack);
    cpu->unwound.thread = NULL;
    tracer->trace->cpu_samples++;

    uint64_t hash = mix_hash(stack.resuming, stack.is_in_kernel << 1 | stack.lacks_callers);
    for (size_t i = first; i < cpu->words.count; i++)
        hash = mix_hash(hash, cpu->words.items[i]);
    uint64_t known = word_map_get(&cpu->stack_index, hash);
    if (known) {
        cpu->stacks.items[known - 1].weight += stack.weight;
        cpu->words.count = first;
    } else {
        tracer_check(tracer, vector_push(&cpu->stacks, stack) &&
                                 word_map_set(&cpu->stack_index, hash, cpu->stacks.count));
    }
}

static const struct ascope_error *set_period(struct tracer *tracer, uint64_t period)
{
    AUTO_VECTOR thread_ids ids = {0};
    // A process that has ended has no threads to sample.
    ascope_error_destroy(process_list_threads((struct process *)tracer->recapture.target, &ids));
    const struct ascope_error *problem =
        tracer->operations->sample(tracer->probes, ids.items, ids.count, period);
    tracer->cpu.period = problem ? 0 : period;
    return problem;
}

const struct ascope_error *cpu_samples_start(struct tracer *tracer)
{
    tracer->cpu.window_start = clock_now();
    return set_period(tracer, FIRST_PERIOD);
}

static void name_stacks(struct tracer *tracer)
{
    struct cpu_samples *cpu = &tracer->cpu;
    cpu_stacks_name(tracer);
    cpu->stacks.count = cpu->words.count = 0;
    word_map_deinit(&cpu->stack_index);
}

void cpu_samples_tend(struct tracer *tracer, uint64_t now, double share)
{
    struct cpu_samples *cpu = &tracer->cpu;
    uint64_t count = tracer->trace->cpu_samples, start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    tracer->operations->drain_samples(tracer->probes, take_sample, tracer);
    uint64_t in_target = (tracer->trace->cpu_samples - count) * SAMPLE_COST;
    tracer->trace->cost_ns += in_target;
    cpu->window_cost += in_target + clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    if (cpu->stacks.count > MOST_UNNAMED_STACKS)
        name_stacks(tracer);
    if (now < cpu->window_start + WINDOW && (double)cpu->window_cost < 2 * share * WINDOW)
        return;
    double excess =
        (double)cpu->window_cost / (share * (double)MAX(now - cpu->window_start, MILLISECOND));
    uint64_t period = MIN(MAX((uint64_t)((double)cpu->period * excess), SHORTEST_PERIOD), SECOND);
    cpu->window_start = now;
    cpu->window_cost = 0;
    // A change loses what each thread has run since its last sample, so a small one is not made.
    const struct ascope_error *problem =
        period > cpu->period + cpu->period / 4 || period < cpu->period - cpu->period / 3
            ? set_period(tracer, period)
            : NULL;
    if (problem)
        tracer_warn(tracer, problem);
}

void cpu_samples_finish(struct tracer *tracer)
{
    struct cpu_samples *cpu = &tracer->cpu;
    if (cpu->period) {
        tracer->operations->drain_samples(tracer->probes, take_sample, tracer);
        tracer->trace->lost_samples = tracer->operations->count(tracer->probes).lost_samples;
    }
    name_stacks(tracer);
    free(cpu->stacks.items);
    free(cpu->words.items);
    word_map_deinit(&cpu->resumptions);
    native_stack_deinit(&cpu->unwound);
    *cpu = (struct cpu_samples){0};
}
