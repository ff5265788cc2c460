/// For the models: says that the program has come to rest, and lets its user's debuggers read it.
#ifndef EXAMPLES_ANNOUNCE_H
#define EXAMPLES_ANNOUNCE_H

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static inline void announce(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    printf("pid %d\nREADY\n", getpid());
    fflush(stdout);
}

#endif
