/// A model of protothreads: a function goes on at the line that its state holds.
#ifndef EXAMPLES_MACROS_PROTOTHREAD_H
#define EXAMPLES_MACROS_PROTOTHREAD_H

struct pt {
    unsigned short lc;
};

enum pt_status { PT_WAITING, PT_ENDED };

// clang-format off
#define PT_BEGIN(pt) switch ((pt)->lc) { case 0:
#define PT_END(pt) } (pt)->lc = 0; return PT_ENDED
// clang-format on

#define PT_WAIT_UNTIL(pt, condition)                                                               \
    do {                                                                                           \
        (pt)->lc = __LINE__;                                                                       \
        __attribute__((fallthrough));                                                              \
    case __LINE__:                                                                                 \
        if (!(condition))                                                                          \
            return PT_WAITING;                                                                     \
    } while (0)

#define PT_SPAWN(pt, child, call)                                                                  \
    do {                                                                                           \
        (child)->lc = 0;                                                                           \
        PT_WAIT_UNTIL(pt, (call) == PT_ENDED);                                                     \
    } while (0)

#endif
