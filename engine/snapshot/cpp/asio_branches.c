/// Asio runs each branch of `a || b`, `a && b` and a parallel group, and what co_spawn() is awaited
/// for, as a chain of its own. Its root has the completion handler, which owns the awaiting chain:
/// at once, or through the state that the group's branches share.
#include "base/text.h"
#include "snapshot/cpp/exceptions.h"
#include "snapshot/walker.h"
#include "target/gather.h"

enum { CONTROL_BYTES = 2 * WORD_SIZE, LARGEST_GROUP = 1024, USUAL_GROUP = 256 };

enum handler_kind { HANDLER_OTHER = 1, HANDLER_OF_COROUTINE, HANDLER_OF_GROUP };

struct branch_search {
    struct walker *walker;
    VECTOR(struct found_frame *) roots;
    struct word_map kinds; ///< by frame type
    VECTOR(struct member_of_group {
        uint64_t group;
        struct found_frame *root;
    })
    members;
};

static enum handler_kind handler_kind_of(struct branch_search *search,
                                         const struct frame_type *type)
{
    enum handler_kind kind = word_map_get(&search->kinds, (uintptr_t)type);
    if (kind)
        return kind;
    kind = !text_contains(type->symbol, "co_spawn_entry_point")       ? HANDLER_OTHER
           : text_contains(type->symbol, "parallel_group_op_handler") ? HANDLER_OF_GROUP
           : text_contains(type->symbol, "awaitable_handler") ||
                   text_contains(type->symbol, "awaitable_async_op_handler")
               ? HANDLER_OF_COROUTINE
               : HANDLER_OTHER;
    walker_check(search->walker, word_map_set(&search->kinds, (uintptr_t)type, kind));
    return kind;
}

/// The innermost frame of the chain whose root's promise a word points at, if that awaits a group
/// or a spawned task. The root's promise points at it.
static struct found_frame *awaiting_frame(struct walker *walker, uint64_t word,
                                          const struct found_frame *branch)
{
    struct found_frame *root = frame_table_find(&walker->table, word, branch);
    if (!root || root == branch || !root->state->type->has_named_parent ||
        root->link == LINK_CERTAIN || word != root->address + root->state->type->promise.start)
        return NULL;
    uint64_t words[USUAL_GROUP / WORD_SIZE];
    struct range promise = root->state->type->promise;
    size_t size = MIN(sizeof words, promise.end - promise.start);
    for (size_t i = target_read(walker->target, word, words, size) ? size / WORD_SIZE : 0; i--;) {
        struct found_frame *top = frame_table_find(&walker->table, words[i], root);
        const char *names[] = {top ? top->state->awaiter : NULL,
                               top ? top->state->type->symbol : NULL};
        bool awaits_branches = false;
        for (size_t j = 0; j < COUNT_OF(names); j++)
            awaits_branches |= text_contains(names[j], "parallel_group") ||
                               text_contains(names[j], "initiate_co_spawn");
        if (top && top != root && frame_is_active(top) && !top->is_running &&
            (awaits_branches || !names[0]) && walker_descends_from(walker, top, root) &&
            !walker_descends_from(walker, top, branch))
            return top;
    }
    return NULL;
}

static struct range locate_root(void *context, size_t index)
{
    const struct found_frame *root = ((struct branch_search *)context)->roots.items[index];
    return (struct range){root->address + root->state->type->promise.end,
                          root->address + root->state->type->extent};
}

static void examine_root(void *context, size_t index, const uint8_t *bytes)
{
    struct branch_search *search = context;
    struct found_frame *root = search->roots.items[index];
    struct range range = locate_root(context, index);
    bool is_in_group = handler_kind_of(search, root->state->type) == HANDLER_OF_GROUP;
    for (size_t at = -range.start % WORD_SIZE;
         bytes && !root->link && at + 2UL * WORD_SIZE <= range.end - range.start; at += WORD_SIZE) {
        uint64_t word = load_word(bytes + at), next = load_word(bytes + at + WORD_SIZE);
        struct found_frame *parent =
            is_in_group ? NULL : awaiting_frame(search->walker, word, root);
        if (parent && !parent->has_child)
            walker_set_parent(search->walker, root, parent, LINK_SHARED);
        // A shared pointer to an object that follows its own counts.
        if (is_in_group && next >= PAGE_BYTES && word - next - CONTROL_BYTES <= CONTROL_BYTES)
            walker_check(search->walker, vector_push(&search->members, {next, root}));
    }
}

static struct range locate_group(void *context, size_t index)
{
    const struct branch_search *search = context;
    return target_readable(search->walker->target, search->members.items[index].group - WORD_SIZE,
                           LARGEST_GROUP);
}

static void examine_group(void *context, size_t index, const uint8_t *bytes)
{
    struct branch_search *search = context;
    struct walker *walker = search->walker;
    struct found_frame *root = search->members.items[index].root;
    struct range range = locate_group(context, index);
    if (!bytes || range.end - range.start < USUAL_GROUP / 2)
        return;
    // The word before the group is its size, where the allocator is glibc's.
    uint64_t size = chunk_size(load_word(bytes));
    bool is_sized = root->block == BLOCK_OWN && size >= SMALLEST_CHUNK;
    size = MIN(range.end - range.start, is_sized ? size : USUAL_GROUP);
    for (size_t at = WORD_SIZE; !root->link && at + WORD_SIZE <= size; at += WORD_SIZE) {
        struct found_frame *parent = awaiting_frame(walker, load_word(bytes + at), root);
        if (!parent)
            continue;
        // The results follow the handler.
        const char *thrown =
            parent->has_child
                ? NULL
                : exception_held_in(&walker->program,
                                    (struct range){range.start + at, range.start + size});
        walker_set_parent(walker, root, parent, LINK_SHARED);
        if (thrown)
            walker_check(walker,
                         word_map_set(&walker->thrown_beside, root->address, (uintptr_t)thrown));
    }
}

void walker_link_asio_branches(struct walker *walker)
{
    struct branch_search search = {walker};
    bool has_branches = false;
    VECTOR_EACH (type, &walker->catalog.types)
        has_branches |=
            (*type)->has_named_parent && handler_kind_of(&search, *type) != HANDLER_OTHER;
    for (size_t i = 0; has_branches && i < walker->table.frames.count; i++) {
        struct found_frame *frame = &walker->table.frames.items[i];
        if (!frame->link && frame_is_active(frame) && !frame->has_changed &&
            handler_kind_of(&search, frame->state->type) != HANDLER_OTHER)
            walker_check(walker, vector_push(&search.roots, frame));
    }
    walker_check(
        walker,
        !target_gather(walker->target,
                       &(struct gather){search.roots.count, locate_root, examine_root, &search}) &&
            vector_sort_by_key(&search.members) &&
            !target_gather(walker->target, &(struct gather){search.members.count, locate_group,
                                                            examine_group, &search}));
    word_map_deinit(&search.kinds);
    free(search.roots.items);
    free(search.members.items);
}
