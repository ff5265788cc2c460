/// Reading a frame description, as docs/reference/frame-descriptions.md defines it, into the
/// library.
#ifndef DWARFGEN_TOOL_READER_H
#define DWARFGEN_TOOL_READER_H

#include "type_table.h"

#include <awaitscope/dwarfgen.h>

struct reader {
    struct document *document;
    struct ascope_dwarfgen *gen;
    enum ascope_dwarfgen_machine machine;
    struct type_table names, expressions;
    unsigned depth; ///< of definitions that wait for a later one
};

/// Makes `mark` the place of any fault that the library finds in what it is given next.
static inline void reader_move_to(struct reader *reader, struct mark mark)
{
    ascope_dwarfgen_set_origin(reader->gen, (uint64_t)mark.line << 32 | mark.column);
}

/// Ends the program if the library has found a fault.
void reader_check(const struct reader *reader);

/// The first pass over `types`: makes their names known. `first` is the list's first item.
void declare_types(struct reader *reader, const struct node *first);

/// Makes a coroutine's frame type known by its name.
void declare_frame(struct reader *reader, struct mark mark, struct ascope_dwarfgen_type *frame);

/// The second pass, once all frame types are declared.
void define_types(struct reader *reader, const struct node *first);

/// The type that a name stands for.
struct ascope_dwarfgen_type *type_named(struct reader *reader, struct mark mark, const char *name);

/// The type that an expression such as `const char *[4]` stands for.
struct ascope_dwarfgen_type *type_of(struct reader *reader, const struct node *expression);

/// A type that needs no definition, made anew; NULL if `name` is not one.
struct ascope_dwarfgen_type *predefined_type(struct reader *reader, const char *name);
void suggest_predefined_type(struct suggestion *suggestion);

enum field_home { IN_FRAME, IN_STRUCT, IN_UNION };

void read_fields(struct reader *reader, struct ascope_dwarfgen_type *owner, enum field_home home,
                 const struct node *first);

/// Reads both lists, since each may name the other's types. `file` is the default, or NULL.
void read_definitions(struct reader *reader, const struct node *first_type,
                      const struct node *first_coroutine, const char *file);

#endif
