/// What the user is looking at, and what each view must answer.
#ifndef ENGINE_BROWSING_STATE_H
#define ENGINE_BROWSING_STATE_H

#include "base/word_map.h"
#include "browsing/detail.h"
#include "browsing/source_pane.h"

enum view_id {
    VIEW_GROUPS,
    VIEW_TASKS,
    VIEW_TREE,
    VIEW_RESOURCES,
    VIEW_WORKERS,
    VIEW_FINDINGS,
    VIEW_FLAME,
    VIEW_COUNT,
};

enum { MOST_COLUMNS = 10, MOST_STEPS_BACK = 32, COUNTS_KEPT = 64 };

struct cursor {
    size_t row;
    size_t top;   ///< the first row on the screen
    uint64_t key; ///< of what is selected, by which it is found in the next scene
    bool has_key;
    uint64_t missed_key; ///< of a selection that has vanished and may come back, or 0
};

/// All that going back restores.
struct place {
    enum view_id view;
    struct cursor cursors[VIEW_COUNT];
    struct scope scope;
    struct line scope_name;
    uint64_t zoom; ///< the key of the call that fills the flame's width, or 0
    bool is_in_detail;
    size_t detail_row; ///< SIZE_MAX for the first that has source
    size_t detail_top;
};

/// Columns and lists only grow, so that the screen holds still from one scene to the next.
struct extents {
    int widths[MOST_COLUMNS];
    size_t rows;
};

struct ascope_browser {
    struct ascope_browser_options options;
    struct ascope_scene *scene; ///< NULL until the first
    struct ascope_feed_status status;
    struct ascope_query query;
    bool is_paused, is_typing, shows_help;
    bool is_settled; ///< the rows and the cursor are those of the scene and the query
    bool has_failed; ///< to allocate
    size_t help_top;
    struct line message;

    struct place place;
    struct step {
        struct place place;
        struct ascope_query query;
    } trail[MOST_STEPS_BACK];
    size_t trail_length;

    uint32_t task_counts[COUNTS_KEPT]; ///< the latest last
    size_t scenes_seen;
    struct word_map earlier_totals; ///< of the groups in the scene before, by key
    struct word_map closed_calls;   ///< of the tree, by key
    VECTOR(uint32_t) tree_rows;     ///< the places of the calls that those leave open

    struct detail detail;
    struct source_cache source;
    struct canvas canvas;
    struct extents extents[VIEW_COUNT];
    /// Where things were drawn last, for the mouse.
    struct {
        struct area banner, tabs[VIEW_COUNT], headings[MOST_COLUMNS], list, detail;
    } areas;
};

struct column {
    const char *heading;
    bool is_number;
    int least_width; ///< to which it may be cut; 0 for one that is whole or not there
    int spareness;   ///< a narrow screen drops the highest first, and never 0
    bool is_extra;   ///< no other is cut to make room for it
    bool keeps_end;
    bool sorts; ///< by `order`
    enum ascope_order order;
};

/// Rows are counted from the top of the list. The members from `prepare` on may be NULL.
struct view {
    const char *name;
    const char *opening; ///< what Enter does
    struct column columns[MOST_COLUMNS];
    const char *(*why_empty)(const struct ascope_browser *browser);
    size_t (*count)(const struct ascope_browser *browser);
    uint64_t (*key)(const struct ascope_browser *browser, size_t row);
    void (*describe)(struct ascope_browser *browser, size_t row);

    bool (*prepare)(struct ascope_browser *browser); ///< false if out of memory
    /// A line for each column.
    void (*fill)(struct ascope_browser *browser, size_t row, struct line *cells);
    /// In place of the table: how many lines it needs, and drawing them.
    size_t (*height)(const struct ascope_browser *browser);
    void (*draw)(struct ascope_browser *browser, struct area area);
    /// Faster than trying each row's key. SIZE_MAX if it is not there.
    size_t (*find)(const struct ascope_browser *browser, uint64_t key);
    /// Has the first say on a key, while the list has the keys and a row. True if it took it.
    bool (*press)(struct ascope_browser *browser, struct ascope_input input);
};

extern const struct view groups_view, tasks_view, tree_view, resources_view, workers_view,
    findings_view, flame_view;
extern const struct view *const views[VIEW_COUNT];

static inline const struct view *current_view(const struct ascope_browser *browser)
{
    return views[browser->place.view];
}

static inline struct cursor *current_cursor(struct ascope_browser *browser)
{
    return &browser->place.cursors[browser->place.view];
}

/// Brings the rows, the cursor and the detail up to date. False if there is no scene or no memory.
bool browser_settle(struct ascope_browser *browser);

void browser_select(struct ascope_browser *browser, size_t row);

/// Notes the place for browser_go_back(), which is false if there is none.
void browser_mark(struct ascope_browser *browser);
bool browser_go_back(struct ascope_browser *browser);

void browser_switch(struct ascope_browser *browser, enum view_id view);
void browser_follow(struct ascope_browser *browser, struct link link);

/// Lists some of the tasks, under the title of the detail.
void browser_open(struct ascope_browser *browser, struct scope scope);

/// The first row to show so that `row` is among `height` of `count`, moving the least from `top`.
size_t scroll_to(size_t top, size_t row, size_t count, int height);

/// In table.c: the headings, if there is room for them, and the rows.
void draw_table(struct ascope_browser *browser, struct area area);

/// In header.c: each takes the rows that it needs off the top of the area.
void draw_header(struct ascope_browser *browser, struct area *area);
void draw_tabs(struct ascope_browser *browser, struct area *area);

/// In help.c.
void draw_help(struct ascope_browser *browser, struct area area);
void draw_footer(struct ascope_browser *browser, struct area area);

/// In view_groups.c.
void describe_group(struct ascope_browser *browser, uint32_t group);
const char *why_no_tasks(const struct ascope_browser *browser);

/// In view_tree.c.
void describe_call(struct ascope_browser *browser, const struct call *call, uint32_t whole);

#endif
