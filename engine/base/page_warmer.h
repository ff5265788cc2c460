/// Faults in large arrays on another processor, ahead of the thread that fills them. The kernel's
/// zeroing of fresh pages is a third of the work of a large capture.
#ifndef ENGINE_BASE_PAGE_WARMER_H
#define ENGINE_BASE_PAGE_WARMER_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/// A zeroed one is idle.
struct page_warmer {
    pthread_mutex_t lock;
    pthread_t thread;
    bool has_thread;
    bool is_working;
    struct cold_block {
        char *start;
        size_t size;
        size_t done;
    } blocks[8];
    size_t count;
};

/// Says that an array is about to be filled from its start. Its contents are never touched.
/// `items` may be NULL.
void page_warmer_add(struct page_warmer *warmer, void *items, size_t count, size_t item_size);

/// The same for the next `more` items of a vector, as far as it has room for them.
#define page_warmer_expect(warmer, vector, more)                                                   \
    page_warmer_add(warmer, (vector)->items ? (vector)->items + (vector)->count : NULL,            \
                    MIN(more, (vector)->capacity - (vector)->count), sizeof *(vector)->items)

/// Leaves it idle, with no thread.
void page_warmer_stop(struct page_warmer *warmer);

#endif
