#include "snapshot/cpp/rehearsal.h"

#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/names.h"
#include "debuginfo/symbols.h"
#include "snapshot/cpp/callees.h"

enum {
    LONGEST_RUN = 200000, // instructions: a lock may go through its whole queue
    LARGEST_STEP = 1 << 16,
    LARGEST_COPY = 1 << 20,
    DEEPEST_INLINING = 64,
};

/// The destructor that some code belongs to, as far as its own function shows.
struct place {
    uint64_t key;                    ///< 0 for none
    const struct guard_class *guard; ///< NULL for a destructor that is to be ignored
    const struct type *class;        ///< that the whole function is a member of, or NULL
    bool is_whole_function;
    bool has_line;
};

/// The outermost, but for the standard library's wrappers, which only pass destruction on.
static void find_destructor(struct rehearsal *rehearsal, const struct function *function,
                            uint64_t address, struct place *place)
{
    uint32_t scopes[DEEPEST_INLINING];
    size_t count = 0;
    for (uint32_t scope = function_scope_at(function, address);
         scope != ASCOPE_NONE && count < COUNT_OF(scopes);
         scope = function->scopes.items[scope].parent)
        if (function->scopes.items[scope].kind != SCOPE_BLOCK)
            scopes[count++] = scope;
    while (count--) {
        const struct type *class = text_starts_with(scope_name(function, scopes[count]), "~")
                                       ? scope_class(function, scopes[count])
                                       : NULL;
        const struct guard_class *guard = class ? guard_class_of(&rehearsal->guards, class) : NULL;
        if (!guard || (!guard->pointee_count && !guard->has_handle))
            continue;
        if (name_is_within(type_qualified_name(class), "std") &&
            !memmem(class->name, strcspn(class->name, "<"), "lock", strlen("lock")))
            continue;
        place->key = (uintptr_t)&function->scopes.items[scopes[count]];
        place->guard = guard->has_handle ? NULL : guard;
        place->is_whole_function = !scopes[count];
        return;
    }
}

static const struct place *place_at(struct rehearsal *rehearsal, uint64_t address)
{
    struct program *program = rehearsal->guards.program;
    struct place *place = word_map_get_pointer(&rehearsal->places, address);
    if (place || !(place = arena_allocate(rehearsal->guards.arena, sizeof *place)))
        return place;
    struct module *module = program_module_at(program, address);
    const struct function *function =
        module && !module->is_system ? module_function_info(module, address) : NULL;
    if (function) {
        find_destructor(rehearsal, function, address, place);
        place->class = scope_class(function, 0);
        place->has_line = function_position(function, 0, address, NULL).line;
    }
    arena_check(&program->arena, word_map_set(&rehearsal->places, address, (uintptr_t)place));
    return place;
}

static void enter_release(struct rehearsal *rehearsal, const struct guard_class *guard,
                          uint64_t key)
{
    struct release *release = rehearsal->releases, *end = release + rehearsal->release_count;
    size_t earlier = 0;
    for (; release < end && release->key != key; release++)
        earlier += release->guard == guard;
    if (release == end && guard && rehearsal->release_count < MOST_RELEASES)
        rehearsal->releases[rehearsal->release_count++] = (struct release){key, guard, earlier};
    rehearsal->current = release < rehearsal->releases + rehearsal->release_count ? release : NULL;
}

static bool is_in_frame(const struct rehearsal *rehearsal, uint64_t address)
{
    return address - rehearsal->frame->address < rehearsal->frame->state->type->extent;
}

static const struct found_frame *leaf_around(const struct rehearsal *rehearsal, uint64_t pointer)
{
    const struct found_frame *frame =
        pointer >= PAGE_BYTES ? builder_frame_around(rehearsal->builder, pointer) : NULL;
    return frame && frame_is_waiting_leaf(rehearsal->builder, frame) ? frame : NULL;
}

/// A lock reads its own queue before it touches the scheduler's, which has other frames in it.
static void note_wake(struct rehearsal *rehearsal, uint64_t pointer)
{
    struct release *release = rehearsal->current;
    const struct found_frame *leaf = release ? leaf_around(rehearsal, pointer) : NULL;
    // A pointer to the next awaiter only moves a queue on.
    if (leaf && leaf->address == pointer)
        release->wakes_several |= release->woken && release->woken != leaf;
    for (size_t i = 0; leaf && i < release->seen_count; i++) {
        if (release->seen[i] == leaf && (!release->woken || i < release->woken_rank)) {
            release->woken = leaf;
            release->woken_rank = i;
        }
    }
}

static void note_access(const struct rehearsal *rehearsal, struct accesses *accesses,
                        uint64_t address)
{
    if (accesses->count < COUNT_OF(accesses->items) && !is_in_frame(rehearsal, address) &&
        !sandbox_is_private(address))
        accesses->items[accesses->count++] = address;
}

static void note_read(struct rehearsal *rehearsal, uint64_t address, size_t size, uint64_t value)
{
    struct release *release = rehearsal->current;
    bool is_own = is_in_frame(rehearsal, address);
    if (is_own && size == WORD_SIZE && rehearsal->pointer_count < COUNT_OF(rehearsal->pointers))
        rehearsal->pointers[rehearsal->pointer_count++] = value;
    if (release)
        note_access(rehearsal, &release->reads, address);
    const struct found_frame *leaf =
        release && size == WORD_SIZE && release->seen_count < MOST_NOTED
            ? leaf_around(rehearsal, value)
            : NULL;
    // A guard may point at a lock that lies in some frame, which is not waiting for it.
    if (leaf && (!is_own || value == leaf->address))
        release->seen[release->seen_count++] = leaf;
}

static void note_count(struct rehearsal *rehearsal, uint64_t address, size_t size, uint64_t before,
                       uint64_t after)
{
    struct release *release = rehearsal->current;
    int64_t change = sign_extend(after - before, 8 * size);
    if (size == 1 || change < -LARGEST_STEP || change > LARGEST_STEP ||
        target_mapping_at(rehearsal->builder->walker->target, before))
        return;
    size_t i = 0;
    while (i < release->counter_count && release->counters[i].address != address)
        i++;
    if (i < MOST_NOTED) {
        release->counters[i] = (struct counter){address, release->counters[i].change + change};
        release->counter_count = MAX(release->counter_count, i + 1);
    }
}

static void observe(struct emulator *emulator, uint64_t address, size_t size, uint64_t before,
                    uint64_t after, bool is_store)
{
    struct rehearsal *rehearsal = (struct rehearsal *)emulator;
    struct release *release = rehearsal->current;
    bool is_on_stack = SANDBOX_STACK_END - address <= LARGEST_COPY;
    emulator->memory.keeps_changes = release && release->key == rehearsal->kept_key &&
                                     !is_on_stack && !is_in_frame(rehearsal, address);
    if (is_on_stack)
        return;
    if (!is_store) {
        note_read(rehearsal, address, size, before);
    } else if (release) {
        if (size == WORD_SIZE && !is_in_frame(rehearsal, address))
            note_wake(rehearsal, after);
        note_access(rehearsal, &release->writes, address);
        if (sandbox_is_private(address))
            return;
        note_count(rehearsal, address, size, before, after);
        release->changes_state |=
            before != after && before < PAGE_BYTES && !is_in_frame(rehearsal, address);
    }
}

// What stands in for a function that is not run. Each returns whether the run can go on.

static bool do_nothing(struct rehearsal *rehearsal)
{
    emulator_set_result(&rehearsal->emulator, 0);
    return true;
}

static bool give_up(struct rehearsal *rehearsal)
{
    (void)rehearsal;
    return false;
}

static bool allocate(struct rehearsal *rehearsal)
{
    uint64_t size = rehearsal->emulator.registers[FIRST_ARGUMENT];
    emulator_set_result(&rehearsal->emulator, SANDBOX_HEAP + rehearsal->allocated % (1 << 30));
    rehearsal->allocated += roundup(size, 2UL * WORD_SIZE);
    return size <= 16UL * LARGEST_COPY;
}

static bool copy(struct rehearsal *rehearsal)
{
    struct emulator *emulator = &rehearsal->emulator;
    uint64_t to = emulator->registers[FIRST_ARGUMENT], from = emulator->registers[SECOND_ARGUMENT],
             word;
    uint64_t size = emulator->registers[THIRD_ARGUMENT], unit = size % WORD_SIZE ? 1 : WORD_SIZE;
    emulator_set_result(emulator, to);
    emulator->memory.keeps_changes = rehearsal->current &&
                                     rehearsal->current->key == rehearsal->kept_key &&
                                     !is_in_frame(rehearsal, to);
    for (uint64_t done = 0; done < size; done += unit, rehearsal->steps++) {
        uint64_t at = to < from ? done : size - unit - done;
        if (size > LARGEST_COPY || !sandbox_load(&emulator->memory, from + at, unit, &word) ||
            !sandbox_store(&emulator->memory, to + at, unit, word))
            return false;
    }
    return true;
}

static bool count_thread_lock(struct rehearsal *rehearsal, int change)
{
    uint64_t address = rehearsal->emulator.registers[FIRST_ARGUMENT];
    size_t i = 0;
    while (i < rehearsal->thread_lock_count && rehearsal->thread_locks[i].address != address)
        i++;
    if (i == rehearsal->thread_lock_count && i < MOST_NOTED)
        rehearsal->thread_locks[rehearsal->thread_lock_count++] =
            (struct thread_lock){address, rehearsal->current};
    if (i < MOST_NOTED)
        rehearsal->thread_locks[i].balance += change;
    if (rehearsal->current)
        note_access(rehearsal, &rehearsal->current->reads, address);
    return do_nothing(rehearsal);
}

static bool lock(struct rehearsal *rehearsal)
{
    return count_thread_lock(rehearsal, 1);
}

static bool unlock(struct rehearsal *rehearsal)
{
    return count_thread_lock(rehearsal, -1);
}

static bool (*const stand_ins[])(struct rehearsal *rehearsal) = {
    [CALLEE_IGNORED] = do_nothing, [CALLEE_FAILS] = give_up, [CALLEE_ALLOCATES] = allocate,
    [CALLEE_COPIES] = copy,        [CALLEE_LOCKS] = lock,    [CALLEE_UNLOCKS] = unlock,
};

/// Whether a call is of another frame's resume or destroy function, or resumes this one.
static bool calls_coroutine(struct rehearsal *rehearsal)
{
    struct emulator *emulator = &rehearsal->emulator;
    uint64_t argument = emulator->registers[FIRST_ARGUMENT], destroy;
    const struct found_frame *frame = builder_frame_around(rehearsal->builder, argument);
    if (!frame || frame->address != argument)
        return false;
    // GCC's destroy function goes on in the resume function.
    if (frame == rehearsal->frame && !rehearsal->current)
        return false;
    if (emulator->next != frame->state->type->resume.start)
        return sandbox_load(&emulator->memory, argument + WORD_SIZE, WORD_SIZE, &destroy) &&
               emulator->next == destroy;
    if (rehearsal->current && rehearsal->current->woken_rank == MOST_NOTED)
        rehearsal->current->wakes_several = true;
    if (rehearsal->current && frame_is_waiting_leaf(rehearsal->builder, frame) &&
        (!rehearsal->current->woken || rehearsal->current->woken_rank < MOST_NOTED)) {
        rehearsal->current->woken = frame;
        rehearsal->current->woken_rank = MOST_NOTED;
    }
    return true;
}

static bool follow_transfer(struct rehearsal *rehearsal)
{
    struct emulator *emulator = &rehearsal->emulator;
    struct program *program = rehearsal->guards.program;
    struct callee *callee = word_map_get_pointer(&rehearsal->callees, emulator->next);
    if (!callee && (callee = arena_allocate(rehearsal->guards.arena, sizeof *callee))) {
        *callee = callee_at(program, emulator->next);
        arena_check(&program->arena,
                    word_map_set(&rehearsal->callees, emulator->next, (uintptr_t)callee));
    }
    if (!callee || (callee->kind != CALLEE_RUN && !stand_ins[callee->kind](rehearsal)))
        return false;
    if (callee->kind != CALLEE_RUN || calls_coroutine(rehearsal))
        emulator_return(emulator);
    else
        emulator->next = callee->code;
    return true;
}

/// Code that several states share has no line and no scope, so what it calls has to tell whose
/// release this is: a destructor, or a member of what one of the coroutine's guards points at.
static bool name_by_callee(struct rehearsal *rehearsal, uint64_t call_site)
{
    uint64_t address = rehearsal->emulator.next;
    const struct place *place = place_at(rehearsal, address);
    if (place && place->is_whole_function)
        return false;
    const struct guard_class *guard =
        place && place->class && !rehearsal->current
            ? coroutine_guard_for(&rehearsal->guards, rehearsal->frame->state->type, place->class)
            : NULL;
    if (guard)
        enter_release(rehearsal, guard, call_site);
    return rehearsal->current;
}

static bool run_to_end(struct rehearsal *rehearsal)
{
    struct emulator *emulator = &rehearsal->emulator;
    uint64_t call_site = 0;
    // While a destructor's call is under way: the stack pointer that its return leaves.
    uint64_t pinned_until = 0;
    for (uint64_t end = rehearsal->steps + LONGEST_RUN; rehearsal->steps++ < end;) {
        uint64_t address = emulator->next;
        if (emulator_stack(emulator) == SANDBOX_STACK_END)
            return true;
        pinned_until = emulator_stack(emulator) < pinned_until ? pinned_until : 0;
        const struct place *place = pinned_until ? NULL : place_at(rehearsal, address);
        // Code that the compiler has merged has no line, and is taken to go on with what came last.
        if (place && (place->key || place->has_line)) {
            enter_release(rehearsal, place->guard,
                          place->is_whole_function ? place->key ^ call_site << 16 : place->key);
            pinned_until = place->is_whole_function ? emulator_stack(emulator) + WORD_SIZE : 0;
        }
        enum emulated result = emulator_step(emulator);
        if (result == EMULATED_NOTHING)
            return false;
        if (result != EMULATED_CALL && result != EMULATED_JUMP)
            continue;
        call_site = result == EMULATED_CALL ? address : call_site;
        bool is_tail_call =
            result == EMULATED_JUMP && emulator_stack(emulator) == SANDBOX_STACK_END - WORD_SIZE;
        if (place && !pinned_until && (result == EMULATED_CALL || is_tail_call) &&
            (place->has_line ? place->key : name_by_callee(rehearsal, address)))
            pinned_until = emulator_stack(emulator) + WORD_SIZE;
        if (!follow_transfer(rehearsal))
            return false;
    }
    return false;
}

const struct release *rehearsal_run(struct rehearsal *rehearsal, const struct found_frame *frame,
                                    uint64_t kept)
{
    struct emulator *emulator = &rehearsal->emulator;
    size_t first_change = emulator->memory.changes.count;
    rehearsal->frame = frame;
    rehearsal->kept_key = kept;
    rehearsal->current = NULL;
    rehearsal->release_count = rehearsal->pointer_count = rehearsal->thread_lock_count = 0;
    emulator_begin_call(emulator, frame->address);

    // A running target may have moved on since the frame was linked.
    const struct frame_type *type = frame->state->type;
    uint64_t resume, number;
    rehearsal->is_complete =
        sandbox_load(&emulator->memory, frame->address, WORD_SIZE, &resume) &&
        sandbox_load(&emulator->memory, frame->address + WORD_SIZE, WORD_SIZE, &emulator->next) &&
        sandbox_load(&emulator->memory, frame->address + type->state_offset, type->state_size,
                     &number) &&
        resume == type->resume.start && number == frame->state->number && run_to_end(rehearsal);
    sandbox_undo(&emulator->memory, first_change);
    for (size_t i = 0; i < rehearsal->release_count; i++)
        if (rehearsal->releases[i].key == kept)
            return &rehearsal->releases[i];
    return NULL;
}

const struct counter *release_counter(const struct release *release)
{
    for (size_t i = 0; i < release->counter_count; i++)
        if (release->counters[i].change)
            return &release->counters[i];
    return NULL;
}

void rehearsal_init(struct rehearsal *rehearsal, struct builder *builder)
{
    struct program *program = &builder->walker->program;
    *rehearsal = (struct rehearsal){
        {.memory = {program}, .observe = observe}, builder, {program, builder->arena}};
}

void rehearsal_deinit(struct rehearsal *rehearsal)
{
    emulator_deinit(&rehearsal->emulator);
    word_map_deinit(&rehearsal->guards.answers);
    word_map_deinit(&rehearsal->places);
    word_map_deinit(&rehearsal->sites);
    word_map_deinit(&rehearsal->callees);
}
