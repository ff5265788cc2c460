/// ELF files on disk, and what tells one build from another.
#ifndef ENGINE_DEBUGINFO_ELF_FILES_H
#define ENGINE_DEBUGINFO_ELF_FILES_H

#include <gelf.h>
#include <stdbool.h>
#include <stddef.h>

struct build_id {
    char hex[2 * 32 + 1]; ///< empty where there is none
};

struct build_id build_id_from_bytes(const void *bytes, size_t size);

/// Accepts NULL.
struct build_id build_id_of(Elf *elf);

/// A zeroed one is closed.
struct elf_file {
    Elf *elf;
    int descriptor; ///< -1 once it is let go
};

/// Takes over a descriptor, which may be -1. False, with errno set, unless it is of an ELF file.
bool elf_file_init(struct elf_file *file, int descriptor);

/// The file is mapped, and a program may have more libraries than we may have descriptors. One is
/// kept only if the file may have split DWARF, since libdw learns from it where to look.
void elf_file_spare_descriptor(struct elf_file *file);

/// Closes the descriptor in any case. The file stays mapped.
void elf_file_let_go(struct elf_file *file);

void elf_file_deinit(struct elf_file *file);

/// Where the file really is, or NULL.
const char *elf_file_path(const struct elf_file *file, char *buffer, size_t size);

/// The section of a name, if it has contents. Accepts NULL.
Elf_Scn *elf_section(Elf *elf, const char *name);

bool elf_has_dwarf(Elf *elf);

#endif
