#include "snapshot/native_stacks.h"

#include "base/text.h"
#include "code/flow.h"
#include "debuginfo/symbols.h"

/// What a stack of 8 MB can hold of the smallest frames that keep anything.
enum { DEEPEST_STACK = 1 << 18 };

/// /proc gives a blocked thread's sp but not its frame pointer, which unoptimized code needs for
/// unwinding. The function's own code says how far apart the two are.
static bool recover_frame_pointer(struct program *program, struct native_frame *frame)
{
    struct module *module = program_module_at(program, frame->code);
    const struct symbol *function = module ? module_function_at(module, frame->code) : NULL;
    if (!function)
        return false;
    struct machine machine;
    machine_init(&machine);
    struct flow *flow = flow_create(module, &function->range, 1, &machine, NO_INSTRUCTION);
    uint32_t index = flow ? flow_find(flow, frame->code) : NO_INSTRUCTION;
    if (index != NO_INSTRUCTION)
        flow_state_before(flow, index, &machine);
    flow_destroy(flow);

    struct value top = machine.registers[STACK_POINTER], base = machine.registers[FRAME_POINTER];
    if (top.kind != VALUE_STACK || base.kind != VALUE_STACK ||
        base.number - top.number >= STACK_REALIGNMENT)
        return false;
    registers_set(&frame->registers, FRAME_POINTER,
                  frame->registers.values[STACK_POINTER] + (base.number - top.number));
    return true;
}

void native_stack_unwind(struct native_stack *stack, struct program *program)
{
    const struct thread *thread = stack->thread;
    stack->frames.count = stack->calls.count = 0;
    stack->is_incomplete = true;
    if (!registers_have(&thread->registers, PROGRAM_COUNTER))
        return;
    struct native_frame frame = {thread->registers, thread->registers.values[PROGRAM_COUNTER]};
    while (stack->frames.count < DEEPEST_STACK) {
        struct native_frame caller;
        enum unwind_result result = unwind_step(program, thread, &frame, &caller);
        if (result == UNWIND_NEEDS_FRAME_POINTER && recover_frame_pointer(program, &frame))
            result = unwind_step(program, thread, &frame, &caller);
        // Nor does /proc give the link register, which is all that a leaf has of its caller.
        struct ascope_target *target = program->target;
        if (result == UNWIND_NEEDS_LINK_REGISTER && !stack->frames.count && target->motion &&
            target->motion->complete_registers(target, stack->thread)) {
            frame =
                (struct native_frame){thread->registers, thread->registers.values[PROGRAM_COUNTER]};
            result = unwind_step(program, thread, &frame, &caller);
        }
        if (!arena_check(&program->arena, vector_push(&stack->frames, frame)))
            return;
        stack->is_incomplete = result != UNWIND_FINISHED;
        if (result != UNWIND_STEPPED)
            return;
        frame = caller;
    }
}

void native_stack_list_calls(struct native_stack *stack, struct program *program)
{
    if (stack->calls.count)
        return;
    VECTOR_EACH (frame, &stack->frames) {
        struct call call = {.frame = frame - stack->frames.items,
                            .module = program_module_at(program, frame->code)};
        if (call.module)
            call.symbol = module_function_at(call.module, frame->code);
        // DWARF describes only one of the functions that a linker has folded.
        bool is_folded = module_folded_names(call.module, call.symbol);
        // Unpacking the C library's DWARF would take longer than all the rest of a dump.
        if (call.module && !is_folded && (!call.module->is_system || call.module->has_listed_units))
            call.debug = module_function_info(call.module, frame->code);
        if (call.debug)
            call.scope = scope_owner(call.debug, function_scope_at(call.debug, frame->code));
        while (arena_check(&program->arena, vector_push(&stack->calls, call)) && call.scope)
            call.scope = scope_owner(call.debug, call.debug->scopes.items[call.scope].parent);
    }
}

bool native_call_is_head(const struct native_stack *stack, uint32_t index)
{
    const struct call *head = &stack->calls.items[index], *rest = index ? head - 1 : NULL;
    if (!rest || !head->debug || !rest->debug ||
        !(rest->scope || (rest->symbol && text_contains(rest->symbol->name, ".part."))) ||
        !text_equals(scope_name(head->debug, head->scope), scope_name(rest->debug, rest->scope)))
        return false;
    // The call of the rest is put where the function's name is declared.
    struct position declared = scope_declaration(rest->debug, rest->scope);
    struct position call =
        function_position(head->debug, head->scope, stack->frames.items[head->frame].code, NULL);
    return declared.column && call.line == declared.line && call.column == declared.column;
}

void native_stack_deinit(struct native_stack *stack)
{
    free(stack->frames.items);
    free(stack->calls.items);
}

struct range native_frame_range(const struct native_stack *stack, size_t index)
{
    const struct native_frame *frames = stack->frames.items;
    uint64_t top = frames[index].registers.values[STACK_POINTER];
    return (struct range){top, index + 1 < stack->frames.count
                                   ? frames[index + 1].registers.values[STACK_POINTER]
                                   : top};
}

bool native_stack_read_whereabouts(const struct native_stack *stack, struct ascope_target *target,
                                   uint32_t index, const struct frame_whereabouts *where,
                                   uint64_t *address)
{
    const struct registers *registers = &stack->frames.items[index].registers;
    uint32_t holding = where->registers & registers->known;
    if (holding) {
        *address = registers->values[__builtin_ctz(holding)];
        return true;
    }
    struct range place = native_frame_range(stack, index);
    return where->is_on_stack && place.end > place.start &&
           target_read_stack(target, stack->thread,
                             place.end - architecture_call_depth(target->architecture) +
                                 where->stack_offset,
                             address, sizeof *address);
}

struct range native_stack_range(const struct native_stack *stack,
                                const struct ascope_target *target)
{
    if (!stack->frames.count)
        return (struct range){0};
    uint64_t top = stack->frames.items[0].registers.values[STACK_POINTER];
    const struct mapping *mapping = target_mapping_at(target, top);
    uint64_t end = mapping ? mapping->range.end : top;
    // A stack may be just a part of its mapping.
    uint64_t bottom = vector_last(&stack->frames)->registers.values[STACK_POINTER];
    return (struct range){top, stack->is_incomplete || bottom < top ? end : MIN(end, bottom)};
}
