/// orders.tiny, lowered. Three orders wait for stock until a line of input arrives.
#include "runtime.h"

#include <stdio.h>
#include <stdlib.h>

static struct event stock_arrived;

struct reserve_frame {
    int state;
    int sku;
};

struct checkout_frame {
    int state;
    int order;
    struct reserve_frame reserve;
};

// The description refers to these two, so they are not static.
resume_function reserve_resume, checkout_resume;

bool reserve_resume(void *memory)
{
    struct reserve_frame *frame = memory;
    frame->state = 1;
    if (!event_poll(&stock_arrived))
        return false;
    frame->state = 2;
    return true;
}

bool checkout_resume(void *memory)
{
    struct checkout_frame *frame = memory;
    if (frame->state == 0) {
        frame->reserve = (struct reserve_frame){.sku = frame->order * 100};
        frame->state = 1;
    }
    if (!reserve_resume(&frame->reserve))
        return false;
    frame->state = 2;
    return true;
}

int main(void)
{
    for (int order = 1; order <= 3; order++) {
        struct checkout_frame *frame = calloc(1, sizeof *frame);
        if (!frame)
            return 1;
        frame->order = order;
        spawn(checkout_resume, frame, "checkout", ASCOPE_HERE);
    }
    run_ready_tasks();
    puts("READY");
    fflush(stdout);

    getchar();
    event_set(&stock_arrived);
    run_ready_tasks();
}
