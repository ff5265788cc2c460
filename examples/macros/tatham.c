/// A model of Simon Tatham's coroutines in both of their forms: with static variables, and with a
/// context that the first call allocates.
#include "../announce.h"

#include <stdlib.h>

// clang-format off
#define crBegin(line) switch (line) { case 0:
#define crReturn(line, value) do { (line) = __LINE__; return (value); case __LINE__:; } while (0)
#define crFinish }
// clang-format on

static const char *input = "2a3b9c";

/// Expands pairs of a count and a letter.
static int decompress(void)
{
    static int line, left, letter;
    crBegin(line);
    while (*input) {
        left = *input++ - '0';
        letter = (unsigned char)*input++;
        while (left--)
            crReturn(line, letter); // @decompress
    }
    crFinish;
    return EOF;
}

struct counter {
    int line;
    int letter, run;
};

struct counter *counters[4];

/// Takes a letter at a time, and prints the length of each run that ends.
static int count_runs(struct counter **context, int letter)
{
    struct counter *self = *context = *context ? *context : calloc(1, sizeof **context);
    if (!self)
        abort();
    crBegin(self->line);
    for (self->letter = letter;; self->letter = letter) {
        for (self->run = 1; letter == self->letter; self->run += letter == self->letter)
            crReturn(self->line, 0); // @count_runs
        printf("run %d\n", self->run);
    }
    crFinish;
    return 0;
}

int main(int argc, char **argv)
{
    for (int left = argc > 1 ? atoi(argv[1]) : 8; left--;)
        count_runs(&counters[2], decompress());
    announce();
    pause();
    return count_runs(&counters[2], decompress());
}
