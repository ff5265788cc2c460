#include "feed.h"

#include "cli/clocks.h"

#include <awaitscope/report.h>
#include <awaitscope/saved.h>
#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <time.h>
#include <unistd.h>

#define TARGET_SHARE 0.01
#define PATIENCE (SECOND / 2)

struct feed {
    const struct feed_options *options;
    struct ascope_source *source;
    uint64_t due; ///< when the next capture is
    pthread_t thread;
    int bell;
    int process;        ///< readable once the target has exited, or -1
    bool has_seen_exit; ///< the caller's thread has, and has woken the other
    pthread_mutex_t capturing;

    pthread_mutex_t lock; ///< of all that follows
    pthread_cond_t work;
    struct ascope_query query;
    bool is_paused, is_hurried, is_stopping;
    struct ascope_feed_status status;
    struct ascope_error *failure;
    /// A scene goes through the first three in turn.
    struct ascope_scene *fresh, *shown, *retired, *to_save;
    char message[512];
    bool is_problem;
};

static bool has_exited(const struct feed *feed)
{
    return poll(&(struct pollfd){feed->process, POLLIN}, 1, 0) > 0;
}

static void show_progress(void *context, const char *stage, double fraction)
{
    struct feed *feed = context;
    char note[sizeof feed->status.note];
    snprintf(note, sizeof note, "%s: %.0f%%", stage, 100 * fraction);
    pthread_mutex_lock(&feed->lock);
    if (strcmp(note, feed->status.note) != 0)
        eventfd_write(feed->bell, 1);
    memcpy(feed->status.note, note, strlen(note) + 1);
    pthread_mutex_unlock(&feed->lock);
}

static struct ascope_error *take_scene(struct feed *feed, const struct ascope_query *query,
                                       bool is_first, struct ascope_scene **scene)
{
    struct ascope_capture_options options = {.causes = true,
                                             .locals = query->locals_task,
                                             .locals_task = query->locals_task,
                                             .progress = is_first ? show_progress : NULL,
                                             .progress_context = feed};
    struct ascope_error *err =
        is_first ? ascope_source_open(feed->options->target, &feed->options->reading, &feed->source)
                 : NULL;
    if (err)
        return err;
    struct ascope_snapshot *snapshot;
    if (feed->process >= 0)
        ascope_source_follow_exec(feed->source);
    pthread_mutex_lock(&feed->capturing);
    err = ascope_source_capture(feed->source, &options, &snapshot);
    pthread_mutex_unlock(&feed->capturing);
    if (err && !ascope_source_target(feed->source)) {
        // A snapshot may have been saved without its findings.
        ascope_error_destroy(err);
        options.causes = false;
        err = ascope_source_capture(feed->source, &options, &snapshot);
    }
    return err ? err : ascope_scene_create(snapshot, query, scene);
}

/// A capture that was hurried is paid for by a longer rest.
static void plan_next(struct feed *feed, uint64_t start, bool is_first,
                      const struct ascope_scene *scene)
{
    uint64_t rest = ascope_source_rest_ns(feed->source, TARGET_SHARE);
    // Most of the first capture's cost is that of reading debug info, which the target never feels.
    if (is_first)
        rest = MAX(MIN(rest, 3 * SECOND),
                   (uint64_t)((double)ascope_scene_snapshot(scene)->pause_ns / TARGET_SHARE));
    uint64_t owed = feed->due - MIN(feed->due, start);
    feed->due = MAX(start + feed->options->interval_ns, now() + rest + owed);
    feed->status.cost_ns = ascope_source_cost_ns(feed->source);
    feed->status.period_ns = feed->due - start;
}

/// These three are called with the lock, and let go of it while they work.
static void capture(struct feed *feed)
{
    struct ascope_query query = feed->query;
    bool is_first = !feed->source;
    struct ascope_scene *scene = NULL, *unseen = feed->fresh;
    feed->fresh = NULL;
    feed->is_hurried = false;
    pthread_mutex_unlock(&feed->lock);
    ascope_scene_destroy(unseen);
    uint64_t start = now();
    struct ascope_error *err = take_scene(feed, &query, is_first, &scene);
    pthread_mutex_lock(&feed->lock);
    eventfd_write(feed->bell, 1);
    if (err && is_first) {
        feed->failure = err;
        feed->is_stopping = true;
        return;
    }
    struct ascope_feed_status *status = &feed->status;
    // What is read of a process while it exits must not replace the last whole snapshot.
    if (!is_first && has_exited(feed)) {
        feed->retired = scene;
        ascope_error_destroy(err);
        return;
    }
    feed->fresh = scene;
    plan_next(feed, start, is_first, scene);
    // Where there is a pidfd, only that tells an exit from an exec or a file that is missing.
    bool has_ended = err && err->code == ASCOPE_NOT_FOUND && feed->process < 0;
    status->state = !ascope_source_is_live(feed->source) ? ASCOPE_FEED_FILE
                    : !err                               ? ASCOPE_FEED_LIVE
                    : has_ended                          ? ASCOPE_FEED_ENDED
                                                         : ASCOPE_FEED_FAILING;
    bool is_file = status->state == ASCOPE_FEED_FILE;
    snprintf(status->note, sizeof status->note, "%s",
             err && !is_file ? err->cause : basename(feed->options->target));
    if (err && is_file) {
        snprintf(feed->message, sizeof feed->message, "%s", err->cause);
        feed->is_problem = true;
    }
    ascope_error_destroy(err);
}

/// The program's name comes from the target, so only its harmless characters are kept.
static void choose_name(const struct ascope_snapshot *snapshot, char *path, size_t size)
{
    char program[48], date[32];
    snprintf(program, sizeof program, "%s", snapshot->program);
    for (char *at = program; *at; at++)
        if (!isascii(*at) || !isalnum(*at))
            *at = '_';
    strftime(date, sizeof date, "%Y%m%d-%H%M%S",
             localtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    snprintf(path, size, "%s-%s.snapshot", program, date);
    for (int copy = 2; !access(path, F_OK); copy++)
        snprintf(path, size, "%s-%s-%d.snapshot", program, date, copy);
}

static void save(struct feed *feed)
{
    const struct ascope_scene *scene = feed->to_save;
    const struct ascope_snapshot *snapshot = ascope_scene_snapshot(scene);
    pthread_mutex_unlock(&feed->lock);
    char path[128];
    choose_name(snapshot, path, sizeof path);
    struct ascope_error *err =
        ascope_snapshot_save(snapshot, (struct ascope_save_options){0}, path);
    pthread_mutex_lock(&feed->lock);
    if (feed->to_save == scene)
        feed->to_save = NULL;
    snprintf(feed->message, sizeof feed->message, "%s %s", err ? "Not saved:" : "Saved",
             err ? err->cause : path);
    feed->is_problem = err;
    ascope_error_destroy(err);
    eventfd_write(feed->bell, 1);
}

static void free_retired(struct feed *feed)
{
    struct ascope_scene *scene = feed->retired;
    feed->retired = NULL;
    pthread_mutex_unlock(&feed->lock);
    ascope_scene_destroy(scene);
    pthread_mutex_lock(&feed->lock);
}

/// No capture follows, since the id may become another process's.
static void note_exit(struct feed *feed)
{
    feed->status.state = ASCOPE_FEED_ENDED;
    eventfd_write(feed->bell, 1);
}

static void *work(void *context)
{
    struct feed *feed = context;
    pthread_mutex_lock(&feed->lock);
    while (!feed->is_stopping || feed->to_save) {
        enum ascope_feed_state state = feed->status.state;
        bool goes_on = !feed->is_paused && state != ASCOPE_FEED_FILE && state != ASCOPE_FEED_ENDED;
        struct timespec due = as_timespec(feed->due);
        if (feed->to_save)
            save(feed);
        else if (feed->retired)
            free_retired(feed);
        else if (feed->source && state != ASCOPE_FEED_ENDED && has_exited(feed))
            note_exit(feed);
        else if ((feed->is_hurried && state != ASCOPE_FEED_ENDED) ||
                 (goes_on && now() >= feed->due))
            capture(feed);
        else if (goes_on)
            pthread_cond_clockwait(&feed->work, &feed->lock, CLOCK_MONOTONIC, &due);
        else
            pthread_cond_wait(&feed->work, &feed->lock);
    }
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

struct feed *feed_start(const struct feed_options *options)
{
    struct feed *feed = malloc(sizeof *feed);
    if (!feed)
        return NULL;
    *feed = (struct feed){.options = options,
                          .bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                          .process = options->pid ? pidfd_open(options->pid, 0) : -1,
                          .capturing = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .work = PTHREAD_COND_INITIALIZER,
                          .status.note = "opening the target"};
    if (feed->bell >= 0 && !(errno = pthread_create(&feed->thread, NULL, work, feed)))
        return feed;
    if (feed->bell >= 0)
        close(feed->bell);
    if (feed->process >= 0)
        close(feed->process);
    free(feed);
    return NULL;
}

void feed_list_descriptors(const struct feed *feed, struct pollfd descriptors[FEED_DESCRIPTORS])
{
    descriptors[0] = (struct pollfd){feed->bell, POLLIN};
    descriptors[1] = (struct pollfd){feed->has_seen_exit ? -1 : feed->process, POLLIN};
}

struct ascope_error *feed_deliver(struct feed *feed, struct ascope_browser *browser)
{
    pthread_mutex_lock(&feed->lock);
    eventfd_read(feed->bell, &(eventfd_t){0});
    bool was_paused = feed->is_paused;
    feed->query = *ascope_browser_query(browser);
    feed->is_paused = ascope_browser_is_paused(browser);
    // The thread frees what is retired before it captures, so that place is empty.
    if (feed->fresh && !feed->is_paused) {
        ascope_browser_show(browser, feed->fresh);
        feed->retired = feed->shown;
        feed->shown = feed->fresh;
        feed->fresh = NULL;
    }
    feed->has_seen_exit = has_exited(feed);
    if (feed->retired || feed->has_seen_exit || was_paused != feed->is_paused)
        pthread_cond_signal(&feed->work);
    ascope_browser_set_status(browser, &feed->status);
    if (*feed->message)
        ascope_browser_say(browser, feed->is_problem, feed->message);
    *feed->message = 0;
    struct ascope_error *failure = feed->failure;
    feed->failure = NULL;
    pthread_mutex_unlock(&feed->lock);
    return failure;
}

void feed_hurry(struct feed *feed, const struct ascope_browser *browser)
{
    pthread_mutex_lock(&feed->lock);
    feed->query = *ascope_browser_query(browser);
    feed->is_hurried = true;
    pthread_cond_signal(&feed->work);
    pthread_mutex_unlock(&feed->lock);
}

void feed_save(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->to_save = feed->shown;
    pthread_cond_signal(&feed->work);
    pthread_mutex_unlock(&feed->lock);
}

void feed_hold(struct feed *feed)
{
    pthread_mutex_lock(&feed->capturing);
}

void feed_release(struct feed *feed)
{
    pthread_mutex_unlock(&feed->capturing);
}

bool feed_stop(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->is_stopping = true;
    bool is_saving = feed->to_save;
    pthread_cond_signal(&feed->work);
    pthread_mutex_unlock(&feed->lock);
    struct timespec limit = as_timespec(now() + PATIENCE);
    if (pthread_clockjoin_np(feed->thread, NULL, CLOCK_MONOTONIC, is_saving ? NULL : &limit))
        return false;
    // The screen that would have shown it is gone.
    if (*feed->message) {
        ascope_write_escaped(stderr, feed->message);
        fputc('\n', stderr);
    }
    ascope_scene_destroy(feed->fresh);
    ascope_scene_destroy(feed->shown);
    ascope_scene_destroy(feed->retired);
    ascope_source_destroy(feed->source);
    ascope_error_destroy(feed->failure);
    close(feed->bell);
    if (feed->process >= 0)
        close(feed->process);
    free(feed);
    return true;
}
