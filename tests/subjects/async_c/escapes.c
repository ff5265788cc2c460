// Ways in which an address gets out, and uses of a variable that are easy to miss.
#include "traced.h"

#include <stddef.h>

struct record {
    int head;
    int rest[4];
};

// The pointer is made before a suspension and used after it, and the object must see the change.
#define CHANGES_THROUGH(pointer, object)                                                           \
    do {                                                                                           \
        int *kept = (pointer);                                                                     \
        await(rest());                                                                             \
        *kept = __LINE__;                                                                          \
        SHOW(object);                                                                              \
    } while (0)

static async void escapes(int yes)
{
    int chosen = 0, cast = 0, twice = 0, selected = 0;
    int offset[2] = {0}, comma[1] = {0}, block[1] = {0}, grid[2][2] = {{0}}, copied[1];
    struct record record = {0};
    CHANGES_THROUGH(yes ? &chosen : &yes, chosen);
    CHANGES_THROUGH((int *)(long)&cast, cast);
    CHANGES_THROUGH(&*&twice, twice);
    CHANGES_THROUGH(&_Generic(0, int : selected), selected);
    CHANGES_THROUGH(offset + 1, offset[1]);
    CHANGES_THROUGH((yes, comma), comma[0]);
    CHANGES_THROUGH(({ block; }), block[0]);
    CHANGES_THROUGH(grid[1], grid[1][0]);
    CHANGES_THROUGH(record.rest, record.rest[0]);
    CHANGES_THROUGH(memcpy(copied, offset, sizeof copied), copied[0]);
}

static async void quiet_uses(int yes)
{
    int unassigned = 1, length = 2, in_typeof = 3, in_typedef = 4, index = 2, in_asm = 5;
    struct record partly = {1, {2, 3}};
    await(rest());
    !yes && (unassigned = 6);
    (void)sizeof(unassigned = 7);
    _Generic(0, int : 0, default : unassigned = 8);
    __builtin_choose_expr(1, 0, unassigned = 9);
    yes ?: (unassigned = 10);
    partly.head = 11;
    __asm__("" : "+r"(in_asm));
    await(rest());

    __typeof__(int[in_typeof]) array;
    typedef char text[in_typedef];
    SHOW(unassigned + partly.rest[1] + in_asm + offsetof(struct record, rest[index]));
    SHOW(sizeof(int[length]) + sizeof array + sizeof(text));
}

// Its result takes the place of `value`.
static async int changes_as_it_returns(void)
{
    int value = 5;
    int *pointer = &value;
    await(rest());
    return (*pointer)++;
}

int main(void)
{
    block_on(escapes(1));
    block_on(quiet_uses(1));
    SHOW(block_on(changes_as_it_returns()));
    return 0;
}
