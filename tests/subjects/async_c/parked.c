// Tasks that stand in every kind of link, for dumps and for gdb.
#include <awaitscope/async.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define WAIT_FOREVER() await(ascope_event_wait(&never))

static struct ascope_event never;

struct order {
    int sku;
    char note[8];
};

static async int in_macro(int key)
{
    WAIT_FOREVER(); // @in_macro
    return key;
}

static async int with_locals(int sku, const char *label)
{
    int dead = sku * 2;
    const long total = dead + 1;
    uint8_t small = 200;
    char text[16] = "kept";
    struct order order = {sku, "rush"};
    int unset;
    printf("dead %d\n", dead);
    unset = 1 + sku +            // The await is on a later line than its statement.
            await(in_macro(-7)); // @with_locals
    return printf("%s %ld %d %s %d %d\n", label, total, small, text, order.sku, unset);
}

static async int recursive(int depth)
{
    if (!depth)
        return await(in_macro(0));              // @recursion-ends
    return await(recursive(depth - 1)) + depth; // @recursive
}

static async void chooses(void)
{
    struct ascope_branch cases[] = {ascope_case(in_macro(1), NULL),
                                    ascope_case(recursive(0), NULL)};
    await(ascope_select_of(cases, 2)); // @chooses
}

static async generator(int) stream(void)
{
    yield(1);       // @yielded
    WAIT_FOREVER(); // @stream
}

static async void consumes(bool dawdles)
{
    int value;
    for_each_yield (value, stream()) // @consumes
        if (dawdles)
            await(in_macro(value)); // @dawdles
}

static async void add_one(int *target)
{
    await(ascope_yield());
    ++*target; // @child-runs
}

static async int stepped(int key)
{
    const int plain = key + 1;                      // @first-step
    int pointed_at = 40;                            // @second-step
    char large[100] = "large";                      // @third-step
    await(add_one(&pointed_at));                    // @fourth-step
    return plain + pointed_at + (int)strlen(large); // @after-await
}

static async void stage(void)
{
    await(stepped(5));
    spawn(with_locals(1207, "a label")); // @spawns-locals
    spawn(recursive(2));
    spawn(chooses());
    spawn(consumes(false));
    spawn(consumes(true));
    await(ascope_yield());
    puts("READY");
    fflush(stdout);
    WAIT_FOREVER(); // @stage
}

int main(void)
{
    block_on(stage());
    return 0;
}
