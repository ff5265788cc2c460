// `late_loader LIBRARY ARGUMENTS...` has no coroutines until it loads a library and runs its
// main().
#include <dlfcn.h>

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : nullptr;
    if (!library)
        return 2;
    return reinterpret_cast<int (*)(int, char **)>(dlsym(library, "main"))(argc - 1, argv + 1);
}
