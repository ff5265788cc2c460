/// The target is this process, so plain pointers say what each read must give.
#include "target/gather.h"
#include "unit_test.h"

#include <sys/mman.h>

enum { PAGES = 512, REGION_BYTES = PAGES * PAGE_BYTES, HOLE_PAGE = 500, UNTOUCHED_PAGE = 505 };

struct scene {
    uint8_t *region;
    struct ascope_target *target;
    VECTOR(struct range) objects; ///< as offsets in the region
    size_t visited;
};

static struct range page_range(uint64_t page)
{
    return (struct range){page * PAGE_BYTES, (page + 1) * PAGE_BYTES};
}

static int set_up(void **state)
{
    struct scene *scene = *state = calloc(1, sizeof *scene);
    assert_non_null(scene);
    scene->region =
        mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(scene->region, MAP_FAILED);
    // A huge page would bring the untouched page in with its neighbours.
    madvise(scene->region, REGION_BYTES, MADV_NOHUGEPAGE);
    struct dice dice = {{9}};
    for (size_t i = 0; i < REGION_BYTES / WORD_SIZE; i++)
        if (!range_contains(page_range(UNTOUCHED_PAGE), i * WORD_SIZE))
            ((uint64_t *)scene->region)[i] = dice_word(&dice);
    // Unlike an unmapped page, this cannot be reused by a later allocation.
    assert_int_equal(mprotect(scene->region + page_range(HOLE_PAGE).start, PAGE_BYTES, PROT_NONE),
                     0);

    assert_null(ascope_target_open_process(getpid(), &scene->target));
    assert_null(scene->target->motion->refresh(scene->target));
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;
    ascope_target_destroy(scene->target);
    munmap(scene->region, REGION_BYTES);
    free(scene->objects.items);
    free(scene);
    return 0;
}

static struct range locate(void *context, size_t index)
{
    const struct scene *scene = context;
    struct range object = scene->objects.items[index];
    return (struct range){(uintptr_t)scene->region + object.start,
                          (uintptr_t)scene->region + object.end};
}

static void check_object(void *context, size_t index, const uint8_t *bytes)
{
    static const uint8_t zeros[PAGE_BYTES];
    struct scene *scene = context;
    struct range object = scene->objects.items[index];
    assert_int_equal(index, scene->visited++);
    if (range_overlaps(object, page_range(HOLE_PAGE))) {
        assert_null(bytes);
        return;
    }
    bool is_untouched = range_contains(page_range(UNTOUCHED_PAGE), object.start);
    assert_non_null(bytes);
    assert_int_equal(memcmp(bytes, is_untouched ? zeros : scene->region + object.start,
                            object.end - object.start),
                     0);
}

static void add_object(struct scene *scene, uint64_t offset, uint64_t size)
{
    assert_true(vector_push(&scene->objects, {offset, offset + size}));
}

static void assert_gathered(struct scene *scene)
{
    scene->visited = 0;
    assert_null(target_gather(scene->target,
                              &(struct gather){scene->objects.count, locate, check_object, scene}));
    assert_int_equal(scene->visited, scene->objects.count);
}

TEST(nothing_is_visited_without_objects)
{
    assert_gathered(*state);
}

TEST(overlapping_objects_arrive_whole_in_any_order)
{
    enum { LARGEST = 600 };
    struct scene *scene = *state;
    struct dice dice = {{10}};
    for (int i = 0; i < 5000; i++) {
        uint64_t offset = dice_below(&dice, page_range(HOLE_PAGE).start - LARGEST);
        add_object(scene, offset, 1 + dice_below(&dice, LARGEST));
    }
    assert_gathered(scene);
    vector_sort(&scene->objects, keyed_compare);
    assert_gathered(scene);
}

TEST(object_may_be_larger_than_a_batch)
{
    add_object(*state, 0, 8);
    add_object(*state, 24, 1 << 20);
    add_object(*state, 32, 8);
    assert_gathered(*state);
}

TEST(unreadable_objects_do_not_spoil_their_neighbours)
{
    enum { SIZE = 48 };
    for (uint64_t offset = page_range(HOLE_PAGE - 1).start; offset < page_range(HOLE_PAGE + 1).end;
         offset += SIZE)
        add_object(*state, offset, SIZE);
    assert_gathered(*state);
}

TEST(untouched_memory_reads_as_zeros_and_stays_untouched)
{
    struct scene *scene = *state;
    uint64_t offset = page_range(UNTOUCHED_PAGE).start;
    add_object(scene, offset - 64, 64);
    add_object(scene, offset, 64);
    assert_gathered(scene);
    unsigned char residence;
    assert_int_equal(mincore(scene->region + offset, PAGE_BYTES, &residence), 0);
    assert_false(residence & 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(nothing_is_visited_without_objects, set_up, tear_down),
        cmocka_unit_test_setup_teardown(overlapping_objects_arrive_whole_in_any_order, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(object_may_be_larger_than_a_batch, set_up, tear_down),
        cmocka_unit_test_setup_teardown(unreadable_objects_do_not_spoil_their_neighbours, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(untouched_memory_reads_as_zeros_and_stays_untouched, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
