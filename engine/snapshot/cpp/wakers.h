/// What in a program's memory could still resume each C++ coroutine.
#ifndef ENGINE_SNAPSHOT_CPP_WAKERS_H
#define ENGINE_SNAPSHOT_CPP_WAKERS_H

#include "dialects/cpp/guards.h"
#include "snapshot/cpp/listed_frames.h"
#include "snapshot/cpp/memory_image.h"

struct waker_search {
    struct builder *builder;
    struct memory_image image;
    struct guard_catalog guards;
    /// For each of the walker's frames.
    struct reach {
        uint64_t referrer;  ///< the last place that was found to point into it
        uint32_t referrers; ///< how many were, outside frames
        bool is_promise_read;
        bool is_read;
        bool can_run;
    } * reaches;
    struct word_map has_wait; ///< by the snapshot's frames
    VECTOR(struct range) pending;
    /// The words in use that point into free blocks.
    VECTOR(uint64_t) stale_pointers;
};

/// In dangling.c: adds symptoms for the coroutines that are gone, and still on a wait list.
void wakers_report_dangling(struct waker_search *search);

/// In keepers.c: adds a symptom for each kind of finished coroutine whose keeper has a name.
void wakers_name_keepers(struct waker_search *search);

/// In run_queues.c: marks the tasks that are queued behind a running one as ready.
void wakers_mark_ready(struct waker_search *search);

#endif
