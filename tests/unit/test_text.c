#include "base/cleanup.h"
#include "base/text.h"
#include "unit_test.h"

static char *escape(const char *bytes, size_t size, char quote)
{
    char *escaped = NULL;
    size_t length;
    FILE *out = open_memstream(&escaped, &length);
    assert_non_null(out);
    text_write_escaped(out, bytes, size, quote);
    assert_int_equal(fclose(out), 0);
    return escaped;
}

static void assert_escaped(const char *text, char quote, const char *expected)
{
    AUTO_FREE char *escaped = escape(text, strlen(text), quote);
    assert_string_equal(escaped, expected);
}

TEST(printable_text_is_unchanged)
{
    const char *text = "f<\"a\\b\">() größe 注文 🙂";
    assert_escaped(text, 0, text);
    assert_escaped("", 0, "");
}

TEST(control_characters_are_escaped)
{
    assert_escaped("a\n\r\tb", 0, "a\\n\\r\\tb");
    assert_escaped("\x1b[2J\a\x7f", 0, "\\x1b[2J\\x07\\x7f");
    // U+009B starts a terminal command, and U+2028 a new line.
    assert_escaped("\xc2\x9b \xe2\x80\xa8", 0, "\\xc2\\x9b \\xe2\\x80\\xa8");
}

TEST(invalid_utf8_is_escaped_byte_by_byte)
{
    assert_escaped("stray \x80\xffé", 0, "stray \\x80\\xffé");
    assert_escaped("overlong \xc0\xaf", 0, "overlong \\xc0\\xaf");
    assert_escaped("surrogate \xed\xa0\x80", 0, "surrogate \\xed\\xa0\\x80");
    assert_escaped("too large \xf4\x90\x80\x80", 0, "too large \\xf4\\x90\\x80\\x80");
    assert_escaped("cut \xe6\xb3", 0, "cut \\xe6\\xb3");
}

TEST(changes_of_direction_are_escaped)
{
    assert_escaped("\xe2\x80\xaeoverride\xe2\x80\xac", 0, "\\xe2\\x80\\xaeoverride\\xe2\\x80\\xac");
    assert_escaped("\xe2\x81\xa7isolate\xe2\x81\xa9", 0, "\\xe2\\x81\\xa7isolate\\xe2\\x81\\xa9");
}

TEST(only_the_given_quote_is_escaped)
{
    assert_escaped("\"it's\" \\", '"', "\\\"it's\\\" \\\\");
    assert_escaped("\"it's\"", '\'', "\"it\\'s\"");
}

TEST(size_decides_where_the_text_ends)
{
    AUTO_FREE char *escaped = escape("a\0é", 3, 0);
    assert_string_equal(escaped, "a\\x00\\xc3");
}

static char read_escaped_byte(const char **at)
{
    char first = *(*at)++;
    if (first != '\\')
        return first;
    char kind = *(*at)++;
    if (kind != 'x')
        return kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : kind;
    char digits[] = {(*at)[0], (*at)[1], 0};
    *at += 2;
    return (char)strtol(digits, NULL, 16);
}

TEST(quoted_bytes_can_be_read_back_and_hold_no_controls)
{
    struct dice dice = {{3}};
    for (int round = 0; round < 5000; round++) {
        uint64_t word = dice_word(&dice);
        const char *bytes = (const char *)&word;
        AUTO_FREE char *escaped = escape(bytes, sizeof word, '"');
        for (const char *at = escaped; *at; at++)
            assert_true((unsigned char)*at >= ' ' && *at != 0x7f);
        const char *at = escaped;
        for (size_t i = 0; i < sizeof word; i++)
            assert_int_equal(read_escaped_byte(&at), bytes[i]);
        assert_string_equal(at, "");
    }
}

TEST(no_test_holds_for_missing_text)
{
    assert_false(text_equals(NULL, NULL));
    assert_false(text_starts_with(NULL, ""));
    assert_false(text_ends_with(NULL, ""));
    assert_false(text_contains(NULL, ""));
}

TEST(suffix_may_be_the_whole_text_but_no_longer)
{
    assert_true(text_ends_with(".cold", ".cold"));
    assert_false(text_ends_with("cold", ".cold"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printable_text_is_unchanged),
        cmocka_unit_test(control_characters_are_escaped),
        cmocka_unit_test(invalid_utf8_is_escaped_byte_by_byte),
        cmocka_unit_test(changes_of_direction_are_escaped),
        cmocka_unit_test(only_the_given_quote_is_escaped),
        cmocka_unit_test(size_decides_where_the_text_ends),
        cmocka_unit_test(quoted_bytes_can_be_read_back_and_hold_no_controls),
        cmocka_unit_test(no_test_holds_for_missing_text),
        cmocka_unit_test(suffix_may_be_the_whole_text_but_no_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
