// `large_program COUNT`: starts COUNT tasks, each of another type, spread over all its units.
#include "task_types.h"

extern void (*__start_starters[])(int), (*__stop_starters[])(int);

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    long units = __stop_starters - __start_starters, count = std::atoi(argv[1]);
    for (long unit = 0; unit < units; unit++)
        __start_starters[unit](count * (unit + 1) / units - count * unit / units);
    stage::hold_still();
}
