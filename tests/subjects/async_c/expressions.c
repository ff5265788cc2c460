// Awaits in every kind of expression.
#include "traced.h"

#include <assert.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

struct pair {
    int first, second;
};

struct named {
    char name[24];
    const int number;
};

static async struct pair make_pair(int first, int second)
{
    struct pair pair = {await(later(first)), .second = await(later(second))};
    return pair;
}

static async struct named make_named(int number)
{
    await(rest());
    return (struct named){"a name", number};
}

static struct named plain_named(void)
{
    return (struct named){"plain", 0};
}

static async size_t length_of(const char *text)
{
    await(rest());
    return strlen(text);
}

static async int sum_of(const int *values, int count)
{
    int sum = 0;
    while (count--)
        sum += await(later(values[count]));
    return sum;
}

static async int *same_pointer(int *pointer)
{
    await(rest());
    return pointer;
}

static async float half(double value)
{
    await(rest());
    return (float)(value / 2);
}

static async int (*chooser(void))(int)
{
    await(rest());
    return now;
}

static double add_all(int count, ...)
{
    va_list values;
    va_start(values, count);
    double sum = 0;
    while (count--)
        sum += va_arg(values, double);
    va_end(values);
    return sum;
}

static async void sequence_points(int zero)
{
    SHOW(await(later(0)) && await(later(1)));
    SHOW(await(later(2)) && await(later(3)));
    SHOW(await(later(4)) || await(later(5)));
    SHOW(zero || (now(6) && await(later(0))) || await(later(7)));
    SHOW(zero ? await(later(8)) : now(9));
    SHOW(await(later(1)) ? await(later(10)) : await(later(11)));
    SHOW(sizeof(zero ? await(later(12)) : 1.0));
    SHOW((zero ? await(later(13)) : 0.5) * 4);
    SHOW((now(14), await(rest()), now(15), await(later(16))));
    zero ? (void)await(later(17)) : await(rest());
    (void)(zero || await(later(18)));
    SHOW(__extension__(await(later(0)) ?: await(later(19))));
    SHOW(__extension__(now(20) ?: await(later(21))));
    SHOW((zero ? await(same_pointer(&zero)) : NULL) == NULL);
    int x = 1;
    SHOW((x = 5, await(later(x)), x++, await(later(x))));
    SHOW(now(22) - await(later(23)));
    SHOW(await(later(await(later(await(later(24)) + 1)) * 2)));
}

static async void assignments(void)
{
    struct {
        unsigned small : 3;
        signed negative : 5;
        _Bool flag : 1;
    } bits = {5, -7, 1}, *through = &bits;
    SHOW(through->small - await(later(6)) < 0);
    bits.small += await(later(7));
    SHOW(bits.negative = await(later(-3)));
    SHOW(bits.small * 100 + bits.negative + bits.flag);

    int values[4] = {1, 2, 3, 4};
    int index = 0;
    values[index++] *= await(later(10));
    values[await(later(2))] <<= 3;
    (*await(same_pointer(&values[3])))++;
    *(values + await(later(1))) = 9;
    ((char *)&values[1])[await(later(0))] ^= 1;
    SHOW(await(sum_of(values, 4)) + index);

    unsigned char narrow = 250;
    narrow += await(later(10));
    SHOW(narrow);
    SHOW(add_all(3, await(half(3)), 1.0, await(half(3))) * 10);
    SHOW(await(chooser())(30));
}

static async void aggregates(void)
{
    SHOW(await(make_pair(1, 2)).second);
    struct pair pairs[] = {[1] = await(make_pair(3, 4)), {await(later(5)), 6}, {.second = 7}};
    SHOW(sizeof pairs + pairs[1].first + pairs[2].first * 10 + pairs[3].second * 100);
    SHOW(await(length_of(await(make_named(1)).name)));
    SHOW(await(length_of(plain_named().name)));
    SHOW(await(sum_of((int[]){1, await(later(2)), 3}, 3)));

    int *kept = (int[3]){7, 8, 9};
    const struct pair *constant = &(const struct pair){now(1), 2};
    for (int *turn = &(int){0}; *turn < 2; turn = &(int){*turn + 1})
        kept[*turn] += await(later(*turn + constant->second));
    SHOW(kept[0] * 100 + kept[1]);
    SHOW(kept[0] > 100 && await(sum_of((int[]){now(4)}, 1)));
    SHOW((kept[0] ? await(make_pair(8, 9)) : pairs[0]).first);
}

#define TRY(call)                                                                                  \
    __extension__({                                                                                \
        __typeof__(call) tried = (call);                                                           \
        if (tried < 0)                                                                             \
            return tried;                                                                          \
        tried;                                                                                     \
    })
#define LARGER(a, b)                                                                               \
    __extension__({                                                                                \
        __auto_type left = (a);                                                                    \
        __auto_type right = (b);                                                                   \
        left > right ? left : right;                                                               \
    })

static async int statement_expressions(int value)
{
    int sum = TRY(await(later(value))) + 1;
    sum += LARGER(await(later(sum)), await(later(2)));
    sum += LARGER(sum, 3);
    sum += TRY(now(value - 2));
    assert(await(later(sum)) > 0);
    for (int i = 0; i < 4; i++) {
        sum += __extension__({
            __label__ done;
            int part = await(later(i));
            if (part == 1)
                continue;
            if (part == 2)
                goto done;
            part *= 10;
        done:
            part;
        });
    }
    struct named named = __extension__({ await(make_named(sum)); });
    return named.number;
}

static async void unevaluated_operands(void)
{
    char text[40] = "kept";
    __typeof__(await(half(now(1)))) real = 1;
    SHOW(sizeof await(make_named(now(2))) + sizeof real + sizeof later(3));
    SHOW(_Generic(await(later(4)), int : 5, default : 6));
    SHOW(_Generic(real, float : await(later(7)), int : await(later(8)), default : now(9)));
    SHOW(__builtin_choose_expr(sizeof text == 40, await(later(10)), await(later(11))));
    SHOW(__builtin_expect(await(later(12)), 1));
    SHOW(_Generic(&text, __typeof__(text) * : 13, default : 14));
    _Alignas(sizeof text == 40 ? 4 : 3) char aligned = 1;
    SHOW(await(length_of(text)) + sizeof text + aligned + offsetof(struct pair, second));
    SHOW(sizeof text + await(length_of(__func__)) + sizeof real);
    SHOW(sizeof(char[await(later(3))]));
}

static async int everything(void)
{
    await(sequence_points(0));
    await(assignments());
    await(aggregates());
    for (int value = -1; value < 4; value += 2)
        SHOW(await(statement_expressions(value)));
    await(unevaluated_operands());
    return 0;
}

int main(void)
{
    return block_on(everything());
}
