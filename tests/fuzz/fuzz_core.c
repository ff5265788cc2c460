/// A core whose headers and notes are spoilt.
#include "spoilt_file.h"

static struct spoilt_file core;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    spoilt_file_init(&core, specimen_path());
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)core.original;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(core.original + header->e_phoff);
    spoilt_file_add_region(&core, 0, sizeof *header);
    spoilt_file_add_region(&core, header->e_phoff, header->e_phnum * sizeof *segments);
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        for (uint64_t at = segment->p_offset, size;
             segment->p_type == PT_NOTE && at < segment->p_offset + segment->p_filesz; at += size) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)(core.original + at);
            size = sizeof *note + roundup(note->n_namesz, 4) + roundup(note->n_descsz, 4);
            spoilt_file_add_region(&core, at, size);
        }
        // The first page of each file, with its build id, and the vDSO.
        if (segment->p_type == PT_LOAD && segment->p_filesz &&
            !memcmp(core.original + segment->p_offset, ELFMAG, SELFMAG))
            spoilt_file_add_region(&core, segment->p_offset, segment->p_filesz);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    spoilt_file_edit(&core, data, size);
    exercise_core(core.path, NULL);
    return 0;
}
