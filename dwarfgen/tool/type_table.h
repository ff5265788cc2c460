/// Types by their names or expressions. A zeroed table is empty.
#ifndef DWARFGEN_TOOL_TYPE_TABLE_H
#define DWARFGEN_TOOL_TYPE_TABLE_H

#include "values.h"

struct named_type {
    const char *name;
    struct ascope_dwarfgen_type *type; ///< NULL until it is made from its definition
    const struct node *definition;
    struct mark mark;
    bool is_being_made;
};

struct type_table {
    void *tree;
};

struct named_type *type_table_find(const struct type_table *table, const char *name);

/// The name is not copied.
void type_table_add(struct type_table *table, struct document *document, struct named_type entry);

void type_table_suggest(const struct type_table *table, struct suggestion *suggestion);

void type_table_deinit(struct type_table *table);

#endif
