// Locals that hide globals, and that are not in the frame at the await.
#include <awaitscope/async.h>

int spent = 70, calls = 80, limit = 90, total;
struct ascope_event gate;
struct ascope_job *chosen;

__attribute__((noinline)) void all_parked(void)
{
    __asm__ volatile("");
}

static async void hide(int order)
{
    for (int turn = 0; turn < order; turn++) {
        static int calls = 8;
        int spent = total + order;
        total += spent + calls++;
        await(ascope_event_wait(&gate));
    }
}

static async void manage(void)
{
    chosen = spawn(hide(2));
    await(ascope_yield());
    all_parked();
}

int main(void)
{
    block_on(manage());
}
