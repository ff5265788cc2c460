#include "dialects/cpp/source_awaits.h"
#include "unit_test.h"

/// `expected` is the lines, separated by spaces.
static void assert_awaits(const char *source, uint32_t first_line, const char *expected)
{
    AUTO_VECTOR await_list lines = {0};
    assert_true(source_list_awaits(source, first_line, &lines));
    char listed[128] = "";
    size_t length = 0;
    VECTOR_EACH (line, &lines)
        length +=
            snprintf(listed + length, sizeof listed - length, length ? " %u" : "%u", line->line);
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

TEST(awaits_of_a_nested_lambda_are_its_own)
{
    assert_awaits("Task f() {\n"
                  "    auto g = [&](int x) mutable -> Task<int> { co_await a; };\n"
                  "    if (items[0](1)->ready) { co_await b; }\n"
                  "}\n",
                  1, "3");
}

TEST(operands_and_loops_are_noted)
{
    AUTO_VECTOR await_list awaits = {0};
    assert_true(source_list_awaits("Task f() { co_await a::B{1, {}}; co_await B{}.c();\n"
                                   "    for (;;) if (x) co_await d; else co_yield e;\n"
                                   "    co_await f(); }\n",
                                   1, &awaits));
    assert_int_equal(awaits.count, 5);
    const struct source_await *await = awaits.items;
    assert_true(await[0].form == FORM_BRACES && token_is(await[0].name, "a::B"));
    assert_true(await[1].form == FORM_OTHER && await[1].follows_directly && !await[1].is_in_loop);
    assert_true(await[2].form == FORM_NAME && await[2].is_in_loop && !await[2].follows_directly);
    assert_true(await[3].is_yield && await[3].is_in_loop);
    assert_false(await[4].is_in_loop);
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
        cmocka_unit_test(awaits_of_a_nested_lambda_are_its_own),
        cmocka_unit_test(operands_and_loops_are_noted),
        cmocka_unit_test(text_may_end_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
