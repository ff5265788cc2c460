/// Compares with libdw, on the file that the argument names or else on this program.
#include "unit_test.h"

#include "debuginfo/elf_files.h"
#include "debuginfo/line_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <unistd.h>

static const char *path = "/proc/self/exe";

struct specimen {
    int file;
    Dwarf *dwarf;
    struct line_sections sections;
};

static struct byte_reader section_bytes(Dwarf *dwarf, const char *name)
{
    const Elf_Data *data = elf_getdata(elf_section(dwarf_getelf(dwarf), name), NULL);
    return data ? (struct byte_reader){data->d_buf, data->d_size} : (struct byte_reader){0};
}

static struct specimen open_specimen(void)
{
    int file = open(path, O_RDONLY);
    Dwarf *dwarf = dwarf_begin(file, DWARF_C_READ);
    assert_non_null(dwarf);
    return (struct specimen){file,
                             dwarf,
                             {section_bytes(dwarf, ".debug_line"),
                              section_bytes(dwarf, ".debug_line_str"),
                              section_bytes(dwarf, ".debug_str")}};
}

static void close_specimen(struct specimen *specimen)
{
    dwarf_end(specimen->dwarf);
    close(specimen->file);
}

static void compare_row(struct line_table *table, Dwarf_Line *truth, uint64_t address)
{
    const struct table_row *rows;
    size_t count = line_table_rows(table, address, &rows);
    assert_int_not_equal(count, 0);
    const struct table_row *row = &rows[count - 1];
    Dwarf_Addr start = 0;
    int line = 0, column = 0;
    bool starts_statement = false;
    assert_false(dwarf_lineaddr(truth, &start) || dwarf_lineno(truth, &line) ||
                 dwarf_linecol(truth, &column) ||
                 dwarf_linebeginstatement(truth, &starts_statement));
    assert_int_equal(row->address, start);
    assert_int_equal(row->line, line);
    assert_int_equal(row->column, column);
    assert_int_equal(row->starts_statement, starts_statement);
    assert_string_equal(line_table_file(table, row->file), dwarf_linesrc(truth, NULL, NULL));
}

static size_t compare_unit(const struct specimen *specimen, Dwarf_Die *root)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset))
        return 0;
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct line_table *table =
        line_table_open(&arena, &specimen->sections, offset,
                        dwarf_formstring(dwarf_attr(root, DW_AT_comp_dir, &attribute)));
    assert_non_null(table);
    size_t compared = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(root, at, &base, &start, &end)) > 0;) {
        for (uint64_t address = start; start > 1 && address < end; address++) {
            Dwarf_Line *truth = dwarf_getsrc_die(root, address);
            Dwarf_Addr row_start = 0;
            // libdw lets the last row of one range run on into the next.
            if (truth && !dwarf_lineaddr(truth, &row_start) && row_start >= start) {
                compare_row(table, truth, address);
                compared++;
            }
        }
    }
    return compared;
}

TEST(every_address_has_the_row_that_libdw_gives)
{
    struct specimen specimen = open_specimen();
    size_t compared = 0;
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(specimen.dwarf, unit, &unit, NULL, NULL, &root, NULL);)
        compared += compare_unit(&specimen, &root);
    assert_true(compared > 100);
    close_specimen(&specimen);
}

TEST(a_damaged_table_gives_only_rows_at_or_before_the_address)
{
    struct specimen specimen = open_specimen();
    struct dice dice = {{1, 2, 3}};
    struct byte_reader first = specimen.sections.tables;
    size_t size = sizeof(uint32_t) + read_little_endian(&first, sizeof(uint32_t));
    size_t opened = 0;
    for (int round = 0; round < 1000; round++) {
        CLEANUP(arena_deinit) struct arena arena = {0};
        AUTO_FREE uint8_t *copy = malloc(size);
        assert_non_null(copy);
        first = specimen.sections.tables;
        for (size_t i = 0; i < size; i++)
            copy[i] = read_byte(&first);
        for (int i = 0; i < 4; i++)
            copy[dice_below(&dice, i ? size : MIN(size, 256))] = dice_word(&dice);
        struct line_sections sections = specimen.sections;
        sections.tables = (struct byte_reader){copy, size};
        struct line_table *table = line_table_open(&arena, &sections, 0, NULL);
        opened += table != NULL;
        for (uint64_t address = 0; table && address < 1 << 18; address += 1 + address / 64) {
            const struct table_row *rows;
            if (line_table_rows(table, address, &rows)) {
                assert_true(rows->address <= address);
                line_table_file(table, rows->file);
            }
        }
    }
    assert_true(opened > 100);
    close_specimen(&specimen);
}

#define SET_ADDRESS(address)                                                                       \
    0, 5, DW_LNE_set_address, (address)&0xff, (address) >> 8 & 0xff, (address) >> 16 & 0xff,       \
        (address) >> 24
#define END_SEQUENCE 0, 1, DW_LNE_end_sequence

static uint32_t line_at(struct line_table *table, uint64_t address)
{
    const struct table_row *rows;
    size_t count = line_table_rows(table, address, &rows);
    return count ? rows[count - 1].line : 0;
}

TEST(operands_that_look_like_the_end_of_a_sequence_are_not_taken_for_it)
{
    // clang-format off
    uint8_t bytes[] = {
        0, 0, 0, 0, 2, 0, 16, 0, 0, 0, // the lengths, and the version between them
        1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0,
        SET_ADDRESS(0x1000), DW_LNS_advance_line, 9, DW_LNS_set_column, 0, DW_LNS_copy, DW_LNS_copy,
        SET_ADDRESS(0x1010), DW_LNS_advance_line, 10, DW_LNS_copy, DW_LNS_advance_pc, 16,
        END_SEQUENCE,
        SET_ADDRESS(0x1010020), DW_LNS_advance_line, 29, DW_LNS_copy, DW_LNS_advance_pc, 16,
        END_SEQUENCE,
        SET_ADDRESS(0x2000), DW_LNS_advance_line, 39, DW_LNS_copy, DW_LNS_advance_pc, 16,
        END_SEQUENCE,
        SET_ADDRESS(0x2000), DW_LNS_copy, END_SEQUENCE, // a function with no code
    };
    // clang-format on
    bytes[0] = sizeof bytes - sizeof(uint32_t);
    CLEANUP(arena_deinit) struct arena arena = {0};
    struct line_table *table =
        line_table_open(&arena, &(struct line_sections){{bytes, sizeof bytes}}, 0, NULL);
    assert_non_null(table);
    assert_int_equal(line_at(table, 0x1008), 10);
    assert_int_equal(line_at(table, 0x1018), 20);
    assert_int_equal(line_at(table, 0x1020), 0);
    assert_int_equal(line_at(table, 0x1010028), 30);
    assert_int_equal(line_at(table, 0x2008), 40);
}

int main(int argc, char **argv)
{
    path = argc > 1 ? argv[1] : path;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_address_has_the_row_that_libdw_gives),
        cmocka_unit_test(operands_that_look_like_the_end_of_a_sequence_are_not_taken_for_it),
        cmocka_unit_test(a_damaged_table_gives_only_rows_at_or_before_the_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
