/// Compares with libdw, on the file that the argument names or else on this program.
#include "unit_test.h"

#include "debuginfo/entry_walk.h"

#include <fcntl.h>
#include <unistd.h>

static const char *path = "/proc/self/exe";

/// Skips the children of one entry in `skip_odds`, or of none if that is 0.
static size_t compare_children(struct entry_walk *walk, Dwarf_Die *parent, struct dice *dice,
                               size_t skip_odds)
{
    size_t compared = 0;
    EACH_CHILD (truth, parent) {
        const struct abbreviation *entry = entry_walk_next(walk);
        assert_non_null(entry);
        assert_ptr_equal(walk->place, truth.addr);
        assert_int_equal(entry->tag, dwarf_tag(&truth));
        assert_int_equal(entry->has_children, dwarf_haschildren(&truth));
        if (entry->has_children && !(skip_odds && !dice_below(dice, skip_odds)))
            compared += compare_children(walk, &truth, dice, skip_odds);
        else
            entry_walk_skip(walk, entry);
        compared++;
    }
    assert_null(entry_walk_next(walk));
    return compared;
}

static void compare_file(size_t skip_odds)
{
    int file = open(path, O_RDONLY);
    struct program program = {0};
    struct module module = {&program, .image_dwarf = dwarf_begin(file, DWARF_C_READ)};
    struct dice dice = {{1, 2, 3}};
    size_t compared = 0;
    Dwarf_CU *cursor = NULL;
    struct entry_walk walk;
    for (struct unit *unit; (unit = module_next_unit(&module, &cursor));) {
        assert_int_equal(entry_walk_enter(&walk, &module, &unit->root),
                         dwarf_haschildren(&unit->root));
        if (dwarf_haschildren(&unit->root))
            compared += compare_children(&walk, &unit->root, &dice, skip_odds);
    }
    assert_true(compared > 100);
    program_deinit(&program);
    dwarf_end(module.image_dwarf);
    close(file);
}

TEST(every_entry_is_where_libdw_has_it)
{
    compare_file(0);
}

TEST(skipping_children_leads_to_the_sibling)
{
    compare_file(3);
}

int main(int argc, char **argv)
{
    path = argc > 1 ? argv[1] : path;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_entry_is_where_libdw_has_it),
        cmocka_unit_test(skipping_children_leads_to_the_sibling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
