#include "dialects/cpp/statements.h"

#include "base/text.h"
#include "debuginfo/names.h"

enum { MOST_BLOCKS_BACK = 8, MOST_ROWS = 64 };

/// The coroutine's last statement that starts at an address.
static struct position statement_at(const struct coroutine *coroutine, uint64_t address)
{
    struct line_row rows[MOST_ROWS];
    size_t count = function_rows_at(coroutine->debug, address, rows, COUNT_OF(rows));
    for (size_t i = 0; i < count; i++)
        if (rows[i].starts_statement && coroutine_contains(coroutine, rows[i].position))
            return rows[i].position;
    return (struct position){0};
}

/// The block that runs before the one at `depth` on the way to a store, or NULL if several may.
static const struct block *block_before(const struct state_store *store, const struct block *block,
                                        size_t depth)
{
    const struct block *blocks = store->body->flow->blocks.items;
    if (depth + 1 < store->lead_in.count)
        return &blocks[store->lead_in.blocks[depth + 1]];
    return block->predecessors.count == 1 && depth < MOST_BLOCKS_BACK
               ? &blocks[block->predecessors.items[0]]
               : NULL;
}

/// Whether a mark that belongs at the end of a block may have been put at the start of the next.
static bool may_spill_mark(const struct coroutine *coroutine, const struct flow *flow,
                           const struct block *block)
{
    const struct instruction *last = &flow->instructions.items[block->end - 1];
    return last->operation != OP_JUMP && last->operation != OP_RETURN &&
           last->operation != OP_BRANCH &&
           statement_at(coroutine, last->address + last->length).line;
}

/// No later statement can start in a block that suspends, so the last mark is the await's, even
/// if the store has been moved ahead of it.
static void walk_back(struct coroutine *coroutine, struct suspension *suspension,
                      const struct state_store *store)
{
    const struct body *body = store->body;
    const struct flow *flow = body->flow;
    const struct block *block = &flow->blocks.items[store->lead_in.blocks[0]];
    bool is_trusted = true, is_past_ready = false;
    for (size_t depth = 0; block; block = block_before(store, block, depth++)) {
        // Beyond a branch other than await_ready()'s, a mark is that of an `if` or a loop.
        if (depth && block->successors.count > 1 && !is_past_ready)
            is_trusted = false;
        if (depth < store->lead_in.count && may_spill_mark(coroutine, flow, block))
            return;
        for (uint32_t i = block->end; i-- > block->first;) {
            struct clue clue = body_locate(body, CLUE_READY, i);
            if (!is_past_ready && body->passages[i].suspending != SHARED_PASSAGE &&
                clue_calls(&clue, "await_ready")) {
                is_trusted = is_past_ready = true;
                clue.instruction = store->instruction;
                suspension_add_clue(coroutine, suspension, clue);
            }
            if (body->passages[i].suspending != SHARED_PASSAGE &&
                coroutine_contains(coroutine, clue.position))
                suspension->last_line = MAX(suspension->last_line, clue.position.line);
            struct position statement =
                statement_at(coroutine, flow->instructions.items[i].address);
            if (!statement.line)
                continue;
            if (is_trusted && body->passages[i].suspending != SHARED_PASSAGE)
                suspension_add_clue(coroutine, suspension,
                                    (struct clue){CLUE_STATEMENT, body, store->instruction,
                                                  ASCOPE_NONE, statement});
            return;
        }
    }
}

void suspension_add_statement_clues(struct coroutine *coroutine, struct suspension *suspension)
{
    VECTOR_EACH (store, &suspension->stores)
        if (store_has_own_way(store))
            walk_back(coroutine, suspension, store);
}

static bool is_awaitable(const struct type *type)
{
    return type && (type_find_method(type, "await_suspend", NULL) ||
                    type_find_method(type, "operator co_await", NULL));
}

static bool declares_variable(const struct function *function, uint32_t line, bool only_awaitable)
{
    VECTOR_EACH (variable, &function->variables)
        if (variable->declared.line == line &&
            (!only_awaitable || is_awaitable(variable_type(function, variable))))
            return true;
    return false;
}

/// Whether the instruction is of the destructor of an awaiter that no variable can be.
static bool destroys_temporary_awaiter(const struct clue *clue)
{
    const struct function *function = clue->body->debug;
    bool is_destructor =
        clue->call != ASCOPE_NONE && text_starts_with(scope_name(function, clue->call), "~");
    const struct type *class = is_destructor ? scope_class(function, clue->call) : NULL;
    VECTOR_EACH (variable, &function->variables)
        if (variable_type(function, variable) == class)
            return false;
    return is_awaitable(class);
}

/// Whether the instruction is of a call that makes an awaiter, and no variable keeps that for
/// later.
static bool makes_awaiter(const struct clue *clue)
{
    const struct function *function = clue->body->debug;
    const struct flow *flow = clue->body->flow;
    uint64_t address = 0;
    if (clue->call == ASCOPE_NONE && flow_is_call(flow, clue->instruction))
        flow_callee(flow, clue->instruction, &address);
    const struct function *maker = address ? module_function_info(flow->module, address) : function;
    uint32_t scope = address ? 0 : clue->call;
    if (!maker || scope == ASCOPE_NONE)
        return false;
    const struct type *class = scope_class(maker, scope);
    const char *name = scope_name(maker, scope);
    bool is_constructor = class && name && name_matches(class->name, name);
    if (!is_awaitable(is_constructor ? class : scope_result(maker, scope)))
        return false;
    return !declares_variable(function, clue->position.line, true);
}

/// A jump to code that has been merged has the line of any one of the awaits that share it.
static bool has_own_line(const struct coroutine *coroutine, const struct clue *clue)
{
    return clue->body->flow->instructions.items[clue->instruction].operation != OP_JUMP &&
           coroutine_contains(coroutine, clue->position);
}

/// The last instruction before a shared store that has a line. Its line is 0 if there is none.
static struct clue last_before(const struct coroutine *coroutine, const struct state_store *store)
{
    const struct block *block = &store->body->flow->blocks.items[store->lead_in.blocks[0]];
    for (size_t depth = 0; block && !(depth && block->successors.count > 1);
         block = block_before(store, block, depth++)) {
        for (uint32_t i = depth ? block->end : store->instruction; i-- > block->first;) {
            struct clue clue = body_locate(store->body, CLUE_NEIGHBOUR, i);
            if (store->body->passages[i].suspending != SHARED_PASSAGE &&
                has_own_line(coroutine, &clue))
                return clue;
        }
    }
    return (struct clue){0};
}

static struct clue first_after(const struct coroutine *coroutine,
                               const struct suspension *suspension)
{
    const struct body *body = &coroutine->resume;
    uint32_t start = suspension->resume_start;
    uint32_t end = start == NO_INSTRUCTION ? 0 : flow_block_of(body->flow, start)->end;
    for (uint32_t i = start; i < end && body->passages[i].resuming != SHARED_PASSAGE; i++) {
        struct clue clue = body_locate(body, CLUE_NEIGHBOUR, i);
        if (has_own_line(coroutine, &clue))
            return clue;
    }
    return (struct clue){0};
}

bool body_branches_at(const struct body *body, uint32_t line)
{
    VECTOR_EACH (block, &body->flow->blocks) {
        uint32_t last = block->end - 1;
        if (body->flow->instructions.items[last].operation != OP_BRANCH &&
            block->successors.count < 2)
            continue;
        struct clue clue = body_locate(body, CLUE_NEIGHBOUR, last);
        if (clue.call == ASCOPE_NONE && clue.position.line == line)
            return true;
    }
    return false;
}

/// The head of a loop too comes both before and after its body.
static bool is_bracketed(const struct coroutine *coroutine, const struct clue *before,
                         const struct clue *after)
{
    uint32_t line = before->position.line;
    return line == after->position.line && before->position.column && after->position.column &&
           !coroutine->resume.passages[after->instruction].suspending &&
           !body_branches_at(&coroutine->resume, line) &&
           !declares_variable(coroutine->debug, line, false);
}

void suspension_add_neighbour_clues(struct coroutine *coroutine, struct suspension *suspension)
{
    struct clue after = first_after(coroutine, suspension);
    struct clue agreed = {0};
    bool do_all_agree = true;
    VECTOR_EACH (store, &suspension->stores) {
        // Where the number is shared too, several awaits have become one state.
        if (store->body->passages[store->instruction].suspending != SHARED_PASSAGE ||
            !store_has_own_way(store) || !store->body->debug)
            return;
        struct clue before = last_before(coroutine, store);
        do_all_agree &= before.position.line &&
                        (!agreed.body || agreed.position.line == before.position.line) &&
                        (makes_awaiter(&before) || is_bracketed(coroutine, &before, &after));
        agreed = before;
    }
    if (do_all_agree && agreed.body)
        suspension_add_clue(coroutine, suspension, agreed);
    if (suspension->stores.count && after.position.line && destroys_temporary_awaiter(&after))
        suspension_add_clue(coroutine, suspension, after);
}

/// The branch that sends the way to a store apart from all others, or NO_INSTRUCTION.
static uint32_t deciding_branch(const struct state_store *store)
{
    const struct flow *flow = store->body->flow;
    const struct block *head = &flow->blocks.items[store->lead_in.blocks[store->lead_in.count - 1]];
    if (store->lead_in.count == 1 || head->successors.count == 1)
        head =
            head->predecessors.count == 1 ? &flow->blocks.items[head->predecessors.items[0]] : NULL;
    return head && flow->instructions.items[head->end - 1].operation == OP_BRANCH ? head->end - 1
                                                                                  : NO_INSTRUCTION;
}

static bool decides_other_state(const struct coroutine *coroutine,
                                const struct suspension *suspension, const struct body *body,
                                uint32_t branch)
{
    VECTOR_EACH (other, &coroutine->suspensions)
        VECTOR_EACH (store, &(*other)->stores)
            if (*other != suspension && store->body == body && deciding_branch(store) == branch &&
                !suspension_marks_end(*other))
                return true;
    return false;
}

void suspension_add_ready_clues(struct coroutine *coroutine, struct suspension *suspension)
{
    enum { LONGEST_TEST = 4 }; // instructions
    VECTOR_EACH (store, &suspension->stores) {
        const struct body *body = store->body;
        uint32_t branch =
            body->debug && store_has_own_way(store) ? deciding_branch(store) : NO_INSTRUCTION;
        if (branch == NO_INSTRUCTION)
            continue;
        uint32_t line = body_locate(body, CLUE_READY, branch).position.line;
        uint32_t first = flow_block_of(body->flow, branch)->first;
        for (uint32_t i = branch + 1; line && i-- > first && branch - i <= LONGEST_TEST;) {
            struct clue clue = body_locate(body, CLUE_READY, i);
            if (clue.position.line == line && clue_calls(&clue, "await_ready") &&
                !decides_other_state(coroutine, suspension, body, branch)) {
                suspension_add_clue(coroutine, suspension, clue);
                break;
            }
        }
    }
}

static bool is_merged_yield_value(const struct body *body, uint32_t index)
{
    struct clue clue = body_locate(body, CLUE_NEIGHBOUR, index);
    struct position call =
        clue.call == ASCOPE_NONE ? clue.position : scope_call(body->debug, clue.call);
    return !call.line && clue_calls(&clue, "yield_value");
}

static bool follows_merged_yield_value(const struct coroutine *coroutine,
                                       const struct state_store *store)
{
    const struct flow *flow = store->body->flow;
    const struct block *block = &flow->blocks.items[store->lead_in.blocks[0]];
    for (size_t depth = 0; block; block = block_before(store, block, depth++)) {
        for (uint32_t i = depth ? block->end : store->instruction; i-- > block->first;) {
            if (is_merged_yield_value(store->body, i))
                return true;
            if (flow_is_call(flow, i) || flow_stores_to(flow, i, coroutine->type.state_offset))
                return false;
        }
    }
    return false;
}

bool suspension_is_merged_yield(const struct coroutine *coroutine,
                                const struct suspension *suspension)
{
    VECTOR_EACH (store, &suspension->stores)
        if (store->body->debug && follows_merged_yield_value(coroutine, store))
            return true;
    return false;
}
