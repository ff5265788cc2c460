#include "analysis/wait_labels.h"

#include "base/bytes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { NOTABLE_RESOURCES = 16, MOST_LISTED = 6, LONGEST_NAME = 100 };

const char *wait_kind_name(enum ascope_wait_kind kind)
{
    static const char *const names[ASCOPE_WAIT_KIND_COUNT] = {
        [ASCOPE_WAIT_UNKNOWN] = "unknown",
        [ASCOPE_WAIT_REASON] = "other",
        [ASCOPE_WAIT_KEY] = "key",
        [ASCOPE_WAIT_TASK] = "join",
        [ASCOPE_WAIT_TIMER] = "timer",
        [ASCOPE_WAIT_READABLE] = "read",
        [ASCOPE_WAIT_WRITABLE] = "write",
        [ASCOPE_WAIT_MUTEX] = "mutex",
        [ASCOPE_WAIT_READ_LOCK] = "read lock",
        [ASCOPE_WAIT_WRITE_LOCK] = "write lock",
        [ASCOPE_WAIT_SEMAPHORE] = "semaphore",
        [ASCOPE_WAIT_SEND] = "channel send",
        [ASCOPE_WAIT_RECEIVE] = "channel receive",
        [ASCOPE_WAIT_EVENT] = "event",
        [ASCOPE_WAIT_NOTHING] = "no waker",
    };
    return names[kind];
}

void label_append(struct label_text *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(label->text + label->length, sizeof label->text - label->length, format,
                           arguments);
    va_end(arguments);
    label->length = MIN(label->length + MAX(length, 0), sizeof label->text - 1);
}

void label_append_count(struct label_text *label, uint64_t count, const char *singular,
                        const char *plural)
{
    // printf() groups digits only by the locale, and a report is to be the same everywhere.
    uint64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    label_append(label, "%" PRIu64, count / unit);
    while (unit /= 1000)
        label_append(label, ",%03" PRIu64, count / unit % 1000);
    if (plural)
        label_append(label, " %s", count == 1 ? singular : plural);
}

void label_append_duration(struct label_text *label, int64_t milliseconds)
{
    int64_t seconds = milliseconds / 1000, minutes = seconds / 60, hours = minutes / 60;
    if (!seconds)
        label_append(label, "%" PRId64 "ms", milliseconds);
    else if (!minutes)
        label_append(label, "%" PRId64 "s", seconds);
    else if (!hours)
        label_append(label, "%" PRId64 "m%02" PRId64 "s", minutes, seconds % 60);
    else if (hours < 48)
        label_append(label, "%" PRId64 "h%02" PRId64 "m", hours, minutes % 60);
    else
        label_append(label, "%" PRId64 "d%02" PRId64 "h", hours / 24, hours % 24);
}

void wait_labeller_init(struct wait_labeller *labeller, const struct ascope_snapshot *snapshot)
{
    uint32_t largest[NOTABLE_RESOURCES + 1] = {0}; // from the least up
    for (size_t i = 0; i < snapshot->resource_count; i++) {
        uint32_t count = snapshot->resources[i].waiter_count;
        if (count <= largest[0] || !may_be_notable(&snapshot->resources[i]))
            continue;
        size_t place = 0;
        for (; place < NOTABLE_RESOURCES && largest[place + 1] < count; place++)
            largest[place] = largest[place + 1];
        largest[place] = count;
    }
    *labeller = (struct wait_labeller){snapshot, largest[0] + 1};
}

/// A join of three tasks and a join of four are alike.
static bool is_repeat(const struct wait_labeller *labeller, const struct ascope_wait *first,
                      uint32_t index)
{
    return index && first[index].kind == first[index - 1].kind &&
           general_detail(labeller, &first[index]) == general_detail(labeller, &first[index - 1]);
}

/// The first of some waits whose frame is not before `frame`.
static uint32_t first_wait_from(const struct ascope_wait *waits, struct ascope_span span,
                                uint32_t frame)
{
    uint32_t low = span.first, high = span.first + span.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (waits[middle].frame < frame)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct wait_set waits_of_branch(const struct ascope_snapshot *snapshot,
                                const struct ascope_task_details *details, uint32_t leaf,
                                uint16_t marks)
{
    struct ascope_span span =
        marks & ASCOPE_MARK_NOT_AWAITED ? details->unawaited_waits : details->waits;
    if (leaf == ASCOPE_NONE || !span.count || snapshot->waits[span.first].frame == ASCOPE_NONE)
        return (struct wait_set){span, details->waits_for_all};
    uint32_t first = first_wait_from(snapshot->waits, span, leaf);
    return (struct wait_set){{first, first_wait_from(snapshot->waits, span, leaf + 1) - first},
                             details->waits_for_all};
}

uint64_t waits_signature(const struct wait_labeller *labeller, struct wait_set waits)
{
    uint64_t signature = waits.needs_all;
    for (uint32_t i = 0; i < waits.span.count; i++) {
        const struct ascope_wait *first = &labeller->snapshot->waits[waits.span.first];
        if (!is_repeat(labeller, first, i))
            signature =
                mix_hash(signature, general_detail(labeller, &first[i]) << 8 | first[i].kind);
    }
    return signature;
}

static void append_resource(const struct ascope_resource *resource, const char *noun,
                            struct label_text *label)
{
    if (resource->name)
        label_append(label, "%s \"%.*s\"", noun, LONGEST_NAME, resource->name);
    else
        label_append(label, "%s 0x%" PRIx64, noun, resource->address);
}

void resource_label(const struct ascope_resource *resource, enum ascope_wait_kind kind,
                    struct label_text *label)
{
    append_resource(resource, wait_kind_name(kind), label);
}

void hold_label(const struct ascope_snapshot *snapshot, const struct ascope_hold *hold,
                struct label_text *label)
{
    append_resource(&snapshot->resources[hold->resource],
                    hold->kind == ASCOPE_WAIT_SEND      ? "a sender of channel"
                    : hold->kind == ASCOPE_WAIT_RECEIVE ? "a receiver of channel"
                                                        : wait_kind_name(hold->kind),
                    label);
}

void wait_label(const struct wait_labeller *labeller, const struct ascope_wait *wait,
                bool is_general, struct label_text *label)
{
    bool is_descriptor = wait->kind == ASCOPE_WAIT_READABLE || wait->kind == ASCOPE_WAIT_WRITABLE;
    if (wait->kind == ASCOPE_WAIT_REASON) {
        label_append(label, "%.*s", LONGEST_NAME, wait->reason);
    } else if (wait->resource != ASCOPE_NONE && (!is_general || general_detail(labeller, wait))) {
        resource_label(&labeller->snapshot->resources[wait->resource], wait->kind, label);
    } else if (is_descriptor) {
        label_append(label, is_general ? "%s fd" : "%s fd %d", wait_kind_name(wait->kind),
                     wait->descriptor);
    } else if (is_general || wait->kind == ASCOPE_WAIT_UNKNOWN ||
               wait->kind == ASCOPE_WAIT_NOTHING ||
               (wait->kind == ASCOPE_WAIT_TIMER && wait->time_left_ms == ASCOPE_NO_TIME)) {
        label_append(label, "%s", wait_kind_name(wait->kind));
    } else if (wait->kind == ASCOPE_WAIT_TASK) {
        label_append(label,
                     !wait->task        ? "join"
                     : wait->is_address ? "join task 0x%" PRIx64
                                        : "join task %" PRIu64,
                     wait->task);
    } else {
        label_append(label, "timer (");
        label_append_duration(label, imaxabs(wait->time_left_ms));
        label_append(label, wait->time_left_ms < 0 ? " overdue)" : " left)");
    }
}

void waits_label(const struct wait_labeller *labeller, struct wait_set waits, bool is_general,
                 struct label_text *label)
{
    const char *conjunction = waits.needs_all ? " and " : " or ";
    for (uint32_t i = 0, listed = 0; i < waits.span.count; i++) {
        const struct ascope_wait *first = &labeller->snapshot->waits[waits.span.first];
        if (is_general && is_repeat(labeller, first, i))
            continue;
        if (i)
            label_append(label, "%s", conjunction);
        if (listed++ == MOST_LISTED) {
            label_append(label, is_general ? "more" : "%" PRIu32 " more", waits.span.count - i);
            return;
        }
        wait_label(labeller, &first[i], is_general, label);
    }
}
