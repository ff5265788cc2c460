/// Reports of snapshots that are made here, through the public interface.
#include "base/bytes.h"
#include "base/vector.h"
#include "unit_test.h"

#include <awaitscope/report.h>

enum site { SERVE, PAY, SHIP, PING, PONG, SLEEP };

static const struct ascope_site sites[] = {
    [SERVE] = {"serve", "/src/a.cpp", .line = 1},
    [PAY] = {"pay", "/src/a.cpp", .line = 2},
    [SHIP] = {"ship", "/src/a.cpp", .line = 3},
    [PING] = {"ping", "/src/a.cpp", .line = 4},
    [PONG] = {"pong", "/src/a.cpp", .line = 5},
    [SLEEP] = {"lib::sleep", "/lib/b.hpp", .wait = "timer", .line = 6, .library = true},
};

struct scene {
    VECTOR(struct ascope_frame) frames;
    VECTOR(struct ascope_task) tasks;
    char *output;
};

static int set_up(void **state)
{
    *state = calloc(1, sizeof(struct scene));
    return !*state;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    free(scene->frames.items);
    free(scene->tasks.items);
    free(scene->output);
    free(scene);
    return 0;
}

/// A frame without a parent starts a task. Frames must come in pre-order.
static uint32_t add_frame(struct scene *scene, enum site site, uint32_t parent)
{
    uint32_t index = scene->frames.count;
    uint64_t address = 0x1000 + 0x100UL * index;
    assert_true(vector_push(&scene->frames, {address, site, parent}));
    if (parent == ASCOPE_NONE)
        assert_true(vector_push(&scene->tasks, {address, {index, 0}, .thread = ASCOPE_NONE}));
    vector_last(&scene->tasks)->frames.count++;
    return index;
}

static uint32_t add_root(struct scene *scene)
{
    return add_frame(scene, SERVE, ASCOPE_NONE);
}

static void add_tasks(struct scene *scene, int count, enum site leaf, enum ascope_task_state state,
                      uint16_t marks)
{
    while (count--) {
        uint32_t root = add_root(scene);
        add_frame(scene, leaf, root);
        scene->frames.items[root].marks = marks;
        vector_last(&scene->tasks)->state = state;
    }
}

static void add_waiting(struct scene *scene, int count, enum site leaf)
{
    add_tasks(scene, count, leaf, ASCOPE_TASK_SUSPENDED, 0);
}

static void write_report(const struct scene *scene, const char *format_name,
                         struct ascope_report_options options, FILE *out)
{
    struct ascope_snapshot snapshot = {
        .program = "shop",
        .pid = 42,
        .sites = sites,
        .site_count = COUNT_OF(sites),
        .frames = scene->frames.items,
        .frame_count = scene->frames.count,
        .tasks = scene->tasks.items,
        .task_count = scene->tasks.count,
    };
    const struct ascope_format *format;
    assert_null(ascope_format_find(format_name, &format));
    assert_non_null(out);
    assert_null(ascope_report(&snapshot, format, &options, out));
    assert_int_equal(fclose(out), 0);
}

/// Returns what follows the summary line and the blank one after it.
static const char *text_report(struct scene *scene, enum ascope_view view)
{
    size_t size;
    free(scene->output);
    write_report(scene, "text", (struct ascope_report_options){view},
                 open_memstream(&scene->output, &size));
    const char *summary_end = strstr(scene->output, "\n\n");
    assert_non_null(summary_end);
    return summary_end + 2;
}

static void assert_in_order(const char *text, const char *const *parts)
{
    for (const char *at = text; at && *parts; parts++) {
        at = strstr(at, *parts);
        if (!at)
            fail_msg("\"%s\" is missing or out of order in:\n%s", *parts, text);
    }
}

TEST(groups_go_by_size_and_then_by_name)
{
    add_waiting(*state, 1, SHIP);
    add_waiting(*state, 600, PING);
    add_waiting(*state, 1, PAY);
    add_waiting(*state, 600, PING);
    assert_string_equal(text_report(*state, ASCOPE_VIEW_DUMP), "1,200 tasks\n"
                                                               "  ping   a.cpp:4\n"
                                                               "  serve  a.cpp:1\n"
                                                               "\n"
                                                               "1 task\n"
                                                               "  pay    a.cpp:2\n"
                                                               "  serve  a.cpp:1\n"
                                                               "\n"
                                                               "1 task\n"
                                                               "  ship   a.cpp:3\n"
                                                               "  serve  a.cpp:1\n");
}

TEST(unverified_and_finished_groups_come_last_and_count_apart)
{
    struct scene *scene = *state;
    add_tasks(scene, 3, PAY, ASCOPE_TASK_FINISHED, 0);
    add_tasks(scene, 2, PAY, ASCOPE_TASK_SUSPENDED, ASCOPE_MARK_UNVERIFIED);
    add_waiting(scene, 1, PAY);
    text_report(scene, ASCOPE_VIEW_DUMP);
    assert_in_order(scene->output,
                    (const char *[]){"1 task in 1 group, 2 unverified, 3 finished", "\n1 task\n",
                                     "\n2 tasks [unverified]\n", "\n3 tasks [finished]\n", NULL});
}

TEST(tree_merges_callers_and_folds_library_frames)
{
    struct scene *scene = *state;
    add_frame(scene, SLEEP, add_frame(scene, PAY, add_root(scene)));
    for (int i = 0; i < 2; i++) {
        uint32_t ship = add_frame(scene, SHIP, add_root(scene));
        add_frame(scene, PING, ship);
        add_frame(scene, PONG, ship);
        add_frame(scene, PONG, ship);
    }
    assert_string_equal(text_report(scene, ASCOPE_VIEW_TREE), "3  serve  a.cpp:1\n"
                                                              "|- 2  ship  a.cpp:3\n"
                                                              "|  |- 4  pong  a.cpp:5\n"
                                                              "|  `- 2  ping  a.cpp:4\n"
                                                              "`- 1  pay  a.cpp:2 [timer]\n");
    assert_in_order(text_report(scene, ASCOPE_VIEW_DUMP),
                    (const char *[]){"4 branches\n  pong", "1 task [timer]\n  pay", NULL});
}

TEST(mutual_recursion_is_folded_in_both_views)
{
    struct scene *scene = *state;
    uint32_t caller = add_root(scene);
    for (int i = 0; i < 5000; i++)
        caller = add_frame(scene, PONG, add_frame(scene, PING, caller));
    add_frame(scene, PAY, caller);
    assert_string_equal(text_report(scene, ASCOPE_VIEW_DUMP),
                        "1 task\n"
                        "  pay    a.cpp:2\n"
                        "  pong   a.cpp:5\n"
                        "  ping   a.cpp:4\n"
                        "  ... the 2 frames above repeat 4,999 more times\n"
                        "  serve  a.cpp:1\n");
    assert_string_equal(text_report(scene, ASCOPE_VIEW_TREE),
                        "1  serve  a.cpp:1\n"
                        "`- 1  ping  a.cpp:4\n"
                        "   `- 1  pong  a.cpp:5\n"
                        "      ... the 2 frames above repeat 4,999 more times\n"
                        "      `- 1  pay  a.cpp:2\n");
}

static ssize_t count_bytes(void *total, const char *bytes, size_t size)
{
    (void)bytes;
    *(size_t *)total += size;
    return (ssize_t)size;
}

static size_t report_size(const struct scene *scene, const char *format, enum ascope_view view)
{
    size_t total = 0;
    write_report(scene, format, (struct ascope_report_options){view},
                 fopencookie(&total, "w", (cookie_io_functions_t){.write = count_bytes}));
    return total;
}

/// Each tooth has a stack of its own, so listing them in full takes TEETH * TEETH / 2 frames.
TEST(output_for_a_comb_does_not_grow_with_its_square)
{
    enum { TEETH = 10000, BYTES_PER_LINE = 200, BYTES_PER_JSON_FRAME = 200, MOST_FRAMES = 4 << 20 };
    struct scene *scene = *state;
    uint32_t spine = add_root(scene);
    for (int i = 0; i < TEETH; i++) {
        add_frame(scene, PAY, spine);
        spine = add_frame(scene, PING, spine);
    }
    size_t frames = scene->frames.count;
    assert_in_range(report_size(scene, "text", ASCOPE_VIEW_DUMP), frames, frames * BYTES_PER_LINE);
    assert_in_range(report_size(scene, "text", ASCOPE_VIEW_TREE), frames, frames * BYTES_PER_LINE);
    assert_in_range(report_size(scene, "json", ASCOPE_VIEW_TREE), frames,
                    2 * frames * BYTES_PER_JSON_FRAME);
    assert_in_range(report_size(scene, "json", ASCOPE_VIEW_DUMP), frames,
                    (size_t)MOST_FRAMES * BYTES_PER_JSON_FRAME);
    assert_non_null(strstr(text_report(scene, ASCOPE_VIEW_DUMP), "[incomplete]"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(groups_go_by_size_and_then_by_name, set_up, tear_down),
        cmocka_unit_test_setup_teardown(unverified_and_finished_groups_come_last_and_count_apart,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(tree_merges_callers_and_folds_library_frames, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(mutual_recursion_is_folded_in_both_views, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(output_for_a_comb_does_not_grow_with_its_square, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
