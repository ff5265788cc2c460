// A cache like Asio's, in the rare case that the tag which it copies over a freed frame's first
// byte is the byte that was there.
#include "task_types.h"

void **cache;

struct Tagged {
    static void *operator new(size_t size) { return std::malloc(size + 1); }
    static void operator delete(void *frame, size_t size)
    {
        auto *bytes = static_cast<volatile unsigned char *>(frame);
        // A tag of 0 stands for a block that is too large to cache.
        if (*cache || !bytes[0])
            return std::free(frame);
        bytes[size] = bytes[0];
        *cache = frame;
    }
};

NOINLINE Lazy<void, Tagged> job()
{
    co_await stage::Park{};
}

int main()
{
    void *on_the_stack = nullptr;
    cache = &on_the_stack;
    stage::report("live", launch(job()));
    job().start();
    stage::hold_still();
}
