#include "profiles/claims.h"

#include "base/clock.h"
#include "profiles/format.h"

static enum ascope_wait_kind kind_of(const struct profile_node *node)
{
    static const enum ascope_wait_kind kinds[] = {ASCOPE_WAIT_REASON,   ASCOPE_WAIT_TASK,
                                                  ASCOPE_WAIT_TASK,     ASCOPE_WAIT_TIMER,
                                                  ASCOPE_WAIT_READABLE, ASCOPE_WAIT_WRITABLE};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (node->key == &wait_kinds[i])
            return kinds[i];
    return ASCOPE_WAIT_MUTEX + (node->key - lock_kinds);
}

static void bind_claim(struct binder *binder, const struct profile_node *node,
                       const struct binding *bindings, timer_list *timers, struct claim_rule *rule)
{
    const struct profile_node *what = node_among(node, wait_kinds);
    const struct profile_node *holder = node_get(node, "holder") ?: node_get(node, "holder_id");
    size_t failure_count = binder->failure_count;
    rule->kind = kind_of(what);
    rule->is_by_id = node_get(node, "task_id") || node_get(node, "holder_id");
    rule->needs_all = node_number(node->parent, "needs", NEEDS_ANY) == NEEDS_ALL;
    rule->node = what;
    rule->outcome = binder_outcome(binder, node);
    rule->unit = (int)node_number(node, "unit", -1);
    rule->where = bind_value(binder, node_get(node, "where"), bindings);
    if (what->syntax)
        rule->value = (rule->kind == ASCOPE_WAIT_TASK ? bind_task_reference
                                                      : bind_value)(binder, what, bindings);
    if (rule->value && rule->unit >= 0 && type_is_record(binder_pointee(binder, rule->value->type)))
        binder_fail(binder, "work it out, as in deadline.tv_sec * 1000000000 + deadline.tv_nsec",
                    "this is a struct, and no number");
    if (binder->failure_count > failure_count)
        rule->kind = ASCOPE_WAIT_UNKNOWN;
    rule->holder = bind_task_reference(binder, holder, bindings);
    rule->now = bind_value(binder, node_get(node, "now"), NULL);
    if (rule->kind == ASCOPE_WAIT_TIMER && timers->count < UINT16_MAX &&
        arena_check(&binder->program->arena, vector_push(timers, rule)))
        rule->timer_number = timers->count;
}

struct claim_rules bind_claims(struct binder *binder, const struct profile_node *mapping,
                               const struct binding *bindings, timer_list *timers)
{
    size_t count = 0, most = node_count(mapping, "wait") + node_count(mapping, "holds");
    struct claim_rule *rules =
        most ? arena_allocate(&binder->program->arena, most * sizeof *rules) : NULL;
    if (!rules)
        return (struct claim_rules){0};
    NODE_EACH (node, mapping, "wait")
        bind_claim(binder, node, bindings, timers, &rules[count++]);
    NODE_EACH (node, mapping, "holds") {
        bind_claim(binder, node, bindings, timers, &rules[count]);
        rules[count++].is_hold = true;
    }
    return (struct claim_rules){rules, count};
}

static uint64_t in_milliseconds(uint64_t time, int unit)
{
    return unit == UNIT_SECONDS        ? time * 1000
           : unit == UNIT_MICROSECONDS ? time / 1000
           : unit == UNIT_NANOSECONDS  ? time / MILLISECOND
                                       : time;
}

/// False if the rule does not apply.
static bool make_claim(struct evaluator *evaluator, const struct claim_rule *rule,
                       const uint64_t *variables, struct claim *claim)
{
    uint64_t passes = true, value = (uintptr_t)rule->node->text;
    if (rule->where && !evaluate(evaluator, rule->where, variables, &passes))
        return !rule->is_hold;
    if (!passes)
        return false;
    if (!rule->kind || (rule->value && !evaluate(evaluator, rule->value, variables, &value)))
        return !rule->is_hold;
    claim->kind = rule->kind;
    claim->value = value;
    claim->holder = rule->is_hold ? claim->task : 0;
    switch (rule->kind) {
    case ASCOPE_WAIT_TIMER:
        // A deadline that is out of range, as for "never", has no time left to show.
        value = value >> 63 ? UINT64_MAX : in_milliseconds(value, rule->unit);
        claim->value = value >> DEADLINE_BITS ? 0 : rule->timer_number << DEADLINE_BITS | value;
        return true;
    case ASCOPE_WAIT_READABLE:
    case ASCOPE_WAIT_WRITABLE:
        return value <= INT32_MAX;
    case ASCOPE_WAIT_TASK:
        claim->value |= rule->is_by_id ? BY_ID : 0;
        return rule->is_by_id ? (int64_t)value >= 0 : value != 0;
    default:
        return value;
    }
}

void claims_evaluate(struct evaluator *evaluator, struct claim_rules rules,
                     const uint64_t *variables, uint64_t task, claim_list *claims)
{
    for (size_t i = 0; i < rules.count; i++) {
        const struct claim_rule *rule = &rules.items[i];
        if (!arena_check(&evaluator->memory.program->arena,
                         vector_reserve(claims, claims->count + 2)))
            return;
        struct claim *claim = &claims->items[claims->count];
        *claim = (struct claim){task, .needs_all = rule->needs_all};
        if (!make_claim(evaluator, rule, variables, claim))
            continue;
        claims->count++;
        if (claim->kind != ASCOPE_WAIT_UNKNOWN)
            evaluator_count_match(evaluator, rule->outcome);
        uint64_t holder;
        if (claim->kind && rule->holder && evaluate(evaluator, rule->holder, variables, &holder) &&
            (int64_t)holder > 0)
            claims->items[claims->count++] = (struct claim){
                task, claim->value, holder | (rule->is_by_id ? BY_ID : 0), claim->kind};
    }
}

int64_t claim_time_left_ms(struct evaluator *evaluator, const timer_list *timers, uint64_t value)
{
    if (!(value >> DEADLINE_BITS))
        return ASCOPE_NO_TIME;
    const struct claim_rule *rule = timers->items[(value >> DEADLINE_BITS) - 1];
    int64_t deadline = (int64_t)low_bits(value, DEADLINE_BITS);
    uint64_t now;
    if (rule->now)
        return evaluate(evaluator, rule->now, (uint64_t[VARIABLE_COUNT]){0}, &now)
                   ? deadline - (int64_t)low_bits(in_milliseconds(now, rule->unit), DEADLINE_BITS)
                   : ASCOPE_NO_TIME;
    const struct profile_node *clock = node_get(rule->node->parent, "clock");
    if (!clock || !evaluator->memory.program->target->is_live)
        return ASCOPE_NO_TIME;
    now = clock_read(clock->number == TIMER_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC);
    return deadline - (int64_t)(now / MILLISECOND);
}
