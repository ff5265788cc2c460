/// A suspension stores its variables in the frame, then its label, and then makes its call. One
/// pass in the order of the code finds these. It follows the operand stack only through loads,
/// fields and calls, and forgets it at any other instruction.
#include "jvm/state_machines.h"

#include "base/text.h"

#include <ctype.h>

enum { NOP, ACONST_NULL, ICONST_0 = 0x03, ICONST_5 = 0x08, BIPUSH = 0x10, SIPUSH, ALOAD = 0x19 };
enum { ALOAD_0 = 0x2a, ALOAD_3 = 0x2d, IINC = 0x84, IFEQ = 0x99, GOTO = 0xa7 };
enum { TABLESWITCH = 0xaa, LOOKUPSWITCH, GETSTATIC = 0xb2, GETFIELD = 0xb4, PUTFIELD };
enum { INVOKEVIRTUAL = 0xb6, INVOKESTATIC = 0xb8, INVOKEINTERFACE, CHECKCAST = 0xc0, WIDE = 0xc4 };
enum { IFNULL = 0xc6, IFNONNULL };
enum { DEEPEST_STACK = 16, LONGEST_CODE = 0xffff };

struct operand {
    struct object_route route;
    uint32_t number; ///< of a constant
    bool is_cleared;
    bool is_label; ///< the frame's, as it was on entry
};

struct held_lock {
    struct taken_lock lock;
    uint32_t until;     ///< from this place on, a path may have gone round the taking
    size_t first_found; ///< the suspensions that have it start here
};

struct code_walk {
    const struct constant_pool *pool;
    suspension_codes *found;
    bool has_this;
    uint32_t at;
    struct operand stack[DEEPEST_STACK];
    size_t depth;
    VECTOR(struct stored_variable) stores; ///< since the stack was last forgotten
    VECTOR(uint32_t) places;               ///< of this method's suspensions
    bool is_at_suspension;                 ///< the last instruction stored a label
    uint8_t targets[LONGEST_CODE / 8 + 1]; ///< a bit for where each jump so far leads
    struct held_lock held[MOST_HELD];
    size_t held_count;
};

/// Of the instructions that have a fixed number of operand bytes.
static size_t operand_size(unsigned opcode)
{
    static const struct {
        uint8_t first, last, size;
    } sizes[] = {{0x10, 0x10, 1}, {0x11, 0x11, 2}, {0x12, 0x12, 1}, {0x13, 0x14, 2},
                 {0x15, 0x19, 1}, {0x36, 0x3a, 1}, {0x84, 0x84, 2}, {0x99, 0xa8, 2},
                 {0xa9, 0xa9, 1}, {0xb2, 0xb8, 2}, {0xb9, 0xba, 4}, {0xbb, 0xbb, 2},
                 {0xbc, 0xbc, 1}, {0xbd, 0xbd, 2}, {0xc0, 0xc1, 2}, {0xc5, 0xc5, 3},
                 {0xc6, 0xc7, 2}, {0xc8, 0xc9, 4}};
    for (size_t i = 0; i < COUNT_OF(sizes) && opcode >= sizes[i].first; i++)
        if (opcode <= sizes[i].last)
            return sizes[i].size;
    return 0;
}

static void push(struct code_walk *walk, struct operand operand)
{
    walk->depth %= DEEPEST_STACK;
    walk->stack[walk->depth++] = operand;
}

static struct operand pop(struct code_walk *walk)
{
    return walk->depth ? walk->stack[--walk->depth] : (struct operand){0};
}

static void push_field(struct code_walk *walk, struct object_route route, const char *field)
{
    struct operand operand = {.is_label = text_equals(field, "label")};
    if ((route.variable || route.class_name) && route.length < MOST_ROUTE_FIELDS && field) {
        route.fields[route.length++] = field;
        operand.route = route;
    }
    push(walk, operand);
}

static void note_jump(struct code_walk *walk, int64_t distance)
{
    int64_t target = walk->at + distance;
    if (distance > 0 && target <= LONGEST_CODE)
        walk->targets[target / 8] |= 1 << target % 8;
}

static void pass_switch(struct code_walk *walk, struct byte_reader *code, unsigned opcode)
{
    // The jumps to where each suspension goes on are no paths of the source.
    bool is_dispatch = pop(walk).is_label;
    read_bytes(code, 3 - walk->at % 4);
    int64_t otherwise = (int32_t)read_big_endian(code, 4),
            first = (int32_t)read_big_endian(code, 4);
    int64_t count = opcode == TABLESWITCH ? (int32_t)read_big_endian(code, 4) - first + 1 : first;
    note_jump(walk, is_dispatch ? 0 : otherwise);
    for (; count > 0 && !code->failed; count--) {
        int32_t distance = (int32_t)read_big_endian(code, opcode == TABLESWITCH ? 4 : 8);
        note_jump(walk, is_dispatch ? 0 : distance);
    }
}

static void add_suspension(struct code_walk *walk, const char *frame_class, uint32_t label)
{
    struct arena *arena = walk->pool->arena;
    struct taken_lock locks[MOST_HELD];
    size_t count = 0;
    for (size_t i = 0; i < walk->held_count; i++)
        if (walk->at < walk->held[i].until)
            locks[count++] = walk->held[i].lock;
    struct suspension_code code = {frame_class, label, .has_this = walk->has_this};
    if (walk->stores.count && (code.stores = arena_copy(arena, walk->stores.items,
                                                        walk->stores.count * sizeof *code.stores)))
        code.store_count = walk->stores.count;
    if (count && (code.locks = arena_copy(arena, locks, count * sizeof *locks)))
        code.lock_count = count;
    walk->is_at_suspension =
        arena_check(arena, vector_push(walk->found, code) && vector_push(&walk->places, walk->at));
    walk->stores.count = 0;
}

static void store_field(struct code_walk *walk, struct member_reference field)
{
    struct operand value = pop(walk);
    pop(walk);
    if (text_equals(field.name, "label") && value.number)
        add_suspension(walk, field.class_name, value.number);
    else if (text_starts_with(field.name, "L$"))
        arena_check(
            walk->pool->arena,
            vector_push(&walk->stores, {field.name, value.route.length ? 0 : value.route.variable,
                                        value.is_cleared}));
}

static bool is_same_route(const struct object_route *a, const struct object_route *b)
{
    bool is_same = a->variable == b->variable && a->length == b->length &&
                   (a->variable || text_equals(a->class_name, b->class_name));
    for (size_t i = 0; is_same && i < a->length; i++)
        is_same = text_equals(a->fields[i], b->fields[i]);
    return is_same;
}

static void take_lock(struct code_walk *walk, struct object_route route)
{
    if ((!route.variable && !route.class_name) || walk->held_count == MOST_HELD)
        return;
    uint32_t until = walk->at + 1;
    while (until <= LONGEST_CODE && !(walk->targets[until / 8] >> until % 8 & 1))
        until++;
    walk->held[walk->held_count++] =
        (struct held_lock){{route, vector_last(walk->found)->label}, until, walk->found->count};
}

static void release_lock(struct code_walk *walk, const struct object_route *route)
{
    size_t index = walk->held_count;
    while (index && !is_same_route(&walk->held[index - 1].lock.route, route))
        index--;
    if (!index--) {
        // It may be any of them, by another name.
        if (!route->variable && !route->class_name)
            walk->held_count = 0;
        return;
    }
    struct held_lock *held = &walk->held[index];
    for (size_t i = held->first_found; i < walk->found->count; i++)
        for (size_t j = 0; j < walk->found->items[i].lock_count; j++)
            walk->found->items[i].locks[j].is_paired |=
                walk->found->items[i].locks[j].label == held->lock.label;
    memmove(held, held + 1, (--walk->held_count - index) * sizeof *held);
}

static size_t count_parameters(const char *descriptor)
{
    size_t count = 0;
    for (const char *at = descriptor + (*descriptor != 0); *at && *at != ')'; at += *at != 0) {
        count += *at != '[';
        at += *at == 'L' ? strcspn(at, ";") : 0;
    }
    return count;
}

/// `getName` and `access$getName$p` stand for `name`. NULL for any other method.
static const char *field_of_getter(struct arena *arena, const char *method)
{
    method += text_starts_with(method, "access$") ? strlen("access$") : 0;
    if (!text_starts_with(method, "get") || !method[3])
        return NULL;
    return arena_format(arena, "%c%.*s", tolower((uint8_t)method[3]),
                        (int)MIN(strcspn(method + 4, "$"), 256), method + 4);
}

static void call(struct code_walk *walk, struct member_reference method, bool is_static,
                 bool suspends)
{
    size_t count = count_parameters(method.descriptor) + !is_static;
    struct operand first = {.route.class_name = method.class_name};
    for (size_t i = 0; i < count; i++)
        first = pop(walk);
    if (text_contains(method.class_name, "kotlinx/coroutines/sync/")) {
        if (suspends &&
            (text_starts_with(method.name, "lock") || text_equals(method.name, "acquire")))
            take_lock(walk, first.route);
        else if (text_starts_with(method.name, "unlock") || text_equals(method.name, "release"))
            release_lock(walk, &first.route);
    }
    if (text_equals(method.name, "nullOutSpilledVariable"))
        push(walk, (struct operand){.is_cleared = true});
    else if (!text_ends_with(method.descriptor, ")V"))
        push_field(walk, first.route,
                   count <= 1 ? field_of_getter(walk->pool->arena, method.name) : NULL);
}

/// Returns false if what the instruction does to the stack is not followed.
static bool follow(struct code_walk *walk, unsigned opcode, uint32_t operand)
{
    bool suspends = walk->is_at_suspension;
    walk->is_at_suspension = false;
    if (opcode == ALOAD || (opcode >= ALOAD_0 && opcode <= ALOAD_3))
        push(walk, (struct operand){.route.variable =
                                        1 + (opcode == ALOAD ? operand : opcode - ALOAD_0)});
    else if (opcode >= ICONST_0 && opcode <= ICONST_5)
        push(walk, (struct operand){.number = opcode - ICONST_0});
    else if (opcode >= ACONST_NULL && opcode < ALOAD_0)
        push(walk, (struct operand){.number = opcode == BIPUSH || opcode == SIPUSH ? operand : 0});
    else if (opcode == GETSTATIC)
        push_field(walk, (struct object_route){constant_member(walk->pool, operand).class_name},
                   constant_member(walk->pool, operand).name);
    else if (opcode == GETFIELD)
        push_field(walk, pop(walk).route, constant_member(walk->pool, operand).name);
    else if (opcode == PUTFIELD)
        store_field(walk, constant_member(walk->pool, operand));
    else if (opcode >= INVOKEVIRTUAL && opcode <= INVOKEINTERFACE)
        call(walk, constant_member(walk->pool, operand), opcode == INVOKESTATIC, suspends);
    else
        return opcode == NOP || opcode == CHECKCAST;
    return true;
}

static void walk_code(struct code_walk *walk, struct byte_reader code)
{
    for (size_t size = code.left; code.left;) {
        walk->at = size - code.left;
        unsigned opcode = read_byte(&code);
        size_t width = operand_size(opcode);
        if (opcode == WIDE)
            width = (opcode = read_byte(&code)) == IINC ? 4 : 2;
        const uint8_t *bytes = read_bytes(&code, width);
        uint32_t operand = bytes && width ? load_big(bytes, MIN(width, 2)) : 0;
        if (opcode == TABLESWITCH || opcode == LOOKUPSWITCH)
            pass_switch(walk, &code, opcode);
        else if ((opcode >= IFEQ && opcode <= GOTO) || opcode == IFNULL || opcode == IFNONNULL)
            note_jump(walk, (int16_t)operand);
        if (!follow(walk, opcode, operand))
            walk->depth = walk->stores.count = 0;
    }
}

/// The table has a place and a line for each stretch of code, in any order.
static void set_lines(struct code_walk *walk, struct byte_reader table)
{
    AUTO_VECTOR VECTOR(struct {
        uint64_t place;
        uint32_t line;
    }) rows = {0};
    for (size_t count = read_big_endian(&table, 2); count-- && table.left >= 4;) {
        uint32_t row = read_big_endian(&table, 4);
        arena_check(walk->pool->arena, vector_push(&rows, {row >> 16, row & 0xffff}));
    }
    if (!rows.count || !arena_check(walk->pool->arena, vector_sort_by_key(&rows)))
        return;
    struct suspension_code *codes = walk->found->items + walk->found->count - walk->places.count;
    for (size_t i = 0; i < walk->places.count; i++) {
        typeof(rows.items) row = vector_floor(&rows, walk->places.items[i]);
        codes[i].line = row ? row->line : 0;
    }
}

void state_machine_read(const struct constant_pool *pool, struct byte_reader attribute,
                        bool has_this, suspension_codes *found)
{
    read_bytes(&attribute, 4);
    struct byte_reader code = read_part(&attribute, read_big_endian(&attribute, 4));
    if (code.left > LONGEST_CODE)
        return;
    struct code_walk walk = {pool, found, has_this};
    walk_code(&walk, code);
    read_bytes(&attribute, 8 * read_big_endian(&attribute, 2));
    for (size_t count = read_big_endian(&attribute, 2); count-- && walk.places.count;) {
        const char *name = constant_text(pool, read_big_endian(&attribute, 2));
        struct byte_reader body = read_part(&attribute, read_big_endian(&attribute, 4));
        if (text_equals(name, "LineNumberTable")) {
            set_lines(&walk, body);
            break;
        }
    }
    free(walk.stores.items);
    free(walk.places.items);
}
