/// Where a step may end in a coroutine.
#include "base/text.h"
#include "debuginfo/units.h"
#include "inspection/kept.h"

#include <awaitscope/stepping.h>

enum {
    FIRST_DISPATCHED = 64, // states whose way through the dispatch is followed; the rest share it
    LONGEST_WAY = 2000,    // instructions
    LONGEST_DELAY = 48,    // bytes from the start of a statement to where it is shown
    MOST_ROWS = 16,        // of the line table, at one address
};

struct lister {
    struct frame_type *type;
    struct arena *arena;
    struct flow *flow;        ///< the resume function's, or NULL
    uint32_t opening;         ///< the line that it starts at
    struct word_map preamble; ///< its instructions that run before an await goes on
    struct word_map copies;   ///< the scopes that have been listed
    VECTOR(struct ascope_statement) statements;
};

/// Code that belongs to no statement is put at the function's name or at one of its braces.
static bool is_body_line(const struct lister *lister, uint32_t line)
{
    const struct frame_type *type = lister->type;
    return line && line != type->declared.line && line != lister->opening && line != type->end.line;
}

static uint32_t opening_line(const struct function *resume, uint64_t entry)
{
    struct line_row rows[MOST_ROWS];
    size_t count = resume ? function_rows_at(resume, entry, rows, MOST_ROWS) : 0;
    return count ? rows[count - 1].position.line : 0;
}

static struct range state_field(const struct frame_type *type)
{
    return (struct range){type->state_offset, type->state_offset + type->state_size};
}

static void mark_preamble(struct lister *lister, uint32_t index)
{
    uint64_t address = lister->flow->instructions.items[index].address;
    arena_check(lister->arena, word_map_set(&lister->preamble, address, true));
}

/// Returns the instruction after the dispatch, and leaves the machine there.
static uint32_t mark_dispatch(struct lister *lister, uint32_t number, struct machine *machine)
{
    struct flow *flow = lister->flow;
    uint32_t end = flow_dispatch(flow, state_field(lister->type), number, machine);
    *machine = flow->initial;
    if (lister->type->state_size)
        machine_seed(machine, (int32_t)lister->type->state_offset, lister->type->state_size,
                     value_number(number));
    for (uint32_t index = flow->entry, steps = 0;
         index != end && index != NO_INSTRUCTION && steps < LONGEST_WAY; steps++) {
        mark_preamble(lister, index);
        struct effect effect = flow_step(flow, machine, index);
        index = flow_next(flow, index, &effect);
    }
    return end;
}

/// Adds the place at which an await goes on: on its own line, but as late as is sure to be reached,
/// since the locals may have to be loaded first.
static void add_arrival(struct lister *lister, const struct function *function,
                        const struct frame_state *state)
{
    struct flow *flow = lister->flow;
    struct machine machine;
    uint32_t way[LONGEST_WAY], count = 0, chosen = 0, line = 0;
    for (uint32_t index = mark_dispatch(lister, state->number, &machine);
         index != NO_INSTRUCTION && count < LONGEST_WAY;) {
        way[count++] = index;
        uint64_t address = flow->instructions.items[index].address;
        uint32_t call, here = function_position(function, 0, address, &call).line;
        bool is_await = here && here == state->position.line;
        bool has_moved_on = !is_await && is_body_line(lister, here);
        if ((is_await && call == ASCOPE_NONE) || ((is_await || has_moved_on) && !line)) {
            chosen = count - 1;
            line = here;
        }
        if (has_moved_on || flow_is_call(flow, index))
            break;
        struct effect effect = flow_step(flow, &machine, index);
        index = flow_next(flow, index, &effect);
    }
    for (uint32_t i = 0; i < chosen; i++)
        mark_preamble(lister, way[i]);
    if (count)
        arena_check(lister->arena,
                    vector_push(&lister->statements, {flow->instructions.items[way[chosen]].address,
                                                      state->position.line}));
}

/// Any write counts, since the analysis may not know where the frame is.
static enum search_step look_for_work(const struct flow *flow, uint32_t index, const void *goal)
{
    (void)goal;
    const struct instruction *instruction = &flow->instructions.items[index];
    bool writes = flow->uses[index].store >= 0 || (instruction->operation == OP_MOVE &&
                                                   instruction->operands[0].kind == OPERAND_MEMORY);
    return writes || flow_is_call(flow, index) ? SEARCH_FOUND : SEARCH_GO_ON;
}

/// Whether code only resumes the frame, or only leaves it.
static bool is_plumbing(const struct lister *lister, uint64_t address)
{
    struct frame_type *type = lister->type;
    struct frame_whereabouts where = {0};
    uint32_t index = lister->flow ? flow_find(lister->flow, address) : NO_INSTRUCTION;
    return word_map_get(&lister->preamble, address) ||
           (!type->is_keyed && type->dialect->locate_frame(type, address, &where) &&
            where.has_suspended) ||
           (type->is_keyed && index != NO_INSTRUCTION &&
            !flow_search(lister->flow, index, look_for_work, NULL));
}

/// The inlined poll of an operation comes after the start of its await. Awaits that are alike share
/// its code, which then has the line of any one of them.
static bool is_in_poll(const struct function *function, uint32_t scope, uint64_t address)
{
    for (uint32_t inner = function_scope_at(function, address);
         inner != ASCOPE_NONE && inner > scope; inner = function->scopes.items[inner].parent)
        if (function->scopes.items[inner].kind != SCOPE_BLOCK &&
            text_ends_with(scope_name(function, inner), "_poll"))
            return true;
    return false;
}

/// A child that is resumed by a plain call comes back in the middle of a line.
static void add_returns(struct lister *lister, const struct function *function, uint32_t line)
{
    VECTOR_EACH (instruction, &lister->flow->instructions) {
        uint64_t next = instruction->address + instruction->length;
        if (instruction->operation == OP_CALL &&
            function_position(function, 0, instruction->address, NULL).line == line &&
            flow_find(lister->flow, next) != NO_INSTRUCTION && !is_plumbing(lister, next))
            arena_check(lister->arena, vector_push(&lister->statements, {next, line}));
    }
}

/// What the line table has at one address, in terms of a scope's own source. Lines may be 0.
struct line_mark {
    uint32_t starting; ///< the last statement that starts here
    uint32_t shown;    ///< what a debugger would say that the scope is at
};

static bool is_own_row(const struct lister *lister, struct position start, struct position row)
{
    return text_equals(row.file, start.file) && row.line >= start.line &&
           (!lister->type->end.line || row.line <= lister->type->end.line);
}

static struct line_mark mark_at(const struct lister *lister, const struct function *function,
                                uint32_t scope, uint64_t address, uint32_t previous)
{
    struct line_row rows[MOST_ROWS];
    size_t count = function_rows_at(function, address, rows, MOST_ROWS);
    if (!count)
        return (struct line_mark){0};
    uint32_t call;
    struct position own = function_position(function, scope, address, &call);
    // A resume function that was lowered by hand need not be where its description says.
    struct position start =
        lister->type->is_keyed ? scope_declaration(function, scope) : lister->type->declared;
    // The first instruction of an inlined copy may also start its caller's statement.
    uint32_t caller = scope ? scope_call(function, scope).line : 0;
    // An inlined call that has left no code still has rows, and the last statement is what is
    // shown.
    const struct line_row *last = NULL, *last_own = NULL;
    for (const struct line_row *row = rows + count; row-- > rows;) {
        last = row->starts_statement ? row : last;
        bool is_own = is_own_row(lister, start, row->position) && row->position.line != caller;
        last_own = row->starts_statement && is_own ? row : last_own;
    }
    struct line_mark mark = {last_own ? last_own->position.line : 0, own.line};
    if (call == ASCOPE_NONE && last)
        mark.shown = last == last_own ? mark.starting : 0;
    // A statement may be nothing but an inlined call, and have no row of its own.
    if (call != ASCOPE_NONE && last && own.line != previous && !last_own)
        mark.starting = own.line;
    return mark;
}

static void add_range(struct lister *lister, const struct function *function, uint32_t scope,
                      struct range range)
{
    uint32_t line = 0, declared = scope_declaration(function, scope).line;
    for (uint64_t address = range.start, deadline = 0; address < range.end; address++) {
        struct line_mark mark = mark_at(lister, function, scope, address, line);
        if (mark.starting) {
            line = mark.starting;
            deadline = address + LONGEST_DELAY;
        }
        if (address >= deadline || mark.shown != line)
            continue;
        deadline = 0;
        if (is_body_line(lister, line) && line != declared && !is_plumbing(lister, address) &&
            !(lister->type->is_keyed && is_in_poll(function, scope, address)))
            arena_check(lister->arena, vector_push(&lister->statements, {address, line}));
    }
}

static void add_copy(struct lister *lister, const struct function *function, uint32_t scope)
{
    const struct scope *own = &function->scopes.items[scope];
    if (word_map_get(&lister->copies, (uintptr_t)own) ||
        !arena_check(lister->arena, word_map_set(&lister->copies, (uintptr_t)own, true)))
        return;
    // The description of a frame that is only ever embedded does not name its code.
    struct flow *resume = lister->flow;
    AUTO_FLOW struct flow *flow =
        !resume && lister->type->is_keyed ? function_flow(function) : NULL;
    lister->flow = resume ?: flow;
    for (uint32_t i = 0; i < own->range_count; i++) {
        struct range range = function->ranges.items[own->first_range + i];
        if (module_bytes(function->module, range.start, range.end - range.start))
            add_range(lister, function, scope, range);
    }
    lister->flow = resume;
}

/// A frame that is embedded in its parent's is resumed by a plain call, which may be inlined or
/// cloned anywhere in the unit.
static void add_copies_in(struct lister *lister, struct unit *unit, const char *name)
{
    unit_index(unit);
    VECTOR_EACH (code, &unit->functions) {
        const struct function *function = module_function_info(unit->module, code->range.start);
        for (uint32_t scope = 0; function && scope < function->scopes.count; scope++)
            if (function->scopes.items[scope].kind != SCOPE_BLOCK &&
                text_equals(scope_name(function, scope), name))
                add_copy(lister, function, scope);
    }
}

/// The function of the nearest frame, from this one outwards, whose code is known.
static const struct function *find_host(const struct ascope_snapshot *snapshot, uint32_t frame)
{
    const struct function *found = NULL;
    for (; frame != ASCOPE_NONE && !found; frame = snapshot->frames[frame].parent) {
        const struct frame_type *type = kept_type(snapshot, frame);
        const struct call *call = kept_call(snapshot, frame);
        found = call ? call->debug : type ? type_resume_info(type) : NULL;
    }
    return found;
}

struct way_on {
    struct word_map lines; ///< by the address of each statement
    uint32_t from;
    uint32_t limit;
    bool is_beyond; ///< which side of the limit is looked for
};

static enum search_step look_for_next_line(const struct flow *flow, uint32_t index,
                                           const void *goal)
{
    const struct way_on *way = goal;
    uint32_t line = word_map_get(&way->lines, flow->instructions.items[index].address);
    if (!line || line == way->from)
        return SEARCH_GO_ON;
    return (line > way->limit) == way->is_beyond ? SEARCH_FOUND : SEARCH_TURN_BACK;
}

/// Optimized code visits earlier lines to load what they declared. Unlike a loop, it then goes
/// straight on to a later line.
static void drop_lines_up_to(struct lister *lister, uint32_t limit)
{
    struct way_on way = {.limit = limit};
    VECTOR_EACH (statement, &lister->statements)
        if (statement->line)
            arena_check(lister->arena, word_map_set(&way.lines, statement->code, statement->line));
    size_t kept = 0;
    VECTOR_EACH (statement, &lister->statements) {
        uint32_t index = lister->flow && statement->line < limit
                             ? flow_find(lister->flow, statement->code)
                             : NO_INSTRUCTION;
        bool leads_to[2] = {0};
        for (int side = 0; side < 2 && index != NO_INSTRUCTION; side++) {
            way.from = statement->line;
            way.is_beyond = side;
            leads_to[side] = flow_search(lister->flow, index, look_for_next_line, &way);
        }
        if (statement->line != limit && (leads_to[false] || !leads_to[true]))
            lister->statements.items[kept++] = *statement;
    }
    lister->statements.count = kept;
    word_map_deinit(&way.lines);
}

struct ascope_error *ascope_list_statements(struct ascope_snapshot *snapshot, uint32_t frame,
                                            uint32_t from_line,
                                            const struct ascope_statement **statements,
                                            size_t *count)
{
    const struct frame_origin *origin = kept_origin(snapshot, frame);
    struct frame_type *type = kept_type(snapshot, frame);
    const struct function *resume = type_resume_info(type);
    AUTO_FLOW struct flow *flow = resume ? resume_flow(type) : NULL;
    struct lister lister = {type, kept_arena(snapshot), flow,
                            opening_line(resume, type->resume.start)};
    for (uint32_t number = 0; flow && number < FIRST_DISPATCHED; number++)
        mark_dispatch(&lister, number, &(struct machine){0});
    if (flow && !from_line && origin->state && origin->state->kind == ASCOPE_SITE_AWAIT)
        add_arrival(&lister, resume, origin->state);
    uint32_t line = snapshot->sites[snapshot->frames[frame].site].line;
    if (flow && !from_line && is_body_line(&lister, line))
        add_returns(&lister, resume, line);
    if (resume)
        add_copy(&lister, resume, 0);
    const struct call *call = kept_call(snapshot, frame);
    if (call && call->debug)
        add_copy(&lister, call->debug, call->scope);
    const struct function *host = type->is_keyed ? find_host(snapshot, frame) : NULL;
    if (host)
        add_copies_in(&lister, host->unit, resume ? scope_name(resume, 0) : type->function);
    if (from_line)
        drop_lines_up_to(&lister, from_line);

    word_map_deinit(&lister.preamble);
    word_map_deinit(&lister.copies);
    arena_adopt(lister.arena, &lister.statements);
    *statements = lister.statements.items;
    *count = lister.statements.count;
    return kept_outcome(snapshot);
}
