/// Snapshots that are made here, through files and back.
#include "base/bytes.h"
#include "base/vector.h"
#include "unit_test.h"

#include <awaitscope/finding.h>
#include <awaitscope/saved.h>
#include <awaitscope/source.h>

#define NONE ASCOPE_NONE
#define ARRAY(member, count, items) .member = (items), .count = COUNT_OF(items)

// What tests/samples/version-1.snapshot was saved from. It has rows in every table. No two texts
// are alike, since a compiler may or may not merge those. A new member is 0 or NONE here.
static const struct ascope_site sites[] = {
    {.function = "restock",
     .file = "inventory.c",
     .awaits = "guard",
     .wait = "lock",
     .line = 32,
     .state = 2,
     .frame_size = 96},
    {.function = "sleep", .line = 7, .state = 1, .kind = ASCOPE_SITE_YIELD, .library = true},
    {.function = "poll", .state = NONE, .kind = ASCOPE_SITE_NATIVE, .inlined = true},
    {.function = "main", .file = "shop.c", .line = 9, .state = NONE, .kind = ASCOPE_SITE_PLACE},
};
static const struct ascope_frame frames[] = {
    {.address = 0x7f0000001000, .site = 0, .parent = NONE, .local_count = 1},
    {.address = 0x7f0000001020,
     .site = 1,
     .parent = 0,
     .first_local = 1,
     .local_count = 1,
     .marks = ASCOPE_MARK_NOT_AWAITED},
    {.address = 0x5500, .site = 0, .parent = NONE},
    {.address = UINT64_MAX, .site = 2, .parent = NONE, .marks = ASCOPE_MARK_INCOMPLETE},
};
static const struct ascope_local locals[] = {{"sku", "1207"}, {"note", "\"\xc3\xa9\""}};
static const struct ascope_local context[] = {{"request", "r-1"}};
static const struct ascope_event events[] = {
    {.kind = 1, .thread = 43, .age_ns = 5000, .waker = 18, .wait = ASCOPE_WAIT_MUTEX}};
static const struct ascope_task_details details = {.record = 0x9000,
                                                   .name = "stocker",
                                                   .age_ms = 252000,
                                                   .spawner = 1,
                                                   .spawn_site = 3,
                                                   .queue = 0,
                                                   .queue_position = 1,
                                                   .waits_for_all = true,
                                                   .is_woken = true,
                                                   .waits = {0, 4},
                                                   .context = {0, 1},
                                                   ARRAY(history, history_count, events),
                                                   .unawaited_waits = {4, 1},
                                                   .blocked_thread = 44};
static const struct ascope_task tasks[] = {
    {.id = 17, .frames = {0, 2}, .state = ASCOPE_TASK_WAITING, .thread = NONE, .details = &details},
    {.id = 0x5500, .frames = {2, 1}, .state = ASCOPE_TASK_RUNNING, .thread = 0},
};
static const struct ascope_thread threads[] = {{.id = 43,
                                                .frames = {3, 1},
                                                .task = 1,
                                                .top = 3,
                                                .is_blocked = true,
                                                .wanted = 0,
                                                .joined = 0,
                                                .is_idle_worker = true}};
static const struct ascope_wait waits[] = {
    {.kind = ASCOPE_WAIT_MUTEX, .resource = 0, .frame = NONE},
    {.kind = ASCOPE_WAIT_REASON, .resource = NONE, .frame = NONE, .reason = "name lookup"},
    {.kind = ASCOPE_WAIT_TASK, .resource = NONE, .frame = NONE, .is_address = true, .task = 0x5500},
    {.kind = ASCOPE_WAIT_TIMER, .resource = NONE, .frame = NONE, .time_left_ms = -250},
    {.kind = ASCOPE_WAIT_READABLE, .resource = NONE, .frame = 1, .descriptor = 5},
};
static const struct ascope_resource resources[] = {{.address = 0x4040,
                                                    .name = "stock",
                                                    .capacity = 1,
                                                    .kind = ASCOPE_WAIT_MUTEX,
                                                    .waiter_count = 1,
                                                    .has_all_holders = true,
                                                    .is_for_causes = true,
                                                    .holds = {0, 1}}};
static const struct ascope_hold holds[] = {{.task = 17,
                                            .thread = 43,
                                            .kind = ASCOPE_WAIT_MUTEX,
                                            .amount = 1,
                                            .site = 3,
                                            .frame = 1,
                                            .is_inferred = true,
                                            .is_doubtful = true,
                                            .is_unclaimed = true,
                                            .is_for_causes = true}};
static const struct ascope_queue queues[] = {{.name = "default", .length = 1}};
static const struct ascope_symptom symptoms[] = {{.kind = ASCOPE_FINDING_STARVATION,
                                                  .is_proven = true,
                                                  .frame = 2,
                                                  .site = 1,
                                                  .summary = "it is passed over",
                                                  .evidence = "its history"}};
static const struct ascope_relation relations[] = {
    {.wait = {.resource = NONE, .frame = NONE}, .hold = holds},
    {.wait = {.kind = ASCOPE_WAIT_MUTEX, .resource = 0, .frame = 0}},
};
static const struct ascope_party parties[] = {
    {.task = 0, .thread = 0, .count = 3, ARRAY(relations, relation_count, relations)}};
static const struct ascope_finding_stack stacks[] = {
    {.leaf = 1, .site = NONE, .task = 0, .count = 2, .has_siblings = true},
    {.leaf = NONE, .site = 1, .task = NONE, .count = 1},
};
static const struct ascope_finding findings[] = {{.kind = ASCOPE_FINDING_FUTURELOCK,
                                                  .is_proven = true,
                                                  .summary = "it waits for itself",
                                                  .evidence = "a guard",
                                                  .to_settle = "ask again",
                                                  .instances = 2,
                                                  .tasks_behind = 9998,
                                                  ARRAY(parties, party_count, parties),
                                                  ARRAY(stacks, stack_count, stacks),
                                                  .growth = 5,
                                                  .bytes_retained = 480}};
static const struct ascope_error warnings[] = {{ASCOPE_NO_DEBUG_INFO, "a cause", "a remedy"}};
static const struct ascope_snapshot version_1 = {
    .program = "shop",
    .pid = 42,
    .is_live = true,
    .pause_ns = 1000,
    .read_ns = 12000000,
    .is_time_estimated = true,
    .is_one_instant = true,
    .taken_at_ms = 1700000000000,
    .clock_ms = 300000,
    .has_causes = true,
    .has_threads = true,
    .crash = {.signal = 11, .has_address = true, .address = 8},
    ARRAY(sites, site_count, sites),
    ARRAY(frames, frame_count, frames),
    ARRAY(locals, local_count, locals),
    ARRAY(tasks, task_count, tasks),
    ARRAY(threads, thread_count, threads),
    ARRAY(waits, wait_count, waits),
    ARRAY(resources, resource_count, resources),
    ARRAY(holds, hold_count, holds),
    ARRAY(queues, queue_count, queues),
    ARRAY(context_values, context_value_count, context),
    ARRAY(symptoms, symptom_count, symptoms),
    ARRAY(findings, finding_count, findings),
    ARRAY(warnings, warning_count, warnings)};

static const struct ascope_capture_options with_causes = {.causes = true};

static char *encode(const struct ascope_snapshot *snapshot, size_t *size)
{
    char *bytes = NULL;
    FILE *out = open_memstream(&bytes, size);
    assert_non_null(out);
    assert_null(ascope_snapshot_write(snapshot, (struct ascope_save_options){true, true}, out));
    assert_int_equal(fclose(out), 0);
    return bytes;
}

TEST(the_sample_of_version_1_opens_whole)
{
    struct ascope_source *source;
    struct ascope_snapshot *read;
    assert_null(ascope_source_open("../samples/version-1.snapshot", NULL, &source));
    assert_null(ascope_source_capture(source, &with_causes, &read));
    assert_string_equal(read->sites[read->tasks->details->spawn_site].file, "shop.c");
    assert_int_equal(read->waits[3].time_left_ms, -250);
    assert_int_equal(read->findings->parties->relations->hold->task, 17);

    size_t size, expected_size;
    AUTO_FREE char *bytes = encode(read, &size);
    AUTO_FREE char *expected = encode(&version_1, &expected_size);
    assert_int_equal(size, expected_size);
    assert_memory_equal(bytes, expected, size);
    ascope_snapshot_destroy(read);
    ascope_source_destroy(source);
}

TEST(tables_of_several_blocks_come_back)
{
    enum { COUNT = 2 * 65536 + 1 };
    static struct ascope_frame many_frames[COUNT];
    static struct ascope_task many_tasks[COUNT];
    struct dice dice = {{1}};
    for (uint32_t i = 0; i < COUNT; i++) {
        uint64_t random = dice_word(&dice);
        many_frames[i] = (struct ascope_frame){random >> i % 64, i % COUNT_OF(sites), NONE};
        many_tasks[i] = (struct ascope_task){random, {i, 1}, .thread = NONE};
    }
    struct ascope_snapshot snapshot = {"shop", .has_causes = true, ARRAY(sites, site_count, sites),
                                       ARRAY(frames, frame_count, many_frames),
                                       ARRAY(tasks, task_count, many_tasks)};
    size_t size;
    AUTO_FREE char *bytes = encode(&snapshot, &size);
    struct ascope_snapshot *read;
    assert_null(ascope_snapshot_read(bytes, size, "many", &with_causes, &read));
    assert_int_equal(read->task_count, COUNT);
    assert_memory_equal(read->frames, many_frames, sizeof many_frames);
    assert_memory_equal(read->tasks, many_tasks, sizeof many_tasks);
    ascope_snapshot_destroy(read);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_of_version_1_opens_whole),
        cmocka_unit_test(tables_of_several_blocks_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
