/// Making objects, and putting them in files.
#include "sections.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static bool check_key_forms(struct ascope_dwarfgen *gen, enum elf_kind kind)
{
    for (const struct key *key = gen->keys.first; key; key = key->next) {
        struct place place = {key->frame, NULL, key->origin};
        if (kind == JIT_IMAGE && key->symbol)
            return dwarfgen_refuse(gen, place, "a JIT image is not linked: give the address of %s",
                                   key->symbol);
        if (kind == RELOCATABLE_OBJECT && !key->symbol)
            return dwarfgen_refuse(gen, place,
                                   "%#" PRIx64 " is an address, which only a JIT image can hold: "
                                   "give a symbol",
                                   key->address);
    }
    return true;
}

bool dwarfgen_make_elf(struct ascope_dwarfgen *gen, enum elf_kind kind, struct bytes *file)
{
    if (ascope_dwarfgen_check(gen) || !check_key_forms(gen, kind))
        return false;
    struct debug_section sections[DEBUG_SECTION_COUNT] = {0};
    bool is_made =
        dwarfgen_encode(gen, sections) && dwarfgen_wrap_in_elf(gen, kind, sections, file);
    for (size_t index = 0; index < DEBUG_SECTION_COUNT; index++) {
        free(sections[index].contents.start);
        free(sections[index].references);
    }
    return is_made;
}

const struct ascope_dwarfgen_error *ascope_dwarfgen_make_object(struct ascope_dwarfgen *gen,
                                                                void **bytes, size_t *size)
{
    struct bytes object = {0};
    dwarfgen_make_elf(gen, RELOCATABLE_OBJECT, &object);
    *bytes = object.start;
    *size = object.size;
    return ascope_dwarfgen_first_error(gen);
}

/// Like the next function, it leaves the cause of a failure in errno.
static bool write_and_close(FILE *file, struct bytes contents)
{
    bool is_written = fwrite(contents.start, contents.size, 1, file) == 1;
    return fclose(file) == 0 && is_written;
}

static bool replace_file(const char *path, struct bytes contents)
{
    // mkstemp() would ignore the umask, which a library cannot read without changing it.
    uint32_t suffix;
    char *temporary;
    if (getrandom(&suffix, sizeof suffix, 0) < 0 ||
        asprintf(&temporary, "%s.%08" PRIx32, path, suffix) < 0)
        return false;
    FILE *file = fopen(temporary, "wxe");
    bool is_replaced = file && write_and_close(file, contents) && rename(temporary, path) == 0;
    int cause = errno;
    if (file && !is_replaced)
        unlink(temporary);
    free(temporary);
    errno = cause;
    return is_replaced;
}

static bool write_file(const char *path, struct bytes contents)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return replace_file(path, contents);
    // A device or a pipe, such as /dev/null, must stay what it is.
    if (!S_ISREG(status.st_mode)) {
        FILE *file = fopen(path, "we");
        return file && write_and_close(file, contents);
    }
    // So must a symbolic link, such as /dev/stdout.
    char *target = realpath(path, NULL);
    bool is_written = target && replace_file(target, contents);
    free(target);
    return is_written;
}

const struct ascope_dwarfgen_error *ascope_dwarfgen_write_object(struct ascope_dwarfgen *gen,
                                                                 const char *path)
{
    struct bytes object = {0};
    if (dwarfgen_make_elf(gen, RELOCATABLE_OBJECT, &object) && !write_file(path, object))
        dwarfgen_fail(gen, "cannot write %s: %m", path);
    free(object.start);
    return ascope_dwarfgen_first_error(gen);
}
