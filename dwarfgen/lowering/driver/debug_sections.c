#include "driver/debug_sections.h"

#include "base/memory.h"

const Elf64_Shdr *find_debug_section(Elf *elf, const char *wanted)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (name && starts_with(name, ".debug_") && (header->sh_flags & SHF_COMPRESSED))
            return NULL;
        if (name && strcmp(name, wanted) == 0)
            return header;
    }
    return NULL;
}
