/// The lines that describe the selection, and where each leads.
#ifndef ENGINE_BROWSING_DETAIL_H
#define ENGINE_BROWSING_DETAIL_H

#include "browsing/line.h"
#include "browsing/scene.h"

struct link {
    enum { LINK_NONE, LINK_TASK, LINK_RESOURCE, LINK_SCOPE } kind;
    enum scope_kind scope;
    uint64_t key;  ///< a task's id, a resource's address, or the scope's key
    uint64_t held; ///< the address of a resource, if the link is to the task's hold on it
};

struct detail_line {
    struct line text;
    uint32_t site; ///< whose source goes with it, or ASCOPE_NONE
    struct link link;
    bool is_onward; ///< the link leads toward the cause of a wait
};

struct detail {
    struct ascope_scene *scene;
    const struct ascope_query *query;
    int width; ///< at which prose is wrapped
    struct line title;
    struct line subject; ///< completes "20 tasks ...", for a list of the selection's tasks
    uint32_t task;       ///< the one that is shown, or ASCOPE_NONE
    VECTOR(struct detail_line) lines;
    struct detail_line overflow;
};

void detail_start(struct detail *detail, struct ascope_scene *scene,
                  const struct ascope_query *query);

/// Starts a line. It is valid until the next, and past the pane's limit it is not kept.
struct detail_line *detail_add(struct detail *detail, enum ascope_ink ink, const char *text);

/// A line that counts what is left out, as in "… 3 more frames".
void detail_add_rest(struct detail *detail, size_t count, const char *singular, const char *plural);

/// As many lines as the text needs.
void detail_add_prose(struct detail *detail, enum ascope_ink ink, const char *label,
                      const char *text);

/// The frames from a leaf to its root.
void detail_add_stack(struct detail *detail, uint32_t leaf, bool has_locals);

/// Ends a line with a preposition and a site, whose source it then shows. Takes ASCOPE_NONE.
void detail_end_at(struct detail *detail, struct detail_line *line, const char *preposition,
                   uint32_t site);

/// `row`, or for SIZE_MAX the first line that has source of the program's own.
size_t detail_row(const struct detail *detail, size_t row);

/// In task_detail.c. The branch that ends in `leaf` comes first.
void detail_add_task(struct detail *detail, uint32_t index, uint32_t leaf);
void detail_add_holders(struct detail *detail, const struct ascope_resource *resource,
                        const char *indent);
/// A line that names a task, says where it is, and leads to it.
struct detail_line *detail_add_task_link(struct detail *detail, const char *lead, uint32_t index);

/// In phrases.c: the pieces that rows and details share.
void phrase_function(struct line *line, struct ascope_scene *scene, uint32_t site);
void phrase_place(struct line *line, struct ascope_scene *scene, uint32_t site);
/// Fills two cells with the function and the place of the innermost frame of the program's own.
void phrase_position(struct line *cells, struct ascope_scene *scene, uint32_t leaf);
void phrase_task(struct line *line, struct ascope_scene *scene, uint32_t task);
void phrase_holder(struct line *line, struct ascope_scene *scene, const struct ascope_hold *hold);
void phrase_state(struct line *line, enum ascope_task_state state);
/// What the branches wait for, after what is unusual about them: with `has_state`, that too.
void phrase_wait(struct line *line, struct ascope_scene *scene, struct branches branches,
                 bool has_mixed_waits, bool has_state);
void phrase_age(struct line *line, enum ascope_ink ink, int64_t milliseconds);

/// Of all frames from this one up.
uint16_t marks_above(const struct ascope_snapshot *snapshot, uint32_t frame);

/// Where a hold was taken, or ASCOPE_NONE.
static inline uint32_t hold_site(const struct ascope_scene *scene, const struct ascope_hold *hold)
{
    return text_relation_site(&scene->writer, NULL, &(struct ascope_relation){.hold = hold});
}

#endif
