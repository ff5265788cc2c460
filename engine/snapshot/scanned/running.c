/// Finding the coroutines on the threads' stacks. A running frame's state is that of its last
/// suspension, so it must be told apart, or it would be shown at a line that it has left.
#include "base/text.h"
#include "debuginfo/symbols.h"
#include "snapshot/walker.h"

enum { LARGEST_SEARCH = 64 << 10 }; // bytes of one native frame

struct sighting {
    struct frame_type *type;
    struct found_frame *frame; ///< NULL if it is not known which
    bool has_suspended;
    bool is_ramp; ///< the code is that of the call that created the frame
};

/// Whether a function may have a coroutine's body in it. This saves reading the DWARF of the rest.
static bool may_run_coroutine(struct walker *walker, struct word_map *verdicts, uint64_t code)
{
    enum { NO = 1, YES };
    struct module *module = program_module_at(&walker->program, code);
    uint64_t verdict = word_map_get(verdicts, code);
    for (size_t i = 0; !verdict && i < walker->catalog.types.count; i++) {
        struct frame_type *type = walker->catalog.types.items[i];
        const struct symbol *symbol =
            type->is_described && type->module == module ? module_function_at(module, code) : NULL;
        if (symbol && (frame_type_has_symbol(type, symbol->name) ||
                       frame_type_is_created_by(type, symbol->range) ||
                       type->dialect->locate_frame(type, code, &(struct frame_whereabouts){0})))
            verdict = YES;
    }
    walker_check(walker, word_map_set(verdicts, code, verdict ? verdict : NO));
    return verdict == YES;
}

static struct found_frame *frame_of_type(const struct walker *walker, const struct frame_type *type,
                                         uint64_t address)
{
    struct found_frame *frame = frame_table_find(&walker->table, address, NULL);
    return frame && frame->state->type == type ? frame : NULL;
}

struct candidates {
    struct found_frame *only;
    bool are_several;
};

static void consider(struct candidates *candidates, struct found_frame *frame)
{
    // GCC marks a frame as finished, in state 0, before it calls unhandled_exception().
    if (!frame || frame->is_running || frame->is_gone ||
        (!frame_is_active(frame) && frame->state->number && !frame->state->is_past_last))
        return;
    candidates->are_several |= candidates->only && candidates->only != frame;
    candidates->only = frame;
}

static void consider_range(const struct walker *walker, struct candidates *candidates,
                           const struct frame_type *type, struct range range)
{
    const struct found_frame *end = walker->table.frames.items + walker->table.frames.count;
    struct found_frame *frame = frame_table_floor(&walker->table, range.start, NULL);
    for (frame = frame ? frame : walker->table.frames.items;
         frame < end && frame->address < range.end && !candidates->are_several; frame++)
        if (frame->state->type == type && frame->address >= range.start)
            consider(candidates, frame);
}

/// For inlined code, whose use of registers has not been followed: the one frame of the type that
/// the native frame points at or contains.
static struct found_frame *search_native_frame(struct walker *walker,
                                               const struct native_stack *stack, uint32_t index,
                                               const struct frame_type *type)
{
    const struct registers *registers = &stack->frames.items[index].registers;
    struct range place = native_frame_range(stack, index);
    struct candidates candidates = {0};
    for (unsigned number = 0; number < PROGRAM_COUNTER; number++) {
        const struct found_frame *host =
            registers_have(registers, number)
                ? frame_table_find(&walker->table, registers->values[number], NULL)
                : NULL;
        if (host)
            consider_range(
                walker, &candidates, type,
                (struct range){host->address, host->address + host->state->type->extent});
    }
    consider_range(walker, &candidates, type, place);
    uint64_t word;
    for (uint64_t at = place.start;
         !candidates.only && at < MIN(place.end, place.start + LARGEST_SEARCH); at += WORD_SIZE)
        if (target_read_stack(walker->target, stack->thread, at, &word, sizeof word))
            consider(&candidates, frame_of_type(walker, type, word));
    return candidates.are_several ? NULL : candidates.only;
}

/// GCC knows which registers a small callee leaves alone, and may keep the frame in no other.
static struct found_frame *search_spared_registers(const struct walker *walker,
                                                   const struct native_stack *stack, uint32_t index,
                                                   const struct frame_whereabouts *where,
                                                   const struct frame_type *type)
{
    enum { DEEPEST_CALLEE = 2 };
    const struct registers *innermost = &stack->frames.items->registers;
    struct candidates candidates = {0};
    bool may_be_spared =
        index <= DEEPEST_CALLEE && !(where->registers & walker->target->architecture->callee_saved);
    for (unsigned number = 0; may_be_spared && number < PROGRAM_COUNTER; number++)
        if (where->registers >> number & 1 && registers_have(innermost, number))
            consider(&candidates, frame_of_type(walker, type, innermost->values[number]));
    return candidates.are_several ? NULL : candidates.only;
}

/// Code of a coroutine outside its resume function is creating a frame, or resuming one that the
/// optimizer could see. Any other frame of the type that the stack happens to point at is not that.
static bool may_run_inlined(const struct walker *walker, const struct found_frame *frame,
                            uint64_t code)
{
    const struct found_frame *parent = walker_parent(walker, frame);
    if (parent)
        return frame->is_elided || range_contains(parent->state->type->resume, code);
    // Clang's ramp stores the state last, so until then it is whatever the allocator left there.
    return frame->state->is_past_last || frame->is_elided || frame->state->type->can_yield ||
           (!frame->state->type->is_lazy && !frame->has_child);
}

static bool is_call_of(const struct call *call, const struct frame_type *type)
{
    return call->scope ? frame_type_is_scope(type, call->debug, call->scope)
                       : call->symbol && frame_type_has_symbol(type, call->symbol->name);
}

/// GCC can inline the resume function in the ramp, where it has the ramp's name and no symbol.
static bool is_inlined_actor(const struct call *call, const struct frame_type *type)
{
    return call->scope && !scope_symbol(call->debug, call->scope) && is_call_of(call + 1, type) &&
           text_equals(scope_name(call->debug, call->scope),
                       scope_name(call->debug, call[1].scope));
}

/// GCC puts the calls in an await's operand at the closing brace, where only destructors belong.
/// In an inlined resume function, which await they are of is not worked out.
static bool is_misplaced(const struct native_stack *stack, const struct call *call,
                         const struct frame_type *type)
{
    uint64_t code = stack->frames.items[call->frame].code;
    const struct call *callee = call > stack->calls.items ? call - 1 : NULL;
    return callee && type->end.line > type->declared.line &&
           function_position(call->debug, call->scope, code, NULL).line == type->end.line &&
           !(callee->debug && text_starts_with(scope_name(callee->debug, callee->scope), "~"));
}

/// Clang inlines a lazy child in the await that starts it, and may keep its address nowhere. Its
/// frame is one that is awaited and yet has not recorded a state since it was created.
static struct candidates find_starting(const struct walker *walker, const struct call *call,
                                       const struct frame_type *type,
                                       const struct found_frame *outer)
{
    struct candidates candidates = {0};
    VECTOR_EACH (frame, &walker->table.frames) {
        const struct found_frame *parent = walker_parent(walker, frame);
        if (frame->state->type != type || !parent ||
            (frame->state->kind != ASCOPE_SITE_START && !frame->state->is_past_last) ||
            (outer && !walker_descends_from(walker, parent, outer)))
            continue;
        for (const struct call *host = call; host->scope; host++)
            if (is_call_of(host + 1, parent->state->type))
                consider(&candidates, frame);
    }
    return candidates;
}

/// `outer` is the nearest frame that is known further out in the same native frame, or NULL.
/// `lacks_registers` is set if the frame cannot be told without those that a call preserves.
static struct sighting identify(struct walker *walker, const struct native_stack *stack,
                                struct call *call, const struct found_frame *outer,
                                bool *lacks_registers)
{
    const struct native_frame *native = &stack->frames.items[call->frame];
    VECTOR_EACH (entry, &walker->catalog.types) {
        struct frame_type *type = *entry;
        if (!type->is_described || type->module != call->module)
            continue;
        struct frame_whereabouts where = {0};
        bool is_resumed = !call->scope && type->dialect->locate_frame(type, native->code, &where);
        bool is_actor = is_inlined_actor(call, type);
        if (!is_resumed && !is_actor && !is_call_of(call, type))
            continue;

        call->position = where.position;
        if (is_actor && is_misplaced(stack, call, type))
            call->position = (struct position){type->declared.file};
        struct sighting sighting = {type, NULL, where.has_suspended, !is_resumed && !is_actor};
        uint64_t address;
        if (is_resumed &&
            native_stack_read_whereabouts(stack, walker->target, call->frame, &where, &address)) {
            sighting.frame = frame_of_type(walker, type, address);
            // Once it has suspended, the frame may have moved on, or be another at the same
            // address.
            if (sighting.frame && where.has_suspended && where.state != ASCOPE_NONE &&
                where.state != sighting.frame->state->number)
                sighting.frame = NULL;
            return sighting;
        }
        if (where.has_suspended ||
            (sighting.frame = search_spared_registers(walker, stack, call->frame, &where, type)))
            return sighting;
        struct candidates all = {0};
        if (is_resumed)
            consider_range(walker, &all, type, (struct range){0, UINT64_MAX});
        else if (type->is_lazy && call->scope)
            all = find_starting(walker, call, type, outer);
        bool has_registers =
            registers_have_callee_saved(&native->registers, walker->target->architecture);
        if (all.only && !all.are_several) {
            sighting.frame = all.only;
            return sighting;
        }
        if (has_registers || !where.registers)
            sighting.frame = search_native_frame(walker, stack, call->frame, type);
        if (!is_resumed && !all.only && sighting.frame &&
            !may_run_inlined(walker, sighting.frame, native->code))
            sighting.frame = NULL;
        *lacks_registers |=
            !sighting.frame && !has_registers && (is_resumed || !type->is_lazy || all.only);
        return sighting;
    }
    return (struct sighting){0};
}

void walker_activate(struct walker *walker, struct found_frame *frame, struct activation activation)
{
    frame->is_running = true;
    walker_check(walker, vector_push(&walker->activations, activation) &&
                             word_map_set(&walker->activation_of, walker_index(walker, frame),
                                          walker->activations.count));
}

static void activate(struct walker *walker, struct found_frame *frame, struct activation activation)
{
    walker_activate(walker, frame, activation);
    if (frame->state->kind == ASCOPE_SITE_DONE)
        walker_link_finishing(walker, frame);
    frame->is_doubtful = false;
    frame->marks &= ~(ASCOPE_MARK_UNVERIFIED | ASCOPE_MARK_INCOMPLETE | ASCOPE_MARK_WILD_POINTER);
}

/// A generator belongs to the task that is pulling it, and so does an eager task to the one that
/// has just called it. One that has no link for a caller, or that was merely resumed there, does
/// not.
static bool belongs_to_caller(const struct found_frame *frame, bool is_in_ramp)
{
    const struct frame_state *state = frame->state;
    return !frame->link && (state->type->can_yield || (is_in_ramp && state->slot_count &&
                                                       state->slots[0].roles & SLOT_UPWARD));
}

/// Whether the code of a coroutine whose frame is not listed, and all that it calls, is no part of
/// the task further out: it has suspended, or it was sampled in passing and did not hold still.
static bool starts_other_task(const struct walker *walker, const struct native_stack *stack,
                              const struct sighting *sighting)
{
    bool is_fleeting = walker->target->motion && stack->thread->system_call < 0;
    return sighting->type && (sighting->has_suspended || is_fleeting);
}

/// The innermost coroutine is running. One further out is too, unless it has suspended and only
/// passed control on.
static void splice(struct walker *walker, uint32_t stack_index, const struct sighting *sightings)
{
    const struct native_stack *stack = &walker->stacks.items[stack_index];
    struct found_frame *inner = NULL;
    uint32_t first_call = 0;
    bool may_join = false, has_passed_coroutine = false;
    for (uint32_t call = 0; call < stack->calls.count; call++) {
        const struct sighting *sighting = &sightings[call];
        struct found_frame *frame = sighting->frame;
        // GCC's ramp calls the resume function, and the two are one call to the programmer.
        bool is_own_ramp = inner && call == first_call && sighting->is_ramp &&
                           !sightings[call - 1].is_ramp && sighting->type == inner->state->type &&
                           (!frame || frame == inner);
        // The last few instructions of a suspension are not worth showing, unless they crashed.
        bool is_leaving = sighting->has_suspended &&
                          (has_passed_coroutine ||
                           (!stack->calls.items[call].frame && !walker->target->crash.signal));
        has_passed_coroutine |= sighting->type && !sighting->is_ramp;
        if (is_own_ramp) {
            may_join = belongs_to_caller(inner, true);
        } else if (!frame && !starts_other_task(walker, stack, sighting)) {
            continue;
        } else if (!frame || frame->is_running || is_leaving ||
                   (inner &&
                    (sighting->has_suspended || walker_descends_from(walker, inner, frame)))) {
            if (frame && inner && sighting->has_suspended && !frame->is_running) {
                struct found_frame *root = inner;
                while (root->link)
                    root = walker_parent(walker, root);
                walker_link_starting(walker, root, frame);
            }
            may_join = false;
        } else {
            activate(walker, frame,
                     (struct activation){stack_index, call, first_call,
                                         may_join ? walker_index(walker, inner) : ASCOPE_NONE});
            if (may_join)
                walker_set_parent(walker, inner, frame, LINK_NATIVE);
            inner = frame;
            may_join = belongs_to_caller(inner, sighting->is_ramp);
        }
        first_call = call + 1;
    }
}

static void search_stack(struct walker *walker, uint32_t stack_index, bool may_interrupt)
{
    struct native_stack *stack = &walker->stacks.items[stack_index];
    native_stack_list_calls(stack, &walker->program);
    AUTO_FREE struct sighting *sightings = calloc(stack->calls.count + 1, sizeof *sightings);
    if (!walker_check(walker, sightings))
        return;
    bool lacks_registers = false;
    const struct found_frame *outer = NULL;
    for (size_t i = stack->calls.count; i--;) {
        struct call *call = &stack->calls.items[i];
        outer = call->scope ? outer : NULL;
        sightings[i] = identify(walker, stack, call, outer, &lacks_registers);
        outer = sightings[i].frame ? sightings[i].frame : outer;
    }

    const struct motion_operations *motion = walker->target->motion;
    if (lacks_registers && may_interrupt && motion &&
        motion->complete_registers(walker->target, stack->thread)) {
        native_stack_unwind(stack, &walker->program);
        search_stack(walker, stack_index, false);
        return;
    }
    splice(walker, stack_index, sightings);
}

void walker_find_running(struct walker *walker)
{
    CLEANUP(word_map_deinit) struct word_map verdicts = {0};
    VECTOR_EACH (stack, &walker->stacks) {
        bool is_promising = false;
        for (size_t i = 0; !is_promising && i < stack->frames.count; i++)
            is_promising = may_run_coroutine(walker, &verdicts, stack->frames.items[i].code);
        if (is_promising)
            search_stack(walker, stack - walker->stacks.items, true);
    }
}
