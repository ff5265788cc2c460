#include "driver/references.h"

#include "base/files.h"
#include "base/memory.h"
#include "driver/debug_sections.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { MARKING_ALIGNMENT = 2 };

struct survey {
    VECTOR(Dwarf_Die) marked;
    /// An entry takes its tag from its abbreviation, so only one that no other uses can change.
    VECTOR(Dwarf_Abbrev *) shared;
};

static bool find_type(Dwarf_Die *entry, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(entry, DW_AT_type, &attribute) && attribute.form == DW_FORM_ref4 &&
           dwarf_formref_die(&attribute, type);
}

static bool find_target(Dwarf_Die *entry, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    Dwarf_Word alignment;
    Dwarf_Die pointer;
    return dwarf_formudata(dwarf_attr(entry, DW_AT_alignment, &attribute), &alignment) == 0 &&
           alignment == MARKING_ALIGNMENT && find_type(entry, &pointer) &&
           dwarf_tag(&pointer) == DW_TAG_pointer_type && find_type(&pointer, target);
}

static void survey_children(struct survey *survey, Dwarf_Die *parent)
{
    Dwarf_Die entry;
    for (int status = dwarf_child(parent, &entry); status == 0;
         status = dwarf_siblingof(&entry, &entry)) {
        Dwarf_Die target;
        if (dwarf_tag(&entry) != DW_TAG_typedef)
            survey_children(survey, &entry);
        else if (find_target(&entry, &target))
            vector_push(&survey->marked, entry);
        else if (dwarf_hasattr(&entry, DW_AT_alignment))
            vector_push(&survey->shared, entry.abbrev);
    }
}

/// Where the tag of the entry's abbreviation is in its section, or 0.
static size_t find_tag_offset(Dwarf_Die *entry)
{
    unsigned code = dwarf_getabbrevcode(entry->abbrev);
    size_t length;
    for (size_t offset = 0;; offset += length) {
        Dwarf_Abbrev *abbreviation = dwarf_getabbrev(entry, offset, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV)
            return 0;
        if (dwarf_getabbrevcode(abbreviation) == code)
            return offset + 1 + (code >= 1 << 7) + (code >= 1 << 14);
    }
}

static void retag(const struct survey *survey, Dwarf_Die *entry, unsigned char *abbreviations)
{
    VECTOR_EACH (shared, &survey->shared)
        if (*shared == entry->abbrev)
            return;
    Dwarf_Die target;
    Dwarf_Attribute type;
    size_t tag_offset = find_tag_offset(entry);
    if (!tag_offset || !find_target(entry, &target) || !dwarf_attr(entry, DW_AT_type, &type))
        return;
    uint32_t target_offset = dwarf_cuoffset(&target);
    memcpy(type.valp, &target_offset, sizeof target_offset);
    abbreviations[tag_offset] = DW_TAG_reference_type;
}

void turn_pointers_into_references(const char *object)
{
    size_t size;
    char *image = read_file(object, &size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(image, size);
    const Elf64_Shdr *section = find_debug_section(elf, ".debug_abbrev");
    unsigned char *abbreviations = section ? (unsigned char *)image + section->sh_offset : NULL;
    Dwarf *dwarf = abbreviations ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;

    struct survey survey = {0};
    Dwarf_CU *unit;
    Dwarf_Die root;
    if (dwarf && dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, &root, NULL) == 0)
        survey_children(&survey, &root);
    VECTOR_EACH (entry, &survey.marked)
        retag(&survey, entry, abbreviations);
    if (survey.marked.count)
        write_file(object, image, size);
    dwarf_end(dwarf);
    elf_end(elf);
}
