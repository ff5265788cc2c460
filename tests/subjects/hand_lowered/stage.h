/// The protocol of ../stage.h, for subjects in C.
#ifndef TESTS_SUBJECTS_HAND_LOWERED_STAGE_H
#define TESTS_SUBJECTS_HAND_LOWERED_STAGE_H

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static inline void report(const char *name, long value)
{
    printf("%s %ld\n", name, value);
}

static inline __attribute__((noreturn)) void hold_still(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    char byte;
    do {
        puts("READY");
        fflush(stdout);
    } while (read(STDIN_FILENO, &byte, 1) == 1);
    _exit(0);
}

#endif
