/// The code that may be running a task, from symbols and notes alone.
#include "inspection/kept.h"
#include "runtimes/tables.h"

#include <awaitscope/inspection.h>

struct ascope_error *ascope_list_task_code(struct ascope_target *target,
                                           void (*add)(uint64_t start, uint64_t end))
{
    CLEANUP(program_deinit) struct program program;
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    struct ascope_error *err = program_init(&program, target);
    if (err || (err = catalog_init(&catalog, &program, NULL)))
        return err;
    VECTOR_EACH (type, &catalog.types)
        add((*type)->resume.start, (*type)->resume.end);
    CLEANUP(tables_deinit) struct tables tables;
    tables_init(&tables, &program);
    if (tables.registries.count)
        add(0, UINT64_MAX);
    return program.arena.failed ? error_no_memory() : NULL;
}
