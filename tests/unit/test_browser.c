/// The view model of `top`, with no terminal.
#include "browser_world.h"

#include <unistd.h>

#define ESCAPE "\33"
#define WORLD_TEST(name)                                                                           \
    static void name##_in(struct world *world);                                                    \
    static void name(void **state)                                                                 \
    {                                                                                              \
        name##_in(*state);                                                                         \
    }                                                                                              \
    static void name##_in(struct world *world)

/// Task 9 holds the stock, and tasks 1 to 3 want it.
static void add_contention(struct world *world)
{
    world->resource = (struct ascope_resource){0x5000, "stock", .kind = ASCOPE_WAIT_MUTEX,
                                               .waiter_count = 3, .holds = {0, 1}};
    world->hold = (struct ascope_hold){9, 0, ASCOPE_WAIT_MUTEX, STOCK, 1, TAKES, ASCOPE_NONE};
    world->snapshot.resource_count = world->snapshot.hold_count = 1;
    for (uint32_t i = 0; i < 3; i++) {
        add_task(world, i + 1, PAY)->waits = (struct ascope_span){world->snapshot.wait_count++, 1};
        world->waits[i] = (struct ascope_wait){ASCOPE_WAIT_MUTEX, STOCK, ASCOPE_NONE};
    }
    add_task(world, 9, SHIP)->name = "clerk";
}

/// Task 20 runs, and 22 and then 21 are queued.
static void add_worker(struct world *world)
{
    add_task(world, 20, CRUNCH);
    struct ascope_task *task = &world->tasks[world->snapshot.task_count - 1];
    task->state = ASCOPE_TASK_RUNNING;
    task->thread = 0;
    world->thread = (struct ascope_thread){
        77, {0}, task - world->tasks, task->frames.first + 1, false, ASCOPE_NONE, ASCOPE_NONE};
    world->queue = (struct ascope_queue){"main", 2};
    world->snapshot.thread_count = world->snapshot.queue_count = 1;
    for (uint32_t i = 1; i <= 2; i++) {
        struct ascope_task_details *details = add_task(world, 20 + i, ACCEPT);
        details->queue = 0;
        details->queue_position = 3 - i;
        task[i].state = ASCOPE_TASK_READY;
    }
}

WORLD_TEST(groups_come_largest_first_with_their_change)
{
    add_tasks(world, 1, 2, SHIP);
    add_tasks(world, 10, 5, PAY);
    add_frame(world, SLEEP, world->snapshot.frame_count - 1);
    show(world);
    assert_shows(world, "\n 4 pay a.c:2 serve:1 \n 2 ship a.c:3 serve:1 \n 1 pay a.c:2 timer ");
    remove_tasks(world);
    add_tasks(world, 1, 9, SHIP);
    add_tasks(world, 10, 3, PAY);
    show(world);
    assert_shows(world, "\n 9 +7 ship a.c:3 serve:1 \n 3 -1 pay a.c:2 ");
    assert_selected(world, "3 -1 pay");
    assert_shows(world, "12 tasks · 12 waiting ▁▆");
}

WORLD_TEST(the_selection_stays_on_its_task)
{
    add_tasks(world, 100, 50, PAY);
    show(world);
    press(world, "2jj");
    assert_selected(world, "102 waiting pay");
    remove_tasks(world);
    add_tasks(world, 1, 90, PAY);
    add_tasks(world, 102, 3, SHIP);
    show(world);
    assert_selected(world, "102 waiting ship");
    press(world, "r");
    assert_selected(world, "102 waiting ship");
    press(world, "\n");
    remove_tasks(world);
    add_tasks(world, 1, 2, PAY);
    show(world);
    assert_shows(world, "The selected task has ended");
}

WORLD_TEST(a_group_that_flickers_gets_the_selection_back)
{
    add_tasks(world, 1, 3, PAY);
    add_tasks(world, 5, 1, SHIP);
    show(world);
    press(world, "j");
    world->snapshot.task_count--;
    world->snapshot.frame_count -= 2;
    show(world);
    assert_selected(world, "pay");
    add_tasks(world, 6, 1, SHIP);
    show(world);
    assert_selected(world, "ship");
}

WORLD_TEST(tasks_sort_by_each_time_and_unknown_ones_come_last)
{
    enum { MS = 1000000 };
    // Task 1 was busy the longest, 2 scheduled, and 3 idle.
    static const uint64_t ages[3][3] = {{10, 90, 95}, {20, 22, 80}, {70, 71, 72}};
    struct ascope_event events[3][3];
    for (int i = 0; i < 3; i++) {
        struct ascope_task_details *details = add_task(world, i + 1, PAY);
        events[i][0] = (struct ascope_event){ASCOPE_EVENT_PARK, 7, ages[i][0] * MS};
        events[i][1] = (struct ascope_event){ASCOPE_EVENT_RUN, 7, ages[i][1] * MS};
        events[i][2] = (struct ascope_event){ASCOPE_EVENT_SPAWN, 7, ages[i][2] * MS};
        details->history = events[i];
        details->history_count = 3;
        details->age_ms = (int64_t)ages[i][1];
    }
    add_worker(world);
    show(world);
    press(world, "2");
    assert_selected(world, "1 waiting 90ms 80ms 5ms 10ms pay");
    static const char *const firsts[] = {"20 running", "1 waiting", "1 waiting", "2 waiting",
                                         "3 waiting"};
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        press(world, "o");
        assert_selected(world, firsts[i]);
    }
    press(world, "r");
    assert_selected(world, "1 waiting");
    press(world, "jjj");
    assert_selected(world, "22 ready");
}

WORLD_TEST(the_filter_knows_functions_places_waits_names_states_and_ids)
{
    static const char *const cases[][2] = {
        {"PAY", "3 tasks"}, {"a.c:3", "1 task"},  {"stock", "3 tasks"}, {"cler", "1 task"},
        {"21", "1 task"},   {"ready", "2 tasks"}, {"!pay", "4 tasks"},  {"zebra", "0 tasks"},
    };
    add_contention(world);
    add_worker(world);
    show(world);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char expected[64];
        snprintf(expected, sizeof expected, "%s matching \"%s\"", cases[i][1], cases[i][0]);
        press(world, "/");
        press(world, cases[i][0]);
        assert_shows(world, expected);
        press(world, "\n" ESCAPE);
        assert_lacks(world, "matching");
    }
    assert_int_equal(press(world, "/q"), ASCOPE_DEMAND_NOTHING);
    assert_int_equal(press(world, "\nq"), ASCOPE_DEMAND_QUIT);
}

WORLD_TEST(a_wait_leads_to_its_holder_past_the_filter_and_back)
{
    add_contention(world);
    show(world);
    press(world, "2/pay\njw");
    assert_selected(world, "3 mutex \"stock\" task 9 \"clerk\" serve a.c:7");
    press(world, "w");
    assert_selected(world, "holds mutex \"stock\" in serve a.c:7");
    assert_shows(world, "task 9 \"clerk\", waiting");
    press(world, "w");
    assert_shows(world, "not known to wait");
    press(world, ESCAPE ESCAPE);
    assert_selected(world, "2 waiting pay");
    assert_shows(world, "3 tasks matching \"pay\"");
    press(world, "4\n");
    assert_shows(world, "3 tasks matching \"pay\" waiting for mutex \"stock\"");
}

WORLD_TEST(the_detail_has_every_branch_and_folds_libraries_and_recursion)
{
    add_task(world, 1, PAY);
    add_frame(world, SLEEP, 1);
    for (uint32_t i = 0, parent = 0; i < 500; i++)
        parent = add_frame(world, SHIP, parent);
    show(world);
    press(world, "2");
    assert_shows(world, "1 of 2 branches timer \n▸ pay a.c:2 \n serve a.c:1 \n 1 of 2 branches \n"
                        " ship a.c:3 \n ... the frame above repeats 499 more times \n serve");
    press(world, "f");
    assert_shows(world, "lib::sleep a.c:5 \n▸ pay");
    for (int i = 0; i < 60; i++)
        add_frame(world, ACCEPT, 0);
    show(world);
    assert_shows(world, "60 of 62 branches \n accept a.c:4 \n serve a.c:1 \n");
}

WORLD_TEST(the_tree_nests_spawned_tasks_and_folds)
{
    add_task(world, 1, ACCEPT);
    for (int i = 0; i < 3; i++)
        add_task(world, 2 + i, i ? PAY : SHIP)->spawner = 1;
    show(world);
    press(world, "3");
    assert_shows(world, " 1 serve a.c:1 \n 1 ├ accept a.c:4 \n 3 └ spawned serve a.c:1 \n"
                        " 2 ├ pay a.c:2 \n 1 └ ship a.c:3 \n");
    press(world, "jjh");
    assert_selected(world, "3 └ ▸ spawned serve");
    assert_lacks(world, "ship a.c:3");
    press(world, "ll\n");
    assert_shows(world, "2 tasks through pay a.c:2");
}

WORLD_TEST(a_flame_is_as_wide_as_its_share_and_zooms)
{
    add_tasks(world, 1, 3, PAY);
    add_tasks(world, 5, 1, SHIP);
    show(world);
    press(world, "7jl");
    assert_selected(world, "ship a.c:3 1");
    for (int width = 25; width <= 100; width += 75) {
        const struct ascope_screen *screen = ascope_browser_draw(world->browser, 100, 40);
        int selected = 0;
        for (int i = 0; i < 100 * 40; i++)
            selected += screen->cells[i].ink == ASCOPE_INK_SELECTED;
        assert_int_equal(selected, width);
        press(world, "\n");
    }
    assert_shows(world, "1 task through ship");
}

WORLD_TEST(workers_show_what_runs_and_what_is_next)
{
    add_worker(world);
    show(world);
    assert_shows(world, "3 tasks · 1 running · 2 ready");
    press(world, "5");
    assert_selected(world, "thread 77 runs task 20 crunch a.c:6");
    press(world, "j");
    assert_selected(world, "queue \"main\" 2 tasks ready");
    assert_shows(world, "next task 22 at accept a.c:4 → \n then task 21");
    press(world, "\n\n");
    assert_shows(world, "position 1 in queue \"main\"");
}

WORLD_TEST(locals_are_asked_for_only_when_they_can_be_read)
{
    add_tasks(world, 7, 1, PAY);
    show(world);
    assert_int_equal(press(world, " v"), ASCOPE_DEMAND_NOTHING);
    assert_shows(world, "PAUSED");
    assert_int_equal(press(world, " v"), ASCOPE_DEMAND_CAPTURE);
    assert_int_equal(ascope_browser_query(world->browser)->locals_task, 7);
    assert_shows(world, "reading the locals");
    show(world);
    assert_shows(world, "no locals are known");
}

WORLD_TEST(source_reads_as_people_save_it)
{
    static const char text[] = "\xef\xbb\xbfone\r\n\ttwo\33[2J\r\nthree";
    char path[] = "/tmp/browsedXXXXXX.c";
    int descriptor = mkstemps(path, 2);
    assert_int_equal(write(descriptor, text, sizeof text - 1), sizeof text - 1);
    close(descriptor);
    world->sites[PAY].file = world->sites[ACCEPT].file = path;
    add_tasks(world, 1, 2, PAY);
    add_tasks(world, 5, 1, ACCEPT);
    show(world);
    look(world);
    unlink(path);
    assert_shows(world, "\n 1 one \n▸ 2 two\\x1b[2J \n 3 three \n");
    press(world, "j");
    assert_shows(world, "the file has no such line");
    press(world, "lj");
    assert_shows(world, "no source: /src/a.c");
}

/// look() checks that every cell is printable.
WORLD_TEST(no_keys_sizes_or_scenes_upset_it)
{
    static const char letters[] = "1234567\t\n\n\n\33\177jjkhlgGwwdorfv/ ?e!";
    struct dice dice = {{1, 2, 3}};
    world->sites[SHIP].function = "注文\33[31m\xff\xc2\x9b e\xcc\x81";
    for (int round = 0; round < 150; round++) {
        remove_tasks(world);
        if (dice_below(&dice, 4))
            add_contention(world);
        if (dice_below(&dice, 2))
            add_worker(world);
        for (uint64_t i = dice_below(&dice, 3) * 20; i; i--) {
            add_task(world, 100 + i, dice_below(&dice, CRUNCH))->spawner = 101 + i * (i % 3);
            uint32_t root = world->snapshot.frame_count - 2;
            if (!dice_below(&dice, 3))
                add_frame(world, dice_below(&dice, CRUNCH), root + dice_below(&dice, 2));
        }
        show(world);
        world->width = (int)dice_below(&dice, round % 4 ? 140 : 12);
        world->height = (int)dice_below(&dice, 30);
        for (int i = 0; i < 40; i++) {
            struct ascope_input input = {
                i % 4
                    ? (uint32_t)letters[dice_below(&dice, sizeof letters - 1)]
                    : ASCOPE_KEY_UP + dice_below(&dice, ASCOPE_KEY_WHEEL_DOWN - ASCOPE_KEY_UP + 1),
                (int)dice_below(&dice, world->width + 1),
                (int)dice_below(&dice, world->height + 1)};
            ascope_browser_press(world->browser, input);
            if (dice_below(&dice, 2))
                look(world);
        }
    }
}

#define IN_A_WORLD(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_A_WORLD(groups_come_largest_first_with_their_change),
        IN_A_WORLD(the_selection_stays_on_its_task),
        IN_A_WORLD(a_group_that_flickers_gets_the_selection_back),
        IN_A_WORLD(tasks_sort_by_each_time_and_unknown_ones_come_last),
        IN_A_WORLD(the_filter_knows_functions_places_waits_names_states_and_ids),
        IN_A_WORLD(a_wait_leads_to_its_holder_past_the_filter_and_back),
        IN_A_WORLD(the_detail_has_every_branch_and_folds_libraries_and_recursion),
        IN_A_WORLD(the_tree_nests_spawned_tasks_and_folds),
        IN_A_WORLD(a_flame_is_as_wide_as_its_share_and_zooms),
        IN_A_WORLD(workers_show_what_runs_and_what_is_next),
        IN_A_WORLD(locals_are_asked_for_only_when_they_can_be_read),
        IN_A_WORLD(source_reads_as_people_save_it),
        IN_A_WORLD(no_keys_sizes_or_scenes_upset_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
