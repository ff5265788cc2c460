#include "snapshot/cpp/exceptions.h"

#include "debuginfo/names.h"
#include "snapshot/causes.h"
#include "snapshot/cpp/listed_frames.h"

enum { LARGEST_HOLDER = 1024, LONGEST_NAME = 1024, MOST_OWNERS = 1 << 16, MOST_EXAMINED = 4096 };

/// What comes before a thrown object, by the Itanium ABI. The two runtimes differ in which of the
/// first two words counts the owners, and leave the other 0.
struct exception_header {
    uint64_t owners[2];
    uint64_t type;
    uint64_t others[9];
    char vendor[8]; ///< backwards
    uint64_t unwinder[3];
};

static const char *exception_at(struct program *program, uint64_t object)
{
    struct exception_header header;
    uint64_t name;
    if (object % (2UL * WORD_SIZE) || !target_extent_at(program->target, object - sizeof header) ||
        !target_read(program->target, object - sizeof header, &header, sizeof header) ||
        (header.owners[0] | header.owners[1]) - 1 >= MOST_OWNERS ||
        memcmp(header.vendor, "\0++C", 4) != 0 ||
        !program_read(program, header.type + WORD_SIZE, &name, sizeof name))
        return NULL;
    const char *mangled = program_read_string(program, name, LONGEST_NAME, &program->arena);
    // As the symbol of the type's name. A star marks a type that is local to its file.
    const char *symbol =
        mangled ? arena_format(&program->arena, "_ZTS%s", mangled + (*mangled == '*')) : NULL;
    const char *text = symbol ? name_from_symbol(&program->arena, symbol) : NULL;
    const char *lead = text ? strstr(text, " for ") : NULL;
    return lead ? lead + strlen(" for ") : mangled;
}

const char *exception_held_in(struct program *program, struct range range)
{
    uint64_t words[LARGEST_HOLDER / WORD_SIZE];
    range =
        target_readable(program->target, range.start, MIN(range.end - range.start, sizeof words));
    size_t size = range.end - range.start;
    const char *type = NULL;
    if (target_read(program->target, range.start, words, size))
        for (size_t i = 0; !type && i < size / WORD_SIZE; i++)
            type = exception_at(program, words[i]);
    return type;
}

static void report(struct builder *builder, uint32_t waiting, struct frame_state *thrower,
                   const char *type)
{
    struct ascope_symptom symptom = {
        ASCOPE_FINDING_HIDDEN_EXCEPTION,
        false,
        waiting,
        thrower ? builder_state_site(builder, thrower) : ASCOPE_NONE,
        arena_format(builder->arena, "one branch has thrown %s, and another still waits", type),
        "the exception is kept until the waiting branch ends"};
    arena_check(builder->arena, vector_push(&builder->symptoms, symptom));
}

/// The first innermost frame below one of the walker's, if its whole task is suspended.
static uint32_t waiting_below(const struct builder *builder, const struct found_frame *branch)
{
    uint32_t frame = builder_frame_of(builder, branch);
    if (!frame_is_at_rest(builder, branch) ||
        builder_task_of(builder, frame)->state != ASCOPE_TASK_SUSPENDED)
        return ASCOPE_NONE;
    while (frame + 1 < builder->frames.count && builder->frames.items[frame + 1].parent == frame)
        frame++;
    return builder->sites.items[builder->frames.items[frame].site].kind == ASCOPE_SITE_AWAIT
               ? frame
               : ASCOPE_NONE;
}

void builder_show_exceptions(struct builder *builder)
{
    const struct word_map *thrown = &builder->walker->thrown_beside;
    for (size_t i = 0; i < thrown->capacity && !builder->arena->failed; i++) {
        uint64_t root = thrown->entries[i].key;
        const struct found_frame *branch =
            thrown->entries[i].value ? builder_frame_around(builder, root) : NULL;
        uint32_t waiting = branch ? waiting_below(builder, branch) : ASCOPE_NONE;
        if (waiting == ASCOPE_NONE)
            continue;
        struct ascope_site site = builder->sites.items[builder->frames.items[waiting].site];
        site.wait = arena_format(&builder->walker->program.arena, "%s%sanother branch threw %s",
                                 site.wait ? site.wait : "", site.wait ? "; " : "",
                                 (const char *)word_map_get_pointer(thrown, root));
        builder->frames.items[waiting].site = builder_site(builder, site);
    }
}

struct failure {
    struct frame_state *state;
    const char *type;
};

/// Notes, for each finished frame with an exception, the objects that its promise points at.
static void list_failures(struct builder *builder, struct word_map *failures)
{
    struct program *program = &builder->walker->program;
    size_t examined = 0;
    VECTOR_EACH (task, &builder->tasks) {
        const struct found_frame *frame = task->state == ASCOPE_TASK_FINISHED && !task->details
                                              ? builder_frame_around(builder, task->id)
                                              : NULL;
        if (!frame || frame->marks || ++examined > MOST_EXAMINED)
            continue;
        struct range promise = frame->state->type->promise;
        struct failure found = {
            frame->state, exception_held_in(program, (struct range){frame->address + promise.start,
                                                                    frame->address + promise.end})};
        void *failure = found.type ? arena_copy(&program->arena, &found, sizeof found) : NULL;
        for (uint32_t i = 0; failure && i < frame->state->slot_count; i++)
            if (frame->words[i])
                arena_check(builder->arena,
                            word_map_set(failures, frame->words[i], (uintptr_t)failure));
    }
}

/// Whether a pointer leads to the parent, or to what the parent's await uses.
static bool is_meeting_point(const struct found_frame *parent, uint64_t pointer)
{
    enum { NEARBY = 64 };
    const struct frame_state *state = parent->state;
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].roles & SLOT_UPWARD && parent->words[i] == pointer)
            return false;
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].roles & SLOT_AWAITED &&
            pointer - (parent->words[i] + state->slots[i].addend) + NEARBY < 2UL * NEARBY)
            return true;
    return pointer - parent->address < state->type->extent;
}

static void examine_branch(struct builder *builder, const struct found_frame *branch,
                           const struct word_map *failures, struct word_map *seen)
{
    const struct found_frame *parent = walker_parent(builder->walker, branch);
    for (uint32_t i = 0; i < branch->state->slot_count; i++) {
        uint64_t point = branch->words[i];
        uint16_t reach = branch->state->slots[i].reach;
        const struct failure *failure = word_map_get_pointer(failures, point);
        // A child that was awaited earlier points at its parent just as this one does.
        if (frame_is_named_by(parent, point) || !is_meeting_point(parent, point) ||
            word_map_get(seen, point) || (!failure && (!reach || seen->count >= MOST_EXAMINED)))
            continue;
        arena_check(builder->arena, word_map_set(seen, point, true));
        const char *type = failure ? failure->type
                                   : exception_held_in(&builder->walker->program,
                                                       (struct range){point, point + reach});
        uint32_t waiting = type ? waiting_below(builder, branch) : ASCOPE_NONE;
        if (waiting != ASCOPE_NONE)
            report(builder, waiting, failure ? failure->state : NULL, type);
    }
}

void causes_of_cpp_exceptions(struct builder *builder)
{
    struct walker *walker = builder->walker;
    if (!walker->has_indirect_links)
        return;
    CLEANUP(word_map_deinit) struct word_map failures = {0};
    CLEANUP(word_map_deinit) struct word_map seen = {0};
    list_failures(builder, &failures);
    VECTOR_EACH (frame, &walker->table.frames) {
        if (frame->link != LINK_COUNTED && frame->link != LINK_SHARED)
            continue;
        const char *type = word_map_get_pointer(&walker->thrown_beside, frame->address);
        uint32_t waiting = type ? waiting_below(builder, frame) : ASCOPE_NONE;
        if (waiting != ASCOPE_NONE)
            report(builder, waiting, NULL, type);
        else if (!frame->state->type->has_named_parent)
            examine_branch(builder, frame, &failures, &seen);
    }
}
