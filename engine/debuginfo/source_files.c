#include "debuginfo/source_files.h"

#include "base/text.h"
#include "debuginfo/units.h"

#include <sys/stat.h>

static int open_source(const struct ascope_target *target, const char *path)
{
    const char *roots[] = {target->search.sysroot, target->root};
    int file = -1;
    for (size_t i = 0; file < 0 && i < COUNT_OF(roots); i++)
        file = roots[i] ? open_source_under_root(roots[i], path) : -1;
    return file < 0 ? ascope_open_source_file(path) : file;
}

static const char *read_unless_newer(struct module *module, const char *path)
{
    AUTO_CLOSE int file = open_source(module->program->target, path);
    struct stat status;
    if (file < 0 || fstat(file, &status) || status.st_mtime > module->modified)
        return "";
    char *text = arena_allocate(&module->program->arena, status.st_size + 1);
    return text && read(file, text, status.st_size) == status.st_size ? text : "";
}

static const char *skip_lines(const char *text, uint32_t count)
{
    while (*text && count--) {
        text = strchrnul(text, '\n');
        text += !!*text;
    }
    return text;
}

static bool line_has(const char *line, const char *word, size_t length)
{
    return memmem(line, strcspn(line, "\n"), word, length);
}

static bool agrees(const struct function *function, struct position start, const char *text)
{
    const char *first_line = skip_lines(text, start.line - 1);
    const char *name = scope_name(function, 0);
    bool is_lambda = text_starts_with(name, "operator()") && line_has(first_line, "[", 1);
    if (!name || !(is_lambda || line_has(first_line, name, strcspn(name, "<(["))))
        return false;
    VECTOR_EACH (variable, &function->variables)
        if (!variable->is_artificial && !variable->is_parameter &&
            variable->declared.line > start.line &&
            text_equals(variable->declared.file, start.file) &&
            !line_has(skip_lines(first_line, variable->declared.line - start.line), variable->name,
                      strlen(variable->name)))
            return false;
    return true;
}

const char *unit_source(struct unit *unit, const char *path)
{
    const char *text = path ? word_map_get_pointer(&unit->sources, (uintptr_t)path) : "";
    if (!text) {
        text = read_unless_newer(unit->module, path);
        arena_check(&unit->module->program->arena,
                    word_map_set(&unit->sources, (uintptr_t)path, (uintptr_t)text));
    }
    return *text ? text : NULL;
}

const char *source_line(const char *text, uint32_t line)
{
    return skip_lines(text, line - 1);
}

const char *function_source(const struct function *function, struct position declared)
{
    const char *text = unit_source(function->unit, declared.file);
    return text && agrees(function, declared, text) ? text : NULL;
}
