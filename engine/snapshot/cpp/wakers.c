/// A coroutine is lost if nothing refers to it but its own callers. All memory that is in use
/// counts, whether or not a pointer leads to it: the optimizer drops pointers that the source
/// keeps. Only the frames of suspended coroutines count no more than they can themselves be
/// resumed.
#include "snapshot/cpp/wakers.h"

#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/symbols.h"
#include "snapshot/causes.h"

#include <sys/syscall.h>

/// With more, a second look at all memory would take about as long as the capture.
enum { MOST_FRAMES = 200000, ADDRESS_BITS = 48 };

static void read_later(struct waker_search *search, uint64_t base, struct range range)
{
    arena_check(search->builder->arena,
                vector_push(&search->pending, {base + range.start, base + range.end}));
}

static void read_frame(struct waker_search *search, const struct found_frame *frame)
{
    struct reach *reach = &search->reaches[walker_index(search->builder->walker, frame)];
    if (!reach->is_read && frame->state->kind != ASCOPE_SITE_DONE)
        read_later(search, frame->address, (struct range){0, frame->state->type->extent});
    reach->is_read = true;
}

static void read_with_callers(struct waker_search *search, const struct found_frame *frame)
{
    const struct walker *walker = search->builder->walker;
    for (; frame && !search->reaches[walker_index(walker, frame)].can_run;
         frame = walker_parent(walker, frame)) {
        search->reaches[walker_index(walker, frame)].can_run = true;
        read_frame(search, frame);
    }
}

static void follow(struct waker_search *search, uint64_t place, uint64_t pointer, bool is_in_frame)
{
    const struct found_frame *frame = builder_frame_around(search->builder, pointer);
    struct image_block *block = frame ? NULL : memory_image_block(&search->image, pointer);
    if (block && block->is_sole_share) {
        block->is_sole_share = false;
        read_later(search, 0, block->range);
    }
    if (block && block->is_free && place)
        arena_check(search->builder->arena, vector_push(&search->stale_pointers, place));
    if (!frame)
        return;
    struct reach *reach = &search->reaches[walker_index(search->builder->walker, frame)];
    if (!is_in_frame) {
        reach->referrer = place;
        reach->referrers++;
    }
    if (!frame->has_child) {
        read_with_callers(search, frame);
    } else if (!frame_is_named_by(frame, pointer)) {
        // It points at one of the frame's locals, such as an event that its child waits for.
        read_frame(search, frame);
    } else if (!reach->is_promise_read) {
        // A task's owner can reach the innermost frame only if the promise keeps track of that.
        reach->is_promise_read = true;
        read_later(search, frame->address, frame->state->type->promise);
    }
}

/// `is_pending` is false for memory that is read only as far as it is in no frame or shared object.
static void read_range(struct waker_search *search, struct range range, bool is_pending)
{
    const struct memory_image *image = &search->image;
    uint64_t lowest = image->parts.items[0].range.start;
    for (uint64_t place = roundup(range.start, WORD_SIZE); place < range.end;) {
        const struct image_part *part = vector_floor(&image->parts, place);
        if (!part || place >= part->range.end) {
            place += WORD_SIZE;
            continue;
        }
        for (; place < MIN(range.end, part->range.end); place += WORD_SIZE) {
            // The upper bits may be a tag.
            uint64_t pointer =
                low_bits(part->words[(place - part->range.start) / WORD_SIZE], ADDRESS_BITS);
            if (pointer < lowest)
                continue;
            const struct image_block *block = is_pending ? NULL : memory_image_block(image, place);
            if (block && (block->is_sole_share || (place < block->storage_end &&
                                                   !range_contains(block->maybe_filled, place))))
                continue;
            bool is_in_frame = builder_frame_around(search->builder, place);
            if (is_pending || !is_in_frame)
                follow(search, place, pointer, is_in_frame);
        }
    }
}

static void read_registers(struct waker_search *search, const struct registers *registers)
{
    for (unsigned i = 0; i < PROGRAM_COUNTER; i++)
        if (registers_have(registers, i))
            follow(search, 0, registers->values[i], false);
}

static void read_pending(struct waker_search *search)
{
    while (search->pending.count)
        read_range(search, search->pending.items[--search->pending.count], true);
}

static void read_all(struct waker_search *search)
{
    const struct builder *builder = search->builder;
    VECTOR_EACH (frame, &builder->walker->table.frames)
        if (builder_frame_of(builder, frame) != ASCOPE_NONE &&
            frame->state->kind != ASCOPE_SITE_DONE &&
            (frame->has_child
                 ? !frame_is_at_rest(builder, frame)
                 : !frame_is_waiting_leaf(builder, frame) || frame->state->type->has_named_parent))
            read_with_callers(search, frame);
    VECTOR_EACH (stack, &builder->walker->stacks)
        VECTOR_EACH (frame, &stack->frames)
            read_registers(search, &frame->registers);
    VECTOR_EACH (range, &search->image.used)
        read_range(search, *range, false);
    read_pending(search);
}

/// Whether the program can give a pointer to the kernel, to have it back with an event.
static bool lends_to_kernel(const struct walker *walker)
{
    static const char *const calls[] = {"epoll_ctl", "io_uring",     "io_submit", "aio_",
                                        "mq_notify", "timer_create", "uv_",       NULL};
    VECTOR_EACH (mapping, &walker->target->mappings)
        if (text_contains(mapping->path, "io_uring") || text_contains(mapping->path, "[aio]"))
            return true;
    struct symbol symbol;
    if (module_find_symbol(walker->program.main, calls[0], &symbol))
        return true;
    VECTOR_EACH (module, &walker->program.modules)
        for (const char *const *call = calls; *call; call++)
            if (module_imports(*module, *call))
                return true;
    return false;
}

/// Of a blocked thread only some registers are known, and one that sleeps until a timer is due may
/// have that timer's coroutine in another. Returns whether all such registers have been read.
static bool read_sleepers_registers(struct waker_search *search)
{
    struct ascope_target *target = search->builder->walker->target;
    VECTOR_EACH (known, &target->threads) {
        struct thread thread = {.id = known->id, .registers = known->registers};
        long call = known->system_call;
        bool is_timed = call == SYS_nanosleep || call == SYS_clock_nanosleep ||
                        (call == SYS_futex &&
                         thread.registers.values[target->architecture->system_call_arguments[3]]);
        // One that is at work may have it in a vector register.
        if (!search->builder->threads.items[known - target->threads.items].is_blocked &&
            !known->has_exited)
            return false;
        if (!is_timed || registers_have_callee_saved(&thread.registers, target->architecture))
            continue;
        if (!target->motion || !target->motion->complete_registers(target, &thread))
            return false;
        read_registers(search, &thread.registers);
    }
    read_pending(search);
    return true;
}

static void report_lost(struct waker_search *search)
{
    struct builder *builder = search->builder;
    const struct walker *walker = builder->walker;
    int has_seen_all = -1;
    VECTOR_EACH (frame, &walker->table.frames) {
        if (search->reaches[walker_index(walker, frame)].can_run ||
            !frame_is_waiting_leaf(builder, frame) || may_be_between_pulls(frame->state) ||
            word_map_get(&search->has_wait, builder_frame_of(builder, frame)))
            continue;
        const struct await_shape *await = await_shape_of(&search->guards, frame->state);
        // To await this is to ask for no wake-up.
        if (!await || text_ends_with(await->name, "::suspend_always") ||
            frame_has_timeout_above(builder, &search->guards, frame))
            continue;
        if (!await->drops_handle && has_seen_all < 0)
            has_seen_all = !lends_to_kernel(walker) && read_sleepers_registers(search);
        if ((!await->drops_handle && !has_seen_all) ||
            search->reaches[walker_index(walker, frame)].can_run)
            continue;
        arena_check(
            builder->arena,
            vector_push(&builder->symptoms,
                        {ASCOPE_FINDING_LOST_WAKEUP, true, builder_frame_of(builder, frame),
                         ASCOPE_NONE, "nothing that can run has a way to resume this coroutine",
                         await->drops_handle
                             ? "its await keeps the handle nowhere"
                             : "no memory in use has its handle or its awaiter's address, but for "
                               "what suspended coroutines like it own alone"}));
    }
}

void causes_of_cpp_wakers(struct builder *builder)
{
    struct walker *walker = builder->walker;
    const frame_list *frames = &walker->table.frames;
    bool has_cpp = false;
    VECTOR_EACH (type, &walker->catalog.types)
        has_cpp |= frame_type_is_cpp(*type);
    if (!has_cpp || frames->count > MOST_FRAMES)
        return;
    struct waker_search search = {builder, .guards = {&walker->program, builder->arena},
                                  .reaches = calloc(frames->count + 1, sizeof *search.reaches)};
    if (arena_check(builder->arena, search.reaches) && memory_image_init(&search.image, walker)) {
        VECTOR_EACH (wait, &builder->waits)
            arena_check(builder->arena, word_map_set(&search.has_wait, wait->frame, true));
        read_all(&search);
        report_lost(&search);
        wakers_report_dangling(&search);
        wakers_mark_ready(&search);
        wakers_name_keepers(&search);
    }
    memory_image_deinit(&search.image);
    word_map_deinit(&search.guards.answers);
    word_map_deinit(&search.has_wait);
    free(search.reaches);
    free(search.pending.items);
    free(search.stale_pointers.items);
}
