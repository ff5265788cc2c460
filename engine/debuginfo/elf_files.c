#include "debuginfo/elf_files.h"

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "target/named_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    struct build_id id = {0};
    for (size_t i = 0; i < MIN(size, sizeof id.hex / 2); i++) {
        id.hex[2 * i] = digits[((const uint8_t *)bytes)[i] >> 4];
        id.hex[2 * i + 1] = digits[((const uint8_t *)bytes)[i] & 15];
    }
    return id;
}

struct build_id build_id_of(Elf *elf)
{
    const void *bytes = NULL;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    return build_id_from_bytes(bytes, MAX(size, 0));
}

bool elf_file_init(struct elf_file *file, int descriptor)
{
    *file = (struct elf_file){0};
    if (descriptor < 0)
        return false;
    errno = 0;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    int cause = !elf && errno == ENOMEM ? ENOMEM : ENOEXEC;
    if (elf && elf64_getehdr(elf)) {
        *file = (struct elf_file){elf, descriptor};
        return true;
    }
    elf_end(elf);
    close(descriptor);
    errno = cause;
    return false;
}

void elf_file_let_go(struct elf_file *file)
{
    if (!file->elf || file->descriptor < 0)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->descriptor);
    file->descriptor = -1;
}

void elf_file_spare_descriptor(struct elf_file *file)
{
    if (!elf_section(file->elf, ".debug_addr") && !elf_section(file->elf, ".zdebug_addr"))
        elf_file_let_go(file);
}

void elf_file_deinit(struct elf_file *file)
{
    elf_file_let_go(file);
    elf_end(file->elf);
    *file = (struct elf_file){0};
}

const char *elf_file_path(const struct elf_file *file, char *buffer, size_t size)
{
    return file->elf ? descriptor_path(file->descriptor, buffer, size) : NULL;
}

Elf_Scn *elf_section(Elf *elf, const char *name)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names))
        return NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS && header.sh_size &&
            text_equals(elf_strptr(elf, names, header.sh_name), name))
            return section;
    return NULL;
}

bool elf_has_dwarf(Elf *elf)
{
    return elf_section(elf, ".debug_info") || elf_section(elf, ".zdebug_info");
}
