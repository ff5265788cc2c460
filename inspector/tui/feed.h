/// The thread that captures, indexes, saves and frees, so that none of that delays a key.
#ifndef INSPECTOR_TUI_FEED_H
#define INSPECTOR_TUI_FEED_H

#include <awaitscope/browser.h>
#include <awaitscope/source.h>
#include <poll.h>

struct feed;

struct feed_options {
    const char *target;
    int pid; ///< 0 if that is a file
    struct ascope_source_options reading;
    uint64_t interval_ns; ///< the least from one capture to the next
};

/// NULL, with errno set, if it cannot start. The options must outlive it.
struct feed *feed_start(const struct feed_options *options);

enum { FEED_DESCRIPTORS = 2 };

/// One of them is ready when it is time for feed_deliver().
void feed_list_descriptors(const struct feed *feed, struct pollfd descriptors[FEED_DESCRIPTORS]);

/// Hands the browser what is new, and takes note of its query and of whether it is paused. Returns
/// the error, if the first capture has failed.
ASCOPE_MUST_CHECK struct ascope_error *feed_deliver(struct feed *feed,
                                                    struct ascope_browser *browser);

/// Captures for the browser's query without waiting for the interval.
void feed_hurry(struct feed *feed, const struct ascope_browser *browser);

/// Saves the scene that the browser shows.
void feed_save(struct feed *feed);

/// Waits for a capture under way, which may have stopped the target, and lets no other start.
void feed_hold(struct feed *feed);
void feed_release(struct feed *feed);

/// Finishes a save. False, and nothing is freed, if a capture is not over soon.
bool feed_stop(struct feed *feed);

#endif
