/// A sound core of a program whose DWARF, code, symbols and headers are spoilt.
#include "spoilt_file.h"

static struct spoilt_file program;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    struct ascope_target *target = specimen_open();
    spoilt_file_init(&program, program_path(target));
    ascope_target_destroy(target);
    spoilt_file_add_sections(&program, (const char *[]){".debug_", ".text", ".plt", ".rodata",
                                                        ".eh_frame", ".gcc_except", ".symtab",
                                                        ".strtab", ".dyn", ".rela", ".note", NULL});
    // These have the most to go wrong, so they get more of the edits.
    for (int i = 0; i < 6; i++)
        spoilt_file_add_sections(&program, (const char *[]){".debug_info", ".text", NULL});
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)program.original;
    spoilt_file_add_region(&program, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));
    spoilt_file_add_region(&program, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    spoilt_file_edit(&program, data, size);
    exercise_core(specimen_path(), program.path);
    return 0;
}
