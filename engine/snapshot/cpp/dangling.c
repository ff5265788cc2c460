/// Coroutines that are gone, and still on a wait list. Pointers to freed frames are everywhere, so
/// it takes more: the frame was destroyed at an await of the object that has the pointer, or the
/// list is one that live coroutines wait on.
#include "base/text.h"
#include "debuginfo/symbols.h"
#include "snapshot/cpp/wakers.h"

enum {
    OBJECT_BYTES = 128, // from the start of what is awaited to its list
    MOST_TYPES = 256,   // that are analysed only to tell whose a freed frame was
    LARGEST_FRAME = 16 << 10,
    BLOCK_SLACK = 32,
    LIST_WORDS = 10, // as in a deque
    MOST_NAMES = 4,
};

/// Whether a place may be part of the object at an address, whose size is 0 where unknown.
static bool is_part_of(const struct waker_search *search, uint64_t object, uint64_t size,
                       uint64_t place)
{
    if (place - object >= (size ? size : OBJECT_BYTES))
        return false;
    struct module *module = program_module_at(&search->builder->walker->program, place);
    return module ? module_variable_at(module, object) == module_variable_at(module, place)
                  : memory_image_block(&search->image, object) ==
                        memory_image_block(&search->image, place);
}

/// Whether the await at which a frame stands, or stood, is of the object that has `place`.
static bool awaits_near(struct waker_search *search, const struct frame_state *state,
                        uint64_t frame, uint64_t place)
{
    for (const struct frame_slot *slot = state->slots; slot < state->slots + state->slot_count;
         slot++) {
        uint64_t word = memory_image_word(&search->image, frame + slot->offset);
        // The addend may lead to a later member of the list than its first.
        if (slot->roles & SLOT_AWAITED &&
            (is_part_of(search, word, slot->reach, place) ||
             (slot->addend && (is_part_of(search, word + slot->addend, 0, place) ||
                               is_part_of(search, place, 0, word + slot->addend)))))
            return true;
    }
    const struct await_shape *await = await_shape_of(&search->guards, state);
    for (size_t i = 0; await && i < await->global_count; i++)
        if (is_part_of(search, MIN(await->globals[i], place), 0, MAX(await->globals[i], place)))
            return true;
    return false;
}

static bool has_pointer_near(const struct waker_search *search, struct range range, uint64_t place)
{
    for (uint64_t at = range.start + 2UL * WORD_SIZE; at < range.end; at += WORD_SIZE)
        if (is_part_of(search, memory_image_word(&search->image, at), 0, place))
            return true;
    return false;
}

/// free() has overwritten the two words that tell a frame's type. Its size and state are left.
static struct frame_state *state_in(struct waker_search *search, struct frame_type *type,
                                    struct range block)
{
    struct catalog *catalog = &search->builder->walker->catalog;
    if (!frame_type_is_cpp(type) || (!type->is_described && catalog->types.count > MOST_TYPES))
        return NULL;
    catalog_describe(catalog, type);
    if (type->release != RELEASE_TO_HEAP || !type->has_debug_info || !type->state_size ||
        block.end - block.start + WORD_SIZE - type->extent >= BLOCK_SLACK)
        return NULL;
    uint64_t field = block.start + type->state_offset;
    uint32_t number = low_bits(memory_image_word(&search->image, field) >> field % WORD_SIZE * 8,
                               8 * type->state_size);
    struct frame_state *state = catalog_state(catalog, type, number, false);
    if (state && state->is_destroyed)
        return catalog_state(catalog, type, number - 1, false);
    // One that frees itself at its end may have run on from the last state that it recorded.
    return state && type->outlives_its_end ? state : NULL;
}

static bool is_in_awaiter(const struct frame_state *state, uint64_t offset)
{
    for (uint32_t i = 0; i < state->awaiter_part_count; i++)
        if (offset + 2UL * WORD_SIZE >= state->awaiter_parts[i].start &&
            offset < state->awaiter_parts[i].end)
            return true;
    return false;
}

struct listing {
    uint64_t place;  ///< of the pointer
    uint64_t list;   ///< the container, or else that place
    bool is_in_use;  ///< live coroutines wait on it
    bool is_element; ///< of a container
    /// In an intrusive list, the await of the live coroutine that comes before; else NULL.
    const struct await_shape *before;
};

static bool was_listed(struct waker_search *search, const struct frame_state *state,
                       struct range block, const struct listing *listing)
{
    if (state->kind != ASCOPE_SITE_AWAIT || state->is_past_last)
        return false;
    uint64_t offset = memory_image_word(&search->image, listing->place) - block.start;
    const struct await_shape *await = await_shape_of(&search->guards, state);
    if (!await || await->drops_handle || (offset && !is_in_awaiter(state, offset)))
        return false;
    if (listing->before)
        return offset && text_equals(await->name, listing->before->name) &&
               awaits_near(search, state, block.start, listing->list);
    if (listing->is_element)
        return awaits_near(search, state, block.start, listing->list) ||
               (!await->global_count &&
                (listing->is_in_use || has_pointer_near(search, block, listing->list)));
    // An awaiter with a destructor takes itself off the list, and may leave a stale tail.
    return !(await->awaiter && await->awaiter->has_destructor) &&
           awaits_near(search, state, block.start, listing->place);
}

/// The image of a running process is not of one instant, but what it shows may still be so.
static bool is_unchanged(const struct waker_search *search, uint64_t address, size_t count)
{
    uint64_t words[LIST_WORDS];
    struct ascope_target *target = search->builder->walker->target;
    struct range range = target_readable(target, address, count * WORD_SIZE);
    bool is_same = target_read(target, address, words, range.end - range.start);
    for (size_t i = 0; is_same && i < (range.end - range.start) / WORD_SIZE; i++)
        is_same = words[i] == memory_image_word(&search->image, address + i * WORD_SIZE);
    return is_same;
}

static void report(struct waker_search *search, struct frame_state *state, const char *name,
                   const struct listing *listing, bool is_proven)
{
    struct builder *builder = search->builder;
    struct program *program = &builder->walker->program;
    if (!is_unchanged(search, listing->place, 1) ||
        !is_unchanged(search, listing->list, listing->is_element ? LIST_WORDS : 1) ||
        !is_unchanged(search, memory_image_word(&search->image, listing->place), 2))
        return;
    const char *holder = program_name_address(program, listing->list);
    const struct found_frame *host = builder_frame_around(builder, listing->list);
    struct ascope_symptom symptom = {
        ASCOPE_FINDING_DANGLING_RESUME,
        is_proven,
        ASCOPE_NONE,
        state ? builder_state_site(builder, state) : ASCOPE_NONE,
        arena_format(builder->arena, "%s has %s, and is still on a wait list", name,
                     state && state->kind == ASCOPE_SITE_DONE ? "finished" : "been destroyed"),
        arena_format(builder->arena, "it is held by %s%s%s", holder,
                     host ? ", in the frame of " : "", host ? host->state->type->function : "")};
    arena_check(builder->arena, vector_push(&builder->symptoms, symptom));
}

static void examine_freed(struct waker_search *search, const struct listing *listing)
{
    uint64_t pointer = memory_image_word(&search->image, listing->place);
    const struct image_block *block = memory_image_block(&search->image, pointer);
    if (!block || !block->is_free)
        return;
    // A block that has been merged with the one before it keeps its first two words.
    struct catalog *catalog = &search->builder->walker->catalog;
    const struct signature *signature =
        catalog_match(catalog, memory_image_word(&search->image, pointer),
                      memory_image_word(&search->image, pointer + WORD_SIZE));
    if (signature)
        catalog_describe(catalog, signature->type);
    struct range range =
        signature ? (struct range){pointer, pointer + signature->type->extent} : block->range;
    if (range.end - range.start > LARGEST_FRAME ||
        (!listing->is_element && !has_pointer_near(search, range, listing->list) &&
         !program_module_at(catalog->program, listing->place)))
        return;
    struct frame_state *found = NULL;
    size_t count = 0;
    const char *names = NULL;
    VECTOR_EACH (type, &catalog->types) {
        struct frame_state *state =
            !signature || signature->type == *type ? state_in(search, *type, range) : NULL;
        if (!state || !was_listed(search, state, range, listing))
            continue;
        found = state;
        names = count++ ? arena_format(search->builder->arena, "%s or %s", names, (*type)->function)
                        : (*type)->function;
    }
    if (count || (listing->is_in_use && pointer == range.start))
        report(search, count == 1 ? found : NULL,
               count && count <= MOST_NAMES ? names : "a coroutine", listing, listing->is_in_use);
}

/// A container is a wait list if it is all that refers to some coroutine that awaits its object.
static void find_wait_lists(struct waker_search *search, struct word_map *lists)
{
    const struct walker *walker = search->builder->walker;
    VECTOR_EACH (frame, &walker->table.frames) {
        const struct reach *reach = &search->reaches[walker_index(walker, frame)];
        const struct image_block *block =
            reach->referrers == 1 ? memory_image_block(&search->image, reach->referrer) : NULL;
        if (!block || !block->container || word_map_get(lists, block->container) ||
            memory_image_word(&search->image, reach->referrer) != frame->address ||
            !frame_is_waiting_leaf(search->builder, frame))
            continue;
        const struct await_shape *await = await_shape_of(&search->guards, frame->state);
        if (await && !await->drops_handle &&
            awaits_near(search, frame->state, frame->address, block->container))
            arena_check(search->builder->arena, word_map_set(lists, block->container, true));
    }
}

static void examine_container(struct waker_search *search, const struct image_block *block,
                              bool is_in_use)
{
    for (uint64_t place = block->filled.start; place < block->filled.end; place += WORD_SIZE) {
        struct listing listing = {place, block->container, is_in_use, true};
        uint64_t pointer = memory_image_word(&search->image, place);
        const struct found_frame *frame =
            is_in_use ? builder_frame_around(search->builder, pointer) : NULL;
        if (frame && frame->address == pointer && frame->state->kind == ASCOPE_SITE_DONE)
            report(search, frame->state, frame->state->type->function, &listing, true);
        else
            examine_freed(search, &listing);
    }
}

/// A dead frame in a pool still points at the one that awaited it.
static bool is_in_dead_frame(const struct waker_search *search, uint64_t place)
{
    struct catalog *catalog = &search->builder->walker->catalog;
    for (uint64_t at = place; place - at < OBJECT_BYTES; at -= WORD_SIZE) {
        const struct signature *signature =
            catalog_match(catalog, 0, memory_image_word(&search->image, at));
        if (signature && place + WORD_SIZE - at < signature->type->extent)
            return true;
    }
    return false;
}

static void examine_pointer(struct waker_search *search, uint64_t place)
{
    const struct image_block *block = memory_image_block(&search->image, place);
    const struct found_frame *host = builder_frame_around(search->builder, place);
    struct listing listing = {place, place};
    if ((block && block->container) || (!host && is_in_dead_frame(search, place)))
        return;
    if (host && frame_is_waiting_leaf(search->builder, host) &&
        is_in_awaiter(host->state, place - host->address)) {
        // The next in an intrusive list waits for the same object.
        for (uint32_t i = 0; i < host->state->slot_count; i++) {
            uint64_t object = host->words[i] + host->state->slots[i].addend;
            const struct image_block *next =
                memory_image_block(&search->image, memory_image_word(&search->image, place));
            if (host->state->slots[i].roles & SLOT_AWAITED && object >= PAGE_BYTES && next &&
                !range_contains(next->range, object) && object - host->address > LARGEST_FRAME &&
                has_pointer_near(search, next->range, object))
                listing = (struct listing){place, object,
                                           .before = await_shape_of(&search->guards, host->state)};
        }
    }
    examine_freed(search, &listing);
}

void wakers_report_dangling(struct waker_search *search)
{
    CLEANUP(word_map_deinit) struct word_map lists = {0};
    find_wait_lists(search, &lists);
    VECTOR_EACH (block, &search->image.blocks)
        if (block->container)
            examine_container(search, block, word_map_get(&lists, block->container));
    VECTOR_EACH (place, &search->stale_pointers)
        examine_pointer(search, *place);
}
