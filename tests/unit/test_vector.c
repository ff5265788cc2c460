#include "base/vector.h"
#include "unit_test.h"

struct entry {
    uint64_t key;
    char payload[16];
};

typedef VECTOR(struct entry) entry_list;

TEST(items_survive_growth_in_order)
{
    AUTO_VECTOR VECTOR(size_t) squares = {0};
    for (size_t i = 0; i < 1000; i++)
        assert_true(vector_push(&squares, i * i));
    size_t visited = 0;
    VECTOR_EACH (square, &squares) {
        assert_int_equal(*square, visited * visited);
        visited++;
    }
    assert_int_equal(visited, 1000);
}

TEST(own_item_can_be_pushed_while_the_vector_moves)
{
    AUTO_VECTOR entry_list entries = {0};
    assert_true(vector_push(&entries, {42}));
    for (int i = 0; i < 100; i++)
        assert_true(vector_push(&entries, *vector_last(&entries)));
    assert_int_equal(vector_last(&entries)->key, 42);
}

static const struct entry *floor_by_scanning(const entry_list *entries, uint64_t key)
{
    const struct entry *last = NULL;
    for (size_t i = 0; i < entries->count; i++)
        if (entries->items[i].key <= key)
            last = &entries->items[i];
    return last;
}

TEST(floor_agrees_with_a_linear_search)
{
    // Few distinct keys make duplicates; their spacing reaches the sign bit.
    enum { DISTINCT_KEYS = 32, SPACING_BITS = 59 };
    struct dice dice = {{2}};
    for (size_t count = 0; count < 100; count++) {
        AUTO_VECTOR entry_list entries = {0};
        while (entries.count < count)
            assert_true(vector_push(&entries, {dice_below(&dice, DISTINCT_KEYS) << SPACING_BITS}));
        vector_sort(&entries, keyed_compare);
        for (size_t i = 1; i < count; i++)
            assert_true(entries.items[i - 1].key <= entries.items[i].key);

        for (uint64_t i = 0; i < DISTINCT_KEYS; i++) {
            for (int nudge = -1; nudge <= 1; nudge++) {
                uint64_t key = (i << SPACING_BITS) + nudge;
                assert_ptr_equal(vector_floor(&entries, key), floor_by_scanning(&entries, key));
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_survive_growth_in_order),
        cmocka_unit_test(own_item_can_be_pushed_while_the_vector_moves),
        cmocka_unit_test(floor_agrees_with_a_linear_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
