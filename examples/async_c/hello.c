// awaitscope-cc -O2 -g hello.c -o hello
#include <awaitscope/async.h>
#include <stdio.h>

static async int fetch(int key)
{
    await(ascope_sleep_ms(10));
    await(ascope_yield()); // let other tasks run
    return key * 2;
}

static async int serve(void)
{
    spawn(fetch(1)); // a task of its own; the handle may be ignored
    return 1 + await(fetch(2));
}

int main(void)
{
    printf("%d\n", block_on(serve()));
    return 0;
}
