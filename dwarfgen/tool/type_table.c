#include "type_table.h"

#include <search.h>
#include <string.h>

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct named_type *)left)->name,
                  ((const struct named_type *)right)->name);
}

struct named_type *type_table_find(const struct type_table *table, const char *name)
{
    struct named_type **found = tfind(&(struct named_type){name}, &table->tree, compare_names);
    return found ? *found : NULL;
}

void type_table_add(struct type_table *table, struct document *document, struct named_type entry)
{
    struct named_type *added = document_allocate(document, sizeof *added);
    *added = entry;
    if (!tsearch(added, &table->tree, compare_names))
        document_refuse(document, (struct mark){0}, "out of memory");
}

static void consider(const void *entry, VISIT visit, void *suggestion)
{
    if (visit == postorder || visit == leaf)
        suggestion_consider(suggestion, (*(const struct named_type *const *)entry)->name);
}

void type_table_suggest(const struct type_table *table, struct suggestion *suggestion)
{
    twalk_r(table->tree, consider, suggestion);
}

void type_table_deinit(struct type_table *table)
{
    tdestroy(table->tree, dwarfgen_leave_in_pool);
}
