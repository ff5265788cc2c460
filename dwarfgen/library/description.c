#include "description.h"

#include "vocabulary.h"

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct ascope_dwarfgen_error NO_MEMORY = {
    .code = ASCOPE_DWARFGEN_NO_MEMORY,
    .place = "",
    .cause = "out of memory",
};

bool dwarfgen_no_memory(struct ascope_dwarfgen *gen)
{
    if (!gen->error)
        gen->error = &NO_MEMORY;
    return false;
}

void *dwarfgen_allocate(struct ascope_dwarfgen *gen, size_t size)
{
    void *memory = dwarfgen_pool_allocate(&gen->pool, size);
    if (!memory)
        dwarfgen_no_memory(gen);
    return memory;
}

const char *dwarfgen_copy(struct ascope_dwarfgen *gen, const char *text)
{
    if (!text || !*text)
        return NULL;
    size_t size = strlen(text) + 1;
    char *copy = dwarfgen_allocate(gen, size);
    return copy ? memcpy(copy, text, size) : NULL;
}

__attribute__((format(printf, 2, 0))) static const char *
format_list(struct ascope_dwarfgen *gen, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0) {
        dwarfgen_no_memory(gen);
        return NULL;
    }
    const char *copy = dwarfgen_copy(gen, text);
    free(text);
    return copy;
}

const char *dwarfgen_format(struct ascope_dwarfgen *gen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(gen, format, arguments);
    va_end(arguments);
    return text;
}

static const char *describe_owner(struct ascope_dwarfgen *gen,
                                  const struct ascope_dwarfgen_type *owner)
{
    if (owner->kind == TYPE_FRAME)
        return dwarfgen_format(gen, "coroutine \"%s\"", owner->coroutine->name);
    if (owner->kind == TYPE_STATE)
        return dwarfgen_format(gen, "coroutine \"%s\", state \"%s\"", owner->state->coroutine->name,
                               owner->state->name);
    return owner->name ? dwarfgen_format(gen, "type \"%s\"", owner->name) : "an unnamed type";
}

static const char *describe_place(struct ascope_dwarfgen *gen, struct place place)
{
    if (!place.owner)
        return place.member ? dwarfgen_format(gen, "\"%s\"", place.member) : "";
    const char *owner = describe_owner(gen, place.owner);
    if (!owner || !place.member)
        return owner;
    return dwarfgen_format(gen, "%s, %s \"%s\"", owner,
                           place.owner->kind == TYPE_ENUM ? "enumerator" : "field", place.member);
}

static bool record_error(struct ascope_dwarfgen *gen, enum ascope_dwarfgen_error_code code,
                         struct place place, const char *cause)
{
    const char *place_text = describe_place(gen, place);
    struct ascope_dwarfgen_error *error = dwarfgen_allocate(gen, sizeof *error);
    if (!gen->error) {
        *error = (struct ascope_dwarfgen_error){code, place_text, cause, place.origin};
        gen->error = error;
    }
    return false;
}

bool dwarfgen_refuse(struct ascope_dwarfgen *gen, struct place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause = format_list(gen, format, arguments);
    va_end(arguments);
    return record_error(gen, ASCOPE_DWARFGEN_INVALID, place, cause);
}

bool dwarfgen_fail(struct ascope_dwarfgen *gen, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *cause = format_list(gen, format, arguments);
    va_end(arguments);
    return record_error(gen, ASCOPE_DWARFGEN_SYSTEM, (struct place){0}, cause);
}

bool dwarfgen_read_options(struct ascope_dwarfgen *gen, void *options, size_t size,
                           const void *given)
{
    size_t given_size = given ? *(const size_t *)given : 0;
    if (given_size < size)
        return dwarfgen_refuse(gen, here(gen, NULL, NULL),
                               "struct_size is %zu: set it to the size of the options, %zu",
                               given_size, size);
    for (size_t index = size; index < given_size; index++)
        if (((const char *)given)[index])
            return dwarfgen_refuse(gen, here(gen, NULL, NULL),
                                   "an option is set that needs a later version of dwarfgen");
    memcpy(options, given, size);
    return true;
}

static const char *current_directory(struct ascope_dwarfgen *gen)
{
    char *path = getcwd(NULL, 0);
    // A process whose directory is gone can still describe code that has absolute paths.
    if (!path && errno == ENOMEM)
        dwarfgen_no_memory(gen);
    const char *copy = dwarfgen_copy(gen, path);
    free(path);
    return copy;
}

struct ascope_dwarfgen *ascope_dwarfgen_create(const struct ascope_dwarfgen_options *options)
{
    struct ascope_dwarfgen *gen = calloc(1, sizeof *gen);
    if (!gen)
        return NULL;
    struct ascope_dwarfgen_options *own = &gen->options;
    if (options && !dwarfgen_read_options(gen, own, sizeof *own, options))
        return gen;

    own->name = dwarfgen_copy(gen, own->name) ?: "<frames>";
    own->directory = dwarfgen_copy(gen, own->directory) ?: current_directory(gen);
    own->anchor = dwarfgen_copy(gen, own->anchor);
    if (own->machine == ASCOPE_DWARFGEN_HOST)
        own->machine = HOST_MACHINE;
    if ((unsigned)own->machine > ASCOPE_DWARFGEN_AARCH64)
        dwarfgen_refuse(gen, (struct place){0}, "there is no machine %d", own->machine);
    return gen;
}

void ascope_dwarfgen_destroy(struct ascope_dwarfgen *gen)
{
    if (!gen)
        return;
    tdestroy(gen->files_by_path, dwarfgen_leave_in_pool);
    tdestroy(gen->frame_names, dwarfgen_leave_in_pool);
    dwarfgen_pool_deinit(&gen->pool);
    free(gen);
}

const struct ascope_dwarfgen_error *ascope_dwarfgen_first_error(const struct ascope_dwarfgen *gen)
{
    return gen ? gen->error : &NO_MEMORY;
}

void ascope_dwarfgen_set_origin(struct ascope_dwarfgen *gen, uint64_t origin)
{
    if (gen)
        gen->origin = origin;
}
