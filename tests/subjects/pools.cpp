// Live and dead frames in the pools and arenas that programs give their promises.
#include "mortal_tasks.h"

#include <memory_resource>

/// Keeps the resource behind the frame, as std::generator keeps its allocator.
struct FromResource {
    static inline std::pmr::memory_resource *current;

    static size_t padded(size_t size) { return (size + 7) / 8 * 8; }
    static void *operator new(size_t size)
    {
        char *block = static_cast<char *>(current->allocate(padded(size) + sizeof current));
        std::memcpy(block + padded(size), &current, sizeof current);
        return block;
    }
    static void operator delete(void *block, size_t size)
    {
        std::pmr::memory_resource *resource;
        std::memcpy(&resource, static_cast<char *>(block) + padded(size), sizeof resource);
        resource->deallocate(block, padded(size) + sizeof resource);
    }
};

void use_resource(std::pmr::memory_resource *resource)
{
    FromResource::current = resource;
    mortal::live_and_die<8, FromResource>(1000);
}

/// A thread's list of free blocks, which runs through them.
struct FreeList {
    static constexpr size_t block_size = 256;
    static inline thread_local void *first;

    static void *operator new(size_t size)
    {
        if (size > block_size)
            std::abort();
        char *slab = first ? nullptr : static_cast<char *>(std::malloc(64 * block_size));
        for (size_t i = 0; slab && i < 64; i++)
            operator delete(slab + i * block_size);
        return std::exchange(first, *static_cast<void **>(first));
    }
    static void operator delete(void *block)
    {
        std::memcpy(block, &first, sizeof first);
        first = block;
    }
};

/// Keeps a few blocks untouched, and frees the rest. It ends up full.
struct SmallCache {
    static constexpr size_t block_size = 256;
    static inline void *blocks[8];
    static inline size_t count;

    static void *operator new(size_t size)
    {
        return size > block_size ? nullptr : count ? blocks[--count] : std::malloc(block_size);
    }
    static void operator delete(void *block)
    {
        if (count < std::size(blocks))
            blocks[count++] = block;
        else
            std::free(block);
    }
};

int main(int argc, char **argv)
{
    using namespace std::pmr;
    stage::play(
        argc, argv,
        {{"pool_resource", [] { use_resource(new unsynchronized_pool_resource); }},
         {"synchronized_pool_resource", [] { use_resource(new synchronized_pool_resource); }},
         {"new_delete_resource", [] { use_resource(new_delete_resource()); }},
         {"monotonic_buffer_resource", [] { use_resource(new monotonic_buffer_resource); }},
         {"free_list", [] { mortal::live_and_die<8, FreeList>(1000); }},
         {"small_cache", [] { mortal::live_and_die<8, SmallCache>(1000); }}});
}
