#include "driver/temporaries.h"

#include "base/files.h"
#include "base/memory.h"
#include "driver/debug_sections.h"

#include <regex.h>

/// One string serves every entry of that name, so none of these may be a type's or a member's.
static const char TEMPORARY[] = "^ascope_(value|child|pulled|here|(initial|type_of)_.*|"
                                "(t|result_|step_|cleanup_|source_)?[0-9]+(_at)?)$";

void hide_temporaries(const char *object)
{
    size_t size;
    char *image = read_file(object, &size);
    elf_version(EV_CURRENT);
    Elf *elf = elf_memory(image, size);
    const Elf64_Shdr *strings = find_debug_section(elf, ".debug_str");
    // gdb takes an empty name for none, but not if it is reached through a table, as Clang's are.
    bool can_hide = strings && !find_debug_section(elf, ".debug_str_offsets");
    regex_t pattern;
    if (can_hide && regcomp(&pattern, TEMPORARY, REG_EXTENDED | REG_NOSUB) == 0) {
        for (size_t offset = 0; offset < strings->sh_size;) {
            char *name = image + strings->sh_offset + offset;
            offset += strlen(name) + 1;
            if (starts_with(name, "ascope_") && regexec(&pattern, name, 0, NULL, 0) == 0)
                *name = '\0';
        }
        regfree(&pattern);
        write_file(object, image, size);
    }
    elf_end(elf);
}
