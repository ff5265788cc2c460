#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/rust_names.h"
#include "unit_test.h"

static void assert_symbol_names(const char *symbol, const char *expected)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *name = name_from_symbol(&arena, symbol);
    assert_non_null(name);
    assert_string_equal(name, expected);
}

static void assert_tidied(const char *name, const char *expected)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    assert_string_equal(name_tidy(&arena, name), expected);
}

static void assert_abbreviated(const char *name, size_t limit, const char *expected)
{
    // No more room than the contract promises to need, so that the sanitizer sees an overrun.
    AUTO_FREE char *result = strdup(name);
    name_abbreviate(name, limit, result);
    assert_string_equal(result, expected);
}

TEST(symbols_lose_parameters_and_suffixes)
{
    assert_symbol_names("main", "main");
    assert_symbol_names("read@@GLIBC_2.2.5", "read");
    assert_symbol_names("_ZN4shop3payEi.resume", "shop::pay");
    assert_symbol_names("_ZNK4shop4Cart5totalEv.actor.cold", "shop::Cart::total");
    assert_symbol_names("_ZN4shop4CartD2Ev", "shop::Cart::~Cart");
    assert_symbol_names("_ZN4shop4loadIiEET_v", "shop::load<int>");
}

TEST(symbols_lose_what_the_source_did_not_say)
{
    assert_symbol_names("_ZN12_GLOBAL__N_14pollEv", "poll");
    assert_symbol_names("_ZN4shop4nameB5cxx11Ev", "shop::name");
    assert_symbol_names("_ZNSt3__16vectorIiE5clearEv", "std::vector<int>::clear");
    assert_symbol_names("_ZZ5serveiENKUlvE0_clEv", "serve::{lambda}");
    assert_symbol_names("_ZZ5serveiENK3$_0clEv", "serve::{lambda}");
}

TEST(operators_keep_their_signs)
{
    assert_symbol_names("_ZN4CartclEi", "Cart::operator()");
    assert_symbol_names("_ZN4CartixEi", "Cart::operator[]");
    assert_symbol_names("_ZN4CartlsEi", "Cart::operator<<");
    assert_symbol_names("_ZN4CartptEv", "Cart::operator->");
    assert_symbol_names("_ZN4CartawEv", "Cart::operator co_await");
    assert_tidied("Cart::operator()(int) const::Local::run()", "Cart::operator()::Local::run");
    assert_tidied("Cart::operator<(Cart const&) const", "Cart::operator<");
    assert_tidied("cooperator(int)", "cooperator");
}

TEST(malformed_symbol_has_no_name)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    assert_null(name_from_symbol(&arena, "_ZN4shop99pay"));
}

TEST(tidying_reaches_into_template_arguments)
{
    assert_tidied("Task<(anonymous namespace)::Row>::get() const &&", "Task<Row>::get");
    assert_tidied("Task<std::__cxx11::list<int> >", "Task<std::list<int> >");
    assert_tidied("run<main::{lambda(int, char)#12}>(int)", "run<main::{lambda}>");
    assert_tidied("f()::{lambda()#1}::operator()() const::{lambda(int)#2}::operator()(int) const",
                  "f::{lambda}::{lambda}");
}

TEST(tidying_keeps_function_types_and_similar_words)
{
    assert_tidied("std::function<void (int)>::swap(int)", "std::function<void (int)>::swap");
    assert_tidied("Slot<void (*)(int)>", "Slot<void (*)(int)>");
    assert_tidied("stage__1::run()", "stage__1::run");
}

TEST(tidying_keeps_pointers_to_members)
{
    assert_tidied("bind<void (Cart::*)(int)>(int)", "bind<void (Cart::*)(int)>");
}

TEST(clang_lambda_is_named_alike_wherever_it_stands)
{
    assert_symbol_names("_Z3runIZ4mainE3$_0EvT_", "run<main::{lambda}>");
}

TEST(patterns_ignore_template_arguments)
{
    assert_true(name_matches("lib::Task<std::pair<int, int>>::promise", "lib::Task::promise"));
    assert_true(name_matches("Task<auto (*)() -> int>", "Task"));
    assert_true(name_matches("Task<&Row::operator<, 1>::promise", "Task::promise"));
    assert_false(name_matches("lib::Task<int>::promise", "lib::Task"));
    assert_false(name_matches("lib::Task", "Task"));
    assert_false(name_matches("Task", "Tasks"));
    assert_false(name_matches(NULL, "Task"));
}

TEST(scopes_match_whole_words)
{
    assert_true(name_is_within("boost::asio::post", "boost::asio"));
    assert_true(name_is_within("Task<a::b>::get", "Task"));
    assert_false(name_is_within("stdx::move", "std"));
    assert_false(name_is_within("std", "std"));
    assert_int_equal(name_scope_length("a::b<c::d>::e<f::g>"), strlen("a::b<c::d>"));
    assert_int_equal(name_scope_length("e<f::g>"), 0);
}

TEST(only_long_template_arguments_are_cut)
{
    assert_abbreviated("A<char>::b<short>", 4, "A<char>::b<...>");
    assert_abbreviated("A<B<C<int>>>::d", 4, "A<...>::d");
    assert_abbreviated("A::operator<<::Local<short>", 4, "A::operator<<::Local<...>");
    assert_abbreviated("A::operator<=>", 3, "A::operator<=>");
    assert_abbreviated("A::operator< <short>", 4, "A::operator< <...>");
}

TEST(garbled_names_stay_bounded)
{
    static const char *const pieces[] = {"<",   ">",     "(",      ")",    "{",        "}",
                                         "]",   "::",    "-",      "x",    "operator", "{lambda",
                                         "$_1", "[abi:", " const", "__1::"};
    struct dice dice = {{4}};
    for (int round = 0; round < 20000; round++) {
        char name[128] = "", *end = name;
        for (uint64_t count = dice_below(&dice, 12); count; count--)
            end = stpcpy(end, pieces[dice_below(&dice, sizeof pieces / sizeof *pieces)]);
        CLEANUP(arena_deinit) struct arena arena = {0};
        AUTO_FREE char *abbreviated = strdup(name);
        name_abbreviate(name, 3, abbreviated);
        assert_in_range(strlen(abbreviated), 0, strlen(name));
        // Only the name of a lambda can grow.
        assert_in_range(strlen(name_tidy(&arena, name)), 0,
                        strlen(name) * (strpbrk(name, "${") ? 3 : 1));
    }
}

TEST(rust_trait_object_is_named_by_its_first_trait)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    assert_string_equal(
        rust_name_tidy(
            &arena,
            "<&dyn ops::Fn<(), Output = i32> + marker::Sync as ops::FnOnce<()>>::call_once"),
        "dyn ops::Fn::call_once");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_lose_parameters_and_suffixes),
        cmocka_unit_test(symbols_lose_what_the_source_did_not_say),
        cmocka_unit_test(operators_keep_their_signs),
        cmocka_unit_test(malformed_symbol_has_no_name),
        cmocka_unit_test(tidying_reaches_into_template_arguments),
        cmocka_unit_test(tidying_keeps_function_types_and_similar_words),
        cmocka_unit_test(tidying_keeps_pointers_to_members),
        cmocka_unit_test(clang_lambda_is_named_alike_wherever_it_stands),
        cmocka_unit_test(patterns_ignore_template_arguments),
        cmocka_unit_test(scopes_match_whole_words),
        cmocka_unit_test(only_long_template_arguments_are_cut),
        cmocka_unit_test(rust_trait_object_is_named_by_its_first_trait),
        cmocka_unit_test(garbled_names_stay_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
