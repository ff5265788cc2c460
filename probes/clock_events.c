#include "clock_events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool clock_events_open(struct clock_events *events, const int *threads, size_t count,
                       uint64_t period, int program)
{
    // With no ring of its own to be mapped, one event can serve a thread on all processors and
    // still be inherited.
    const struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period,
        .inherit = true,
        .inherit_thread = true,
        .remove_on_exec = true,
    };
    if (count && !(events->descriptors = calloc(count, sizeof *events->descriptors)))
        return false;
    for (size_t i = 0; i < count; i++) {
        int event = (int)syscall(SYS_perf_event_open, &attributes, threads[i], -1, -1,
                                 PERF_FLAG_FD_CLOEXEC);
        if (event >= 0)
            events->descriptors[events->count++] = event;
        if (event < 0 ? errno != ESRCH : ioctl(event, PERF_EVENT_IOC_SET_BPF, program) != 0) {
            int cause = errno;
            clock_events_close(events);
            errno = cause;
            return false;
        }
    }
    return true;
}

void clock_events_close(struct clock_events *events)
{
    while (events->count)
        close(events->descriptors[--events->count]);
    free(events->descriptors);
    events->descriptors = NULL;
}
