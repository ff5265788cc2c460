/// The view model of `top`: snapshots and keys go in, and a grid of characters comes out. It knows
/// nothing of terminals, threads or clocks.
#ifndef AWAITSCOPE_BROWSER_H
#define AWAITSCOPE_BROWSER_H

#include <awaitscope/snapshot.h>

/// A snapshot with the indexes that let a key be answered at once.
struct ascope_scene;
struct ascope_browser;

enum ascope_order {
    ASCOPE_ORDER_ID,
    ASCOPE_ORDER_STATE,
    ASCOPE_ORDER_AGE,
    ASCOPE_ORDER_BUSY,
    ASCOPE_ORDER_SCHEDULED,
    ASCOPE_ORDER_IDLE,
    ASCOPE_ORDER_COUNT,
};

/// What the user has asked to see. It is a plain value, so that another thread can have a copy.
struct ascope_query {
    char filter[96];
    enum ascope_order order;
    bool is_reversed;
    bool shows_libraries;
    uint64_t locals_task; ///< whose locals the next capture is to read, or 0
};

/// Takes over the snapshot, even if it fails. This is the slow part, and any thread may do it.
ASCOPE_MUST_CHECK struct ascope_error *ascope_scene_create(struct ascope_snapshot *snapshot,
                                                           const struct ascope_query *query,
                                                           struct ascope_scene **scene);

/// Any thread may read it, even while the scene is shown.
const struct ascope_snapshot *ascope_scene_snapshot(const struct ascope_scene *scene);

/// Accepts NULL.
void ascope_scene_destroy(struct ascope_scene *scene);

struct ascope_browser_options {
    bool is_ascii;           ///< the screen can show nothing else
    const char *source_root; ///< where source files are sought first; may be NULL
    int64_t built_by;        ///< the program is no newer, in seconds since 1970; 0 where unknown
};

/// NULL if out of memory. What the options point at must outlive it.
struct ascope_browser *ascope_browser_create(const struct ascope_browser_options *options);

/// Accepts NULL. The scene stays the caller's.
void ascope_browser_destroy(struct ascope_browser *browser);

/// Replaces the scene, which the browser borrows until the next call has returned. The selection
/// stays on the same thing.
void ascope_browser_show(struct ascope_browser *browser, struct ascope_scene *scene);

enum ascope_feed_state {
    ASCOPE_FEED_LIVE,
    ASCOPE_FEED_FILE,
    ASCOPE_FEED_ENDED,   ///< the process has exited
    ASCOPE_FEED_FAILING, ///< the last capture failed, and there will be another
};

/// Where the scenes come from.
struct ascope_feed_status {
    enum ascope_feed_state state;
    uint64_t cost_ns;   ///< of the last capture, as ascope_source_cost_ns() has it
    uint64_t period_ns; ///< from that to the next
    char note[256];     ///< progress before the first scene; else a file's name, or why it fails
};

void ascope_browser_set_status(struct ascope_browser *browser,
                               const struct ascope_feed_status *status);

/// Shows a message until the next key.
void ascope_browser_say(struct ascope_browser *browser, bool is_problem, const char *text);

const struct ascope_query *ascope_browser_query(const struct ascope_browser *browser);

bool ascope_browser_is_paused(const struct ascope_browser *browser);

/// Any other key is its character in Unicode.
enum ascope_key {
    ASCOPE_KEY_TAB = '\t',
    ASCOPE_KEY_ENTER = '\n',
    ASCOPE_KEY_ESCAPE = 0x1b,
    ASCOPE_KEY_BACKSPACE = 0x7f,
    ASCOPE_KEY_UP = 0x110000,
    ASCOPE_KEY_DOWN,
    ASCOPE_KEY_LEFT,
    ASCOPE_KEY_RIGHT,
    ASCOPE_KEY_PAGE_UP,
    ASCOPE_KEY_PAGE_DOWN,
    ASCOPE_KEY_HOME,
    ASCOPE_KEY_END,
    ASCOPE_KEY_BACK_TAB,
    ASCOPE_KEY_CLICK,
    ASCOPE_KEY_WHEEL_UP,
    ASCOPE_KEY_WHEEL_DOWN,
};

struct ascope_input {
    uint32_t key;
    int x, y; ///< of the mouse, on the screen that was drawn last
};

/// What a key asks of the caller.
enum ascope_demand {
    ASCOPE_DEMAND_NOTHING,
    ASCOPE_DEMAND_QUIT,
    ASCOPE_DEMAND_SAVE,
    ASCOPE_DEMAND_CAPTURE, ///< at once, with the query as it is now
};

enum ascope_demand ascope_browser_press(struct ascope_browser *browser, struct ascope_input input);

/// What a piece of text is, for a terminal to choose its colour by.
enum ascope_ink {
    ASCOPE_INK_PLAIN,
    ASCOPE_INK_QUIET,
    ASCOPE_INK_STRONG,
    ASCOPE_INK_FUNCTION,
    ASCOPE_INK_WAIT,
    ASCOPE_INK_GOOD,
    ASCOPE_INK_CAUTION,
    ASCOPE_INK_ALERT,
    ASCOPE_INK_KEY,
    ASCOPE_INK_TAB,
    ASCOPE_INK_HEADING,
    ASCOPE_INK_SELECTED,
    ASCOPE_INK_SELECTED_ELSEWHERE, ///< in the pane that does not have the keys
    ASCOPE_INK_ALERT_BAR,
    ASCOPE_INK_CAUTION_BAR,
    ASCOPE_INK_LIBRARY_FLAME,
    ASCOPE_INK_FLAME, ///< the first of ASCOPE_FLAME_SHADES
    ASCOPE_FLAME_SHADES = 4,
    ASCOPE_INK_COUNT = ASCOPE_INK_FLAME + ASCOPE_FLAME_SHADES,
};

struct ascope_cell {
    uint32_t character; ///< printable, or 0 in the right half of a wide one
    uint32_t accent;    ///< a combining character, or 0
    enum ascope_ink ink;
};

struct ascope_screen {
    int width, height;
    struct ascope_cell *cells; ///< row by row
};

/// The screen is the browser's, until the next call. NULL if out of memory.
const struct ascope_screen *ascope_browser_draw(struct ascope_browser *browser, int width,
                                                int height);

#endif
