/// Snapshots that are made by hand, and a browser of them whose screen is read as text.
#ifndef TESTS_UNIT_BROWSER_WORLD_H
#define TESTS_UNIT_BROWSER_WORLD_H

#include "base/bytes.h"
#include "unit_test.h"

#include <awaitscope/browser.h>
#include <awaitscope/saved.h>
#include <unistr.h>

enum site { SERVE, PAY, SHIP, ACCEPT, SLEEP, CRUNCH, TAKES };
enum { MOST = 1024, STOCK = 0 };

struct world {
    struct ascope_site sites[TAKES + 1];
    struct ascope_frame frames[MOST];
    struct ascope_task tasks[MOST];
    struct ascope_task_details details[MOST];
    struct ascope_wait waits[MOST];
    struct ascope_resource resource;
    struct ascope_hold hold;
    struct ascope_queue queue;
    struct ascope_thread thread;
    struct ascope_snapshot snapshot;

    struct ascope_browser *browser;
    struct ascope_scene *scene;
    int width, height;
    char screen[1 << 16], selection[1 << 10];
};

static inline void remove_tasks(struct world *world)
{
    world->snapshot = (struct ascope_snapshot){
        .program = "shop",
        .pid = 42,
        .is_live = true,
        .sites = world->sites,
        .site_count = COUNT_OF(world->sites),
        .frames = world->frames,
        .tasks = world->tasks,
        .waits = world->waits,
        .resources = &world->resource,
        .holds = &world->hold,
        .queues = &world->queue,
        .threads = &world->thread,
    };
}

static inline int set_up(void **state)
{
    static const char *const names[] = {"serve",      "pay",    "ship", "accept",
                                        "lib::sleep", "crunch", "serve"};
    struct world *world = *state = calloc(1, sizeof *world);
    for (uint32_t i = 0; i < COUNT_OF(names); i++)
        world->sites[i] = (struct ascope_site){names[i], "/src/a.c", .line = i + 1};
    world->sites[SLEEP].library = true;
    world->sites[SLEEP].wait = "timer";
    world->sites[CRUNCH].kind = ASCOPE_SITE_RUNNING;
    world->sites[TAKES].kind = ASCOPE_SITE_PLACE;
    world->width = 100;
    world->height = 40;
    remove_tasks(world);
    world->browser = ascope_browser_create(&(struct ascope_browser_options){0});
    return !world->browser;
}

static inline int tear_down(void **state)
{
    struct world *world = *state;
    ascope_browser_destroy(world->browser);
    ascope_scene_destroy(world->scene);
    free(world);
    return 0;
}

/// To the last task. Frames must come in pre-order.
static inline uint32_t add_frame(struct world *world, enum site site, uint32_t parent)
{
    uint32_t index = world->snapshot.frame_count++;
    world->frames[index] = (struct ascope_frame){0x1000 + 0x100UL * index, site, parent};
    world->tasks[world->snapshot.task_count - 1].frames.count++;
    return index;
}

/// A waiting task in which `serve` awaits `leaf`.
static inline struct ascope_task_details *add_task(struct world *world, uint64_t id, enum site leaf)
{
    size_t index = world->snapshot.task_count++;
    world->details[index] =
        (struct ascope_task_details){.age_ms = -1, .spawn_site = ASCOPE_NONE, .queue = ASCOPE_NONE};
    world->tasks[index] = (struct ascope_task){id,
                                               {world->snapshot.frame_count},
                                               ASCOPE_TASK_WAITING,
                                               ASCOPE_NONE,
                                               &world->details[index]};
    add_frame(world, leaf, add_frame(world, SERVE, ASCOPE_NONE));
    return &world->details[index];
}

static inline void add_tasks(struct world *world, uint64_t first_id, int count, enum site leaf)
{
    for (int i = 0; i < count; i++)
        add_task(world, first_id + i, leaf);
}

/// A scene owns its snapshot, so it gets one that has been through a file's bytes.
static inline void show(struct world *world)
{
    char *bytes;
    size_t size;
    FILE *memory = open_memstream(&bytes, &size);
    assert_null(
        ascope_snapshot_write(&world->snapshot, (struct ascope_save_options){1, 1}, memory));
    assert_int_equal(fclose(memory), 0);
    struct ascope_snapshot *snapshot;
    struct ascope_error *err = ascope_snapshot_read(
        bytes, size, "made",
        &(struct ascope_capture_options){.history = world->tasks[0].details &&
                                                    world->details[0].history_count},
        &snapshot);
    if (err)
        fail_msg("%s", err->cause);
    free(bytes);
    struct ascope_scene *before = world->scene;
    assert_null(ascope_scene_create(snapshot, ascope_browser_query(world->browser), &world->scene));
    ascope_browser_show(world->browser, world->scene);
    ascope_scene_destroy(before);
}

static inline char *add_character(const char *start, char *end, uint32_t character)
{
    bool is_repeated_space = character == ' ' && (end == start || end[-1] == ' ');
    end += is_repeated_space || !character ? 0 : u8_uctomb((uint8_t *)end, character, 4);
    *end = 0;
    return end;
}

/// The screen and what is selected on it, with each run of spaces as one.
static inline const char *look(struct world *world)
{
    const struct ascope_screen *screen =
        ascope_browser_draw(world->browser, world->width, world->height);
    assert_non_null(screen);
    char *text = world->screen, *selection = world->selection;
    *text = *selection = 0;
    for (int i = 0; i < screen->width * screen->height; i++) {
        const struct ascope_cell *cell = &screen->cells[i];
        assert_true(cell->character >= ' ' || (!cell->character && i % screen->width));
        assert_false(cell->character >= 0x7f && cell->character < 0xa0);
        text = add_character(world->screen, text, cell->character);
        if (cell->ink == ASCOPE_INK_SELECTED)
            selection = add_character(world->selection, selection, cell->character);
        if ((i + 1) % screen->width == 0)
            text = add_character(world->screen, text, '\n');
    }
    return world->screen;
}

/// Returns what the last key demands.
static inline enum ascope_demand press(struct world *world, const char *keys)
{
    enum ascope_demand demand = ASCOPE_DEMAND_NOTHING;
    for (; *keys; keys++) {
        look(world);
        demand = ascope_browser_press(world->browser, (struct ascope_input){(uint8_t)*keys});
    }
    return demand;
}

#define assert_on(world, part, text, is_there)                                                     \
    do {                                                                                           \
        look(world);                                                                               \
        if ((strstr((world)->part, text) != NULL) != (is_there)) {                                 \
            fprintf(stderr, "%s\nselected: %s\n", (world)->screen, (world)->selection);            \
            fail_msg("\"%s\" should %sbe in the " #part, text, (is_there) ? "" : "not ");          \
        }                                                                                          \
    } while (0)

#define assert_shows(world, text) assert_on(world, screen, text, true)
#define assert_lacks(world, text) assert_on(world, screen, text, false)
#define assert_selected(world, text) assert_on(world, selection, text, true)

#endif
