// Tasks, generators, streams and the executor's operations. It checks itself, and prints "passed".
#include <assert.h>
#include <awaitscope/async.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct ascope_event never;
static char cleaned[16];

static void note_cleanup(const char *letter)
{
    cleaned[strlen(cleaned)] = *letter;
}
#define NOTED __attribute__((cleanup(note_cleanup))) char

static bool took_cleanups(const char *expected)
{
    bool is_same = strcmp(cleaned, expected) == 0;
    memset(cleaned, 0, sizeof cleaned);
    return is_same;
}

static async int twice(int value)
{
    await(ascope_yield());
    return value * 2;
}

static async void hang(int depth)
{
    NOTED letter = (char)('a' + depth);
    {
        NOTED over = '-';
    }
    if (depth)
        await(hang(depth - 1));
    await(ascope_event_wait(&never));
}

static async void hang_inside(void)
{
    NOTED first = 'x', second = 'y';
    NOTED not_yet = (await(hang(1)), '!');
}

static async void joins_and_cancels(void)
{
    int result = 0;
    struct ascope_job *job = spawn(twice(await(twice(2))));
    assert(await(ascope_join(&job, &result)) == 0 && result == 8);

    job = spawn(hang_inside());
    await(ascope_yield());
    assert(took_cleanups("--"));
    ascope_cancel(job);
    assert(await(ascope_join(&job, NULL)) == -ECANCELED);
    assert(took_cleanups("abyx"));

    result ? spawn(twice(1)) : spawn(ascope_sleep_ms(0));
    await(ascope_sleep_ms(1));
}

static async void branches(void)
{
    int first = 0;
    int second = 0;
    assert(await(ascope_select(ascope_case(hang(0), NULL), ascope_case(twice(3), &second))) == 1);
    assert(second == 6 && took_cleanups("-a"));
    await(ascope_all(ascope_case(twice(1), &first), ascope_case(twice(first + 5), &second)));
    assert(first == 2 && second == 10);
    assert(await(ascope_timeout_ms(1, hang(0), NULL)) == -ETIMEDOUT && took_cleanups("-a"));
    assert(await(ascope_timeout_ms(100000, twice(4), &first)) == 0 && first == 8);
    assert(await(ascope_timeout_ms(1, ascope_event_wait(&never), NULL)) == -ETIMEDOUT);
}

static async void produce(struct ascope_channel *channel)
{
    for (long i = 1; i <= 4; i++)
        await(ascope_send(channel, &(long){i * i}));
    ascope_channel_close(channel);
}

static async void operations(void)
{
    struct ascope_channel *channel = ascope_channel_create("squares", sizeof(long), 1);
    spawn(produce(channel));
    long sum = 0;
    long square;
    assert(ascope_try_receive(channel, &square) == -EAGAIN);
    while (await(ascope_receive(channel, &square)) == 0)
        sum += square;
    assert(sum == 30);
    ascope_channel_destroy(channel);

    static struct ascope_mutex mutex;
    await(ascope_mutex_lock(&mutex));
    assert(!ascope_try(ascope_mutex_lock(&mutex)));
    ascope_mutex_unlock(&mutex);

    static struct ascope_rwlock lock;
    struct ascope_guard guard __attribute__((cleanup(ascope_release))) = {0};
    await(ascope_write_lock(&lock, &guard));

    int ends[2];
    char text[4] = "";
    assert(pipe(ends) == 0);
    await(ascope_all(ascope_case(ascope_read(ends[0], text, 3), NULL),
                     ascope_case(ascope_write_all(ends[1], "abc", 3), NULL)));
    ascope_close(ends[1]);
    assert(strcmp(text, "abc") == 0 && await(ascope_read(ends[0], text, 3)) == 0);
}

struct step {
    int index;
    long value;
};

static generator(int) count(int from, int to)
{
    NOTED letter = 'g';
    while (from < to)
        yield(from++);
}

static generator(int) count_by_halves(int from, int to)
{
    if (to - from == 1) {
        yield(from);
        return;
    }
    int value;
    for_each_yield (value, count_by_halves(from, (from + to) / 2))
        yield(value);
    for_each_yield (value, count_by_halves((from + to) / 2, to))
        yield(value);
}

static async generator(struct step) doubled(int limit)
{
    NOTED letter = 's';
    int index;
    for_each_yield (index, count(0, limit))
        yield((struct step){index, await(twice(index))});
    if (limit > 3)
        await(hang(1));
}

static async generator(long) countdown(int from)
{
    yield(await(twice(from)));
    long value;
    if (from)
        for_each_yield (value, countdown(from - 1))
            yield(value);
}

static void generators(void)
{
    int sum = 0;
    int value;
    for_each_yield (value, count(1, 100)) {
        if (value == 2)
            continue;
        if (value == 5)
            break;
        sum += value;
    }
    assert(sum == 8 && took_cleanups("g"));
    for_each_yield (value, count_by_halves(8, 20))
        assert(value == sum++);

    struct ascope_call left = ascope_generate(count(0, 2));
    struct ascope_call right = ascope_generate(count(10, 20));
    for (int other; ascope_next(&left, &value) && ascope_next(&right, &other);)
        sum += value + other;
    assert(sum == 42 && !ascope_next(&left, &value));
    ascope_call_destroy(&left);
    ascope_call_destroy(&right);
    assert(took_cleanups("gg"));
}

static async long add_steps(int limit, int stop)
{
    long sum = 0;
    struct step step;
    for_each_yield (step, doubled(limit)) {
        if (step.index == stop)
            return sum;
        sum += await(twice((int)step.value));
    }
    return sum;
}

static async void streams(void)
{
    assert(await(add_steps(3, -1)) == 12 && took_cleanups("gs"));
    assert(await(add_steps(3, 2)) == 4 && took_cleanups("gs"));
    struct ascope_job *job = spawn(add_steps(4, -1));
    while (strcmp(cleaned, "g--") != 0)
        await(ascope_yield());
    ascope_cancel(job);
    assert(await(ascope_join(&job, NULL)) == -ECANCELED && took_cleanups("g--abs"));

    long sum = 0;
    long value;
    for_each_yield (value, countdown(3))
        sum = sum * 10 + value;
    assert(sum == 6420);
    struct ascope_call stream = ascope_generate(countdown(1));
    while (await(ascope_stream_next(&stream, &value)))
        sum += value + 1;
    assert(sum == 6424);
}

static async long descend(long depth, bool ends)
{
    if (depth)
        return await(descend(depth - 1, ends)) + 1;
    await(ascope_yield());
    if (!ends)
        await(ascope_event_wait(&never));
    return 0;
}

static async void deep_chains(long depth)
{
    assert(await(descend(depth, true)) == depth);
    assert(await(ascope_timeout_ms(1, descend(depth, false), NULL)) == -ETIMEDOUT);
}

int main(void)
{
    block_on(joins_and_cancels());
    block_on(branches());
    block_on(operations());
    generators();
    block_on(streams());
    block_on(deep_chains(1000000));
    block_on(ascope_sleep_ms(1));
    assert(block_on(ascope_timeout_ms(100000, twice(1), NULL)) == 0);
    puts("passed");
    return 0;
}
