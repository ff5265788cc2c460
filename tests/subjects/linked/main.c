// Names the runtime's keys, so that a linker makes copies and stubs of those in a shared library.
#include "coroutines.h"

#include <string.h>

int main(int argc, char **argv)
{
    park_task(&wrapped_descriptor, NULL);
    park_task(&split_descriptor, (void *)split_resume);
    run_task(argc > 1 && !strcmp(argv[1], "split") ? &split_descriptor : &wrapped_descriptor);
}
