// What a small subject needs of the C++ library, which Debian does not build for musl.
#include <cstdlib>
#include <new>

void *operator new(std::size_t size)
{
    return std::malloc(size);
}

void operator delete(void *block) noexcept
{
    std::free(block);
}

void operator delete(void *block, std::size_t) noexcept
{
    std::free(block);
}

extern "C" int __cxa_guard_acquire(char *guard)
{
    return !*guard;
}

extern "C" void __cxa_guard_release(char *guard)
{
    *guard = 1;
}

namespace std
{
void __throw_length_error(const char *)
{
    abort();
}

void __throw_bad_alloc()
{
    abort();
}

void __throw_bad_array_new_length()
{
    abort();
}
} // namespace std
