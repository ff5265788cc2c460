#include "target/registers.h"

#include "base/bytes.h"

struct registers registers_from_kernel(const void *words)
{
    static const uint8_t position[REGISTER_COUNT] = {
        [R15] = 0,  [R14] = 1,  [R13] = 2,  [R12] = 3,  [RBP] = 4,  [RBX] = 5,
        [R11] = 6,  [R10] = 7,  [R9] = 8,   [R8] = 9,   [RAX] = 10, [RCX] = 11,
        [RDX] = 12, [RSI] = 13, [RDI] = 14, [RIP] = 16, [RSP] = 19,
    };
    struct registers registers = {0};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers_set(&registers, number, load_word((const uint64_t *)words + position[number]));
    return registers;
}
