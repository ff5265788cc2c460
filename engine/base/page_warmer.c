#include "base/page_warmer.h"

#include "base/pages.h"
#include "base/parallel.h"

/// Arrays that are filled side by side are needed in proportion to their sizes.
static struct cold_block *coldest(struct page_warmer *warmer)
{
    struct cold_block *found = NULL;
    for (struct cold_block *block = warmer->blocks; block < warmer->blocks + warmer->count; block++)
        if (!found || (double)block->done / block->size < (double)found->done / found->size)
            found = block;
    return found;
}

static void *warm(void *argument)
{
    struct page_warmer *warmer = argument;
    pthread_mutex_lock(&warmer->lock);
    for (struct cold_block *block; (block = coldest(warmer));) {
        // A page at a time, since the call keeps other threads from mapping memory.
        char *page = block->start + block->done;
        size_t size = MIN(HUGE_PAGE, block->size - block->done);
        if ((block->done += size) == block->size)
            *block = warmer->blocks[--warmer->count];
        pthread_mutex_unlock(&warmer->lock);
        madvise(page, size, MADV_POPULATE_WRITE);
        pthread_mutex_lock(&warmer->lock);
    }
    warmer->is_working = false;
    pthread_mutex_unlock(&warmer->lock);
    return NULL;
}

void page_warmer_add(struct page_warmer *warmer, void *items, size_t count, size_t item_size)
{
    // The caller is at the first huge page before we can be.
    uintptr_t start = roundup((uintptr_t)items + 1, HUGE_PAGE);
    uintptr_t end = (uintptr_t)items + count * item_size;
    if (!items || end <= start || parallel_job_count(UINT64_MAX) == 1)
        return;
    pthread_mutex_lock(&warmer->lock);
    if (warmer->count < COUNT_OF(warmer->blocks))
        warmer->blocks[warmer->count++] = (struct cold_block){(char *)start, end - start};
    if (!warmer->is_working) {
        if (warmer->has_thread)
            pthread_join(warmer->thread, NULL);
        warmer->is_working = warmer->has_thread =
            !pthread_create(&warmer->thread, NULL, warm, warmer);
    }
    pthread_mutex_unlock(&warmer->lock);
}

void page_warmer_stop(struct page_warmer *warmer)
{
    pthread_mutex_lock(&warmer->lock);
    warmer->count = 0;
    pthread_mutex_unlock(&warmer->lock);
    if (warmer->has_thread)
        pthread_join(warmer->thread, NULL);
    warmer->has_thread = false;
}
