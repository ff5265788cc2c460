#include "base/byte_search.h"
#include "base/cleanup.h"
#include "unit_test.h"

#include <string.h>

TEST(finds_what_memmem_finds)
{
    struct dice dice = {{1, 2, 3}};
    for (int round = 0; round < 5000; round++) {
        size_t length = 1 + dice_below(&dice, 100), size = 3 + dice_below(&dice, 4);
        // No more room than is searched, so that the sanitizer sees an overrun.
        AUTO_FREE uint8_t *bytes = malloc(length);
        assert_non_null(bytes);
        uint8_t pattern[6];
        for (size_t i = 0; i < length; i++)
            bytes[i] = dice_below(&dice, 3);
        for (size_t i = 0; i < size; i++)
            pattern[i] = dice_below(&dice, 3);
        assert_ptr_equal(find_bytes(bytes, bytes + length, pattern, size),
                         memmem(bytes, length, pattern, size));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_what_memmem_finds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
