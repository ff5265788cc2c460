#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/word_map.h"
#include "unit_test.h"

TEST(zeroed_and_deinitialized_maps_are_empty)
{
    struct word_map map = {0};
    assert_int_equal(word_map_get(&map, 7), 0);
    assert_true(word_map_set(&map, 7, 1));
    word_map_deinit(&map);
    assert_int_equal(word_map_get(&map, 7), 0);
}

TEST(extreme_words_are_ordinary_keys)
{
    CLEANUP(word_map_deinit) struct word_map map = {0};
    assert_true(word_map_set(&map, UINT64_MAX, UINT64_MAX));
    assert_int_equal(word_map_get(&map, 0), 0);
    assert_true(word_map_set(&map, 0, (uintptr_t)&map));
    assert_ptr_equal(word_map_get_pointer(&map, 0), &map);
    assert_int_equal(word_map_get(&map, UINT64_MAX), UINT64_MAX);
}

TEST(map_agrees_with_an_array)
{
    struct dice dice = {{1}};
    // Keys that differ only in their high bits, as packed keys do, are the likeliest to collide.
    for (unsigned shift = 0; shift <= 52; shift += 4) {
        CLEANUP(word_map_deinit) struct word_map map = {0};
        uint64_t model[2048] = {0};
        size_t count = 0;
        for (size_t step = 0; step < COUNT_OF(model); step++) {
            uint64_t key = dice_below(&dice, COUNT_OF(model));
            count += !model[key];
            model[key] = dice_word(&dice) | 1;
            assert_true(word_map_set(&map, key << shift, model[key]));
            assert_int_equal(map.count, count);
        }
        for (uint64_t key = 0; key < COUNT_OF(model); key++)
            assert_int_equal(word_map_get(&map, key << shift), model[key]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zeroed_and_deinitialized_maps_are_empty),
        cmocka_unit_test(extreme_words_are_ordinary_keys),
        cmocka_unit_test(map_agrees_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
