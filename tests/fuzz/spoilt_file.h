/// A copy of a file in memory, to edit and to put right again.
#ifndef TESTS_FUZZ_SPOILT_FILE_H
#define TESTS_FUZZ_SPOILT_FILE_H

#include "specimen.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct spoilt_file {
    char path[32];
    uint8_t *bytes;
    const uint8_t *original;
    size_t size;
    VECTOR(struct range) regions; ///< the offsets that are worth editing
    size_t edited[MOST_EDITS];
    size_t edit_count;
};

static inline void spoilt_file_init(struct spoilt_file *file, const char *path)
{
    AUTO_CLOSE int original = open(path, O_RDONLY);
    int copy = memfd_create("spoilt", 0);
    struct stat status;
    require(!fstat(original, &status) && !ftruncate(copy, status.st_size), "cannot copy the file");
    file->size = status.st_size;
    file->original = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, original, 0);
    file->bytes = mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_SHARED, copy, 0);
    require(file->original != MAP_FAILED && file->bytes != MAP_FAILED, "cannot map the file");
    memcpy(file->bytes, file->original, file->size);
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", copy);
}

static inline void spoilt_file_add_region(struct spoilt_file *file, uint64_t offset, uint64_t size)
{
    if (size > WORD_SIZE && offset + size <= file->size)
        require(vector_push(&file->regions, {offset, offset + size - WORD_SIZE}), "out of memory");
}

/// Adds the sections whose names start with any of some texts, which end with NULL.
static inline void spoilt_file_add_sections(struct spoilt_file *file, const char *const *prefixes)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->original;
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file->original + header->e_shoff);
    const char *names = (const char *)file->original + sections[header->e_shstrndx].sh_offset;
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++)
        for (const char *const *prefix = prefixes; *prefix; prefix++)
            if (!strncmp(names + section->sh_name, *prefix, strlen(*prefix)))
                spoilt_file_add_region(file, section->sh_offset, section->sh_size);
}

/// Undoes the last edits, and makes those of an input.
static inline void spoilt_file_edit(struct spoilt_file *file, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < file->edit_count; i++)
        memcpy(file->bytes + file->edited[i], file->original + file->edited[i], WORD_SIZE);
    struct edit edits[MOST_EDITS];
    file->edit_count = edits_parse(data, size, edits);
    for (size_t i = 0; i < file->edit_count; i++) {
        struct range region = file->regions.items[edits[i].region % file->regions.count];
        uint64_t length = region.end - region.start;
        uint8_t *place = file->bytes + (file->edited[i] = region.start + edits[i].place % length);
        uint64_t word = edit_apply(edits[i], load_word(place),
                                   load_word(file->bytes + region.start + edits[i].value % length));
        memcpy(place, &word, sizeof word);
    }
}

static inline const char *program_path(const struct ascope_target *target)
{
    return target_mapping_at(target, target->entry_point)->path;
}

#endif
