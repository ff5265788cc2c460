// Two coroutines, lowered by hand as a compiler would. fetch.frames.yaml describes their frames.
//
//   awaitscope-dwarfgen fetch.frames.yaml -o fetch.frames.o
//   cc -O2 -g fetch.c fetch.frames.o -o fetch
//   gdb fetch -ex 'break suspended' -ex run -ex 'print *(struct serve_frame *)frame'
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct fetch {
    int32_t state;
    int key;
    union {
        const char *host;
        int result;
    };
};

struct serve {
    int32_t state;
    int total;
    struct fetch child;
};

// The description's object refers to the resume functions, so they are not static.
bool fetch_resume(struct fetch *frame);
bool serve_resume(struct serve *frame);

bool fetch_resume(struct fetch *frame)
{
    if (frame->state == 0) {
        frame->host = "example.org";
        frame->state = 1; // await connect(host)
        return false;
    }
    frame->result = frame->key * 2;
    frame->state = -1;
    return true;
}

bool serve_resume(struct serve *frame)
{
    if (frame->state == 0) {
        frame->total = 2;
        frame->child = (struct fetch){.key = 20};
        frame->state = 1; // await fetch(20)
    }
    if (!fetch_resume(&frame->child))
        return false;
    frame->total += frame->child.result;
    frame->state = -1;
    return true;
}

__attribute__((noinline)) static void suspended(void *frame)
{
    printf("suspended: %p\n", frame);
}

int main(void)
{
    struct serve frame = {0};
    while (!serve_resume(&frame))
        suspended(&frame);
    printf("total: %d\n", frame.total);
    return 0;
}
