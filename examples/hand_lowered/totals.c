/// `totals [MILLISECONDS]`: three coroutines lowered by hand, each under the code that it stands
/// for. totals.frames.yaml describes their frames. While a fetch takes its time, try
/// `awaitscope dump PID --locals`.
#include <awaitscope/executor.h>
#include <stdio.h>
#include <stdlib.h>

enum { START, DONE, FIRST_AWAIT };

static long delay_ms = 10;

// async int fetch(int key)
// {
//     await(ascope_sleep_ms(delay_ms));
//     return key * 2;
// }
struct fetch {
    uint32_t state;
    int key;
    int result;
    struct ascope_sleep timer;
};

enum ascope_step fetch_resume(struct fetch *f, struct ascope_run *run);
enum ascope_step fetch_resume(struct fetch *f, struct ascope_run *run)
{
    if (f->state == START) {
        f->timer = ascope_sleep_ms(delay_ms);
        f->state = FIRST_AWAIT;
    }
    if (!ascope_sleep_poll(&f->timer, run))
        return ASCOPE_SUSPENDED;
    f->result = f->key * 2;
    f->state = DONE;
    return ASCOPE_RETURNED;
}

static void fetch_cancel(struct fetch *f)
{
    if (f->state == FIRST_AWAIT)
        ascope_sleep_cancel(&f->timer);
    f->state = DONE;
}

// async int total(int count)
// {
//     int sum = count > 1 ? await(total(count - 1)) : 0;
//     return sum + await(fetch(count));
// }
enum { TOTAL_RECURSES = FIRST_AWAIT, TOTAL_FETCHES };

struct total {
    uint32_t state;
    int count;
    int sum;
    union {
        struct ascope_call rest; // a frame cannot hold one of its own type
        struct fetch fetch;
    };
};

static struct ascope_call total(int count);

static enum ascope_step total_resume(void *frame, struct ascope_run *run)
{
    struct total *f = frame;
    if (f->state == START && f->count > 1) {
        f->rest = total(f->count - 1);
        f->state = TOTAL_RECURSES;
    }
    if (f->state == TOTAL_RECURSES) {
        if (ascope_call_poll(&f->rest, run) == ASCOPE_SUSPENDED)
            return ASCOPE_SUSPENDED;
        f->sum = *(int *)ascope_call_result(&f->rest);
        ascope_call_free(&f->rest);
    }
    if (f->state != TOTAL_FETCHES) {
        f->fetch = (struct fetch){.key = f->count};
        f->state = TOTAL_FETCHES;
    }
    if (fetch_resume(&f->fetch, run) == ASCOPE_SUSPENDED)
        return ASCOPE_SUSPENDED;
    f->sum += f->fetch.result;
    f->state = DONE;
    return ASCOPE_RETURNED;
}

static void total_cancel(void *frame)
{
    struct total *f = frame;
    if (f->state == TOTAL_RECURSES)
        ascope_call_destroy(&f->rest);
    else if (f->state == TOTAL_FETCHES)
        fetch_cancel(&f->fetch);
    f->state = DONE;
}

const struct ascope_coroutine total_type = {
    .resume = total_resume,
    .cancel = total_cancel,
    .size = sizeof(struct total),
    .alignment = _Alignof(struct total),
    .result_offset = offsetof(struct total, sum),
    .result_size = sizeof(int),
};

static struct ascope_call total(int count)
{
    return ascope_call_copy(&total_type, &(struct total){.count = count});
}

// async void report(void)
// {
//     int sum;
//     ascope_set_name("report");
//     if (await(total(3) into sum, for at most an hour) == 0)
//         printf("%d\n", sum);
// }
struct report {
    uint32_t state;
    int sum;
    struct ascope_timeout limit;
};

static enum ascope_step report_resume(void *frame, struct ascope_run *run)
{
    struct report *f = frame;
    if (f->state == START) {
        ascope_set_name("report");
        f->limit = ascope_timeout_of(ascope_sleep_ms(3600000), ascope_branch(total(3), &f->sum));
        f->state = FIRST_AWAIT;
    }
    if (!ascope_timeout_poll(&f->limit, run))
        return ASCOPE_SUSPENDED;
    if (f->limit.result == 0)
        printf("%d\n", f->sum);
    f->state = DONE;
    return ASCOPE_RETURNED;
}

static void report_cancel(void *frame)
{
    struct report *f = frame;
    if (f->state == FIRST_AWAIT)
        ascope_timeout_cancel(&f->limit);
    f->state = DONE;
}

const struct ascope_coroutine report_type = {
    .resume = report_resume,
    .cancel = report_cancel,
    .size = sizeof(struct report),
    .alignment = _Alignof(struct report),
};

_Static_assert(sizeof(struct fetch) == 40 && sizeof(struct total) == 56 &&
                   sizeof(struct report) == 88,
               "totals.frames.yaml describes other layouts");

int main(int argc, char **argv)
{
    if (argc > 1)
        delay_ms = atol(argv[1]);
    ascope_block_on(NULL, ascope_call_copy(&report_type, &(struct report){0}), NULL, ASCOPE_HERE);
    return EXIT_SUCCESS;
}
