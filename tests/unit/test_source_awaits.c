#include "dialects/cpp/source_awaits.h"
#include "unit_test.h"

/// `expected` is the lines, separated by spaces.
static void assert_awaits(const char *source, uint32_t first_line, const char *expected)
{
    AUTO_VECTOR line_list lines = {0};
    assert_true(source_list_awaits(source, first_line, &lines));
    char listed[128] = "";
    size_t length = 0;
    VECTOR_EACH (line, &lines)
        length += snprintf(listed + length, sizeof listed - length, length ? " %u" : "%u", *line);
    assert_string_equal(listed, expected);
}

TEST(each_await_and_yield_of_one_body_is_listed)
{
    assert_awaits("Task before() { co_await a; }\n"
                  "Task wanted() {\n"
                  "    if (x) { co_yield co_await a; }\n"
                  "    my_co_await(co_awaited, éco_await);\n"
                  "    co_return co_await(b);\n"
                  "}\n"
                  "Task after() { co_await a; }\n",
                  2, "3 3 5");
}

TEST(default_argument_is_not_the_body)
{
    assert_awaits("Task f(Options options = {})\n"
                  "{ co_await a; }\n",
                  1, "2");
}

TEST(comments_are_skipped)
{
    assert_awaits("Task f() { // co_await } don't\n"
                  "    /*/ co_await }\n"
                  "    */ co_await a; }\n",
                  1, "3");
}

TEST(literals_are_skipped)
{
    assert_awaits("Task f() {\n"
                  "    log(\"co_await \\\" } //\", '}', '\"', '\\''); co_await a;\n"
                  "    log(\"\\\\\", 1'000); co_await b; }\n",
                  1, "2 3");
}

TEST(raw_strings_end_only_at_their_own_delimiter)
{
    assert_awaits("Task f() {\n"
                  "    query(R\"sql( )\" co_await }\n"
                  "    )sql\", u8R\"(\\)\"); co_await a; }\n",
                  1, "3");
}

TEST(macro_before_a_string_does_not_make_it_raw)
{
    assert_awaits("Task f() {\n"
                  "    log(COLOUR\"text\");\n"
                  "    co_await a; }\n",
                  1, "3");
}

TEST(macros_count_once_for_each_await_in_them)
{
    assert_awaits("#define TRY(x) co_await (x)\n"
                  "#  define BOTH(x, y) TRY(x); \\\n"
                  "    TRY(y)\n"
                  "Task f() {\n"
                  "#define CLOSE } co_await\n"
                  "    TRY(a);\n"
                  "    BOTH(a, b); }\n",
                  4, "6 7 7");
}

TEST(windows_files_read_alike)
{
    assert_awaits("\xef\xbb\xbf#define TRY(x) \\\r\n"
                  "    co_await (x)\r\n"
                  "Task f() { // co_await\r\n"
                  "    TRY(a);\r\n"
                  "}\r\n",
                  3, "4");
}

TEST(string_may_be_continued_over_either_line_ending)
{
    assert_awaits("Task f() { log(\"a\\\n"
                  "b\"); co_await a; }\n",
                  1, "2");
    assert_awaits("Task f() { log(\"a\\\r\n"
                  "b\"); co_await a; }\r\n",
                  1, "2");
}

TEST(text_may_end_anywhere)
{
    assert_awaits("", 1, "");
    assert_awaits("Task f() { co_await a; }", 9, "");
    assert_awaits("Task f() { co_await a; /* co_await", 1, "1");
    assert_awaits("Task f() { co_await a; \"\\", 1, "1");
    assert_awaits("Task f() { co_await a; R\"", 1, "1");
    assert_awaits("Task f() { co_await a; \\", 1, "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_await_and_yield_of_one_body_is_listed),
        cmocka_unit_test(default_argument_is_not_the_body),
        cmocka_unit_test(comments_are_skipped),
        cmocka_unit_test(literals_are_skipped),
        cmocka_unit_test(raw_strings_end_only_at_their_own_delimiter),
        cmocka_unit_test(macro_before_a_string_does_not_make_it_raw),
        cmocka_unit_test(macros_count_once_for_each_await_in_them),
        cmocka_unit_test(windows_files_read_alike),
        cmocka_unit_test(string_may_be_continued_over_either_line_ending),
        cmocka_unit_test(text_may_end_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
