#include "dialects/cpp/source_changes.h"
#include "unit_test.h"

#include <stdio.h>

static bool is_print(struct token callee, const void *context)
{
    (void)context;
    return token_is(callee, "print");
}

static bool may_change(const char *statement)
{
    char source[256];
    snprintf(source, sizeof source,
             "void before() { n = 1; }\nTask f(int n = 0) { %s }\nvoid after() { n = 1; }\n",
             statement);
    return source_may_change(source, 2, "n", is_print, NULL);
}

TEST(plain_reads_change_nothing)
{
    static const char *const reads[] = {
        "x = n;",          "x = n == 1;",      "x = n <= 1 || n >= 2 || n != 3;",
        "x = y && n < 1;", "print(1, n);",     "other(n + 1);",
        "if (n) x = -n;",  "co_await Nap{n};", "x = n << 1; // n = 2\n",
    };
    for (size_t i = 0; i < sizeof reads / sizeof *reads; i++)
        if (may_change(reads[i]))
            fail_msg("%s", reads[i]);
}

TEST(whatever_may_write_is_a_change)
{
    static const char *const changes[] = {
        "n = 1;",
        "n += 1;",
        "n <<= 1;",
        "n++;",
        "--n;",
        "p = &n;",
        "in >> n;",
        "other(n);",
        "other<int>(1, n);",
        "int &r = n;",
        "int &r{n};",
        "(n) = 1;",
        "[&] { n = 1; }();",
    };
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++)
        if (!may_change(changes[i]))
            fail_msg("%s", changes[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_reads_change_nothing),
        cmocka_unit_test(whatever_may_write_is_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
