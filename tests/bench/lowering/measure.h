// What the C and C++ workloads share. measure.c times them.
#ifndef BENCH_LOWERING_MEASURE_H
#define BENCH_LOWERING_MEASURE_H

#ifdef __cplusplus
extern "C" {
#endif

enum leaf_kind { LEAF_READY, LEAF_YIELDS, LEAF_PARKED };

enum { DEPTH = 10 };

#define EACH_LEVEL(LEVEL)                                                                          \
    LEVEL(level_1, leaf)                                                                           \
    LEVEL(level_2, level_1)                                                                        \
    LEVEL(level_3, level_2)                                                                        \
    LEVEL(level_4, level_3)                                                                        \
    LEVEL(level_5, level_4)                                                                        \
    LEVEL(level_6, level_5)                                                                        \
    LEVEL(level_7, level_6)                                                                        \
    LEVEL(level_8, level_7)                                                                        \
    LEVEL(level_9, level_8)                                                                        \
    LEVEL(top, level_9)

// Keeps a loop from being folded into a formula.
static inline long opaque(long value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

long resident_bytes(void);

// These give a checksum.
long chain_workload(long rounds, enum leaf_kind kind);
long recursion_workload(long rounds);
long generator_workload(long steps);

// How much the process grows while that many chains wait at their leaves.
long parked_bytes(long tasks);

#ifdef __cplusplus
}
#endif

#endif
