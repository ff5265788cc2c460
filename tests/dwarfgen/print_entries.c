/// Prints the compile units of a linked file as JSON, as libdw reads them.
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <unistd.h>

static void require(bool condition)
{
    if (!condition)
        errx(1, "libdw: %s", dwarf_errmsg(-1));
}

/// JSON's numbers do not reach 64 bits here, so a number is a list of its digits as text.
static json_t *number(uint64_t value)
{
    return json_pack("[o]", json_sprintf("%" PRIu64, value));
}

static json_t *expression(Dwarf_Attribute *attribute)
{
    Dwarf_Op *operations;
    size_t count;
    require(dwarf_getlocation(attribute, &operations, &count) == 0);
    if (count == 1 && operations[0].atom == DW_OP_addr)
        return number(operations[0].number);
    if (count != 2 || operations[0].atom != DW_OP_constu || operations[1].atom != DW_OP_minus)
        errx(1, "an expression is not of the convention");
    return json_pack("[o]", json_sprintf("-%" PRIu64, operations[0].number));
}

static json_t *value_of(Dwarf_Attribute *attribute)
{
    Dwarf_Die target;
    Dwarf_Sword signed_value;
    Dwarf_Word value;
    bool flag;
    switch (dwarf_whatform(attribute)) {
    case DW_FORM_string:
        return json_string(dwarf_formstring(attribute));
    case DW_FORM_block1:
        return expression(attribute);
    case DW_FORM_flag:
        require(dwarf_formflag(attribute, &flag) == 0);
        return json_boolean(flag);
    case DW_FORM_ref4:
        require(dwarf_formref_die(attribute, &target));
        return number(dwarf_dieoffset(&target));
    case DW_FORM_sdata:
        require(dwarf_formsdata(attribute, &signed_value) == 0);
        return json_pack("[o]", json_sprintf("%" PRId64, signed_value));
    default:
        require(dwarf_formudata(attribute, &value) == 0);
        return number(value);
    }
}

static json_t *read_entry(Dwarf_Die *entry)
{
#define NAMED(name)                                                                                \
    {                                                                                              \
#name, DW_AT_##name                                                                        \
    }
    static const struct {
        const char *name;
        unsigned code;
    } ATTRIBUTES[] = {
        NAMED(name),       NAMED(description), NAMED(producer),        NAMED(type),
        NAMED(byte_size),  NAMED(bit_size),    NAMED(data_bit_offset), NAMED(data_member_location),
        NAMED(artificial), NAMED(declaration), NAMED(decl_line),       NAMED(decl_column),
        NAMED(discr),      NAMED(discr_value), NAMED(const_value),     NAMED(count),
        NAMED(location),   NAMED(encoding),
    };
    json_t *children = json_array();
    json_t *result = json_pack("{sIsiso}", "offset", (json_int_t)dwarf_dieoffset(entry), "tag",
                               dwarf_tag(entry), "children", children);
    for (size_t index = 0; index < sizeof ATTRIBUTES / sizeof *ATTRIBUTES; index++) {
        Dwarf_Attribute attribute;
        if (dwarf_attr(entry, ATTRIBUTES[index].code, &attribute))
            json_object_set_new(result, ATTRIBUTES[index].name, value_of(&attribute));
    }
    if (dwarf_hasattr(entry, DW_AT_decl_file))
        json_object_set_new(result, "decl_file", json_string(dwarf_decl_file(entry)));

    Dwarf_Die child;
    int status = dwarf_child(entry, &child);
    for (; status == 0; status = dwarf_siblingof(&child, &child))
        json_array_append_new(children, read_entry(&child));
    require(status > 0);
    return result;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "name one file");
    int descriptor = open(argv[1], O_RDONLY);
    Dwarf *dwarf = dwarf_begin(descriptor, DWARF_C_READ);
    require(dwarf);
    json_t *units = json_array();
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        json_array_append_new(units, read_entry(&root));
    json_dumpf(units, stdout, 0);
    json_decref(units);
    dwarf_end(dwarf);
    close(descriptor);
    return 0;
}
