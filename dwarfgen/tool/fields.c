/// Lists of fields, in structs, coroutines and states.
#include "reader.h"
#include "vocabulary.h"

enum { NAME, TYPE, OFFSET, ROLE, BITS, BIT, ARTIFICIAL, SHADOWED };
static const char *const KEYS[] = {"name", "type",       "offset",   "role", "bits",
                                   "bit",  "artificial", "shadowed", NULL};

static void read_field(struct reader *reader, struct ascope_dwarfgen_type *owner,
                       enum field_home home, const struct node *node)
{
    struct record record;
    record_read(&record, reader->document, node, "a field", KEYS);
    record_require(&record, 1 << TYPE | (home == IN_FRAME) << NAME | (home != IN_UNION) << OFFSET |
                                (record.values[BIT] != NULL) << BITS);

    const char *name = record_text(&record, NAME);
    struct ascope_dwarfgen_type *type = type_of(reader, record.values[TYPE]);
    unsigned flags = record_word(&record, ROLE, dwarfgen_role_words) |
                     (record_flag(&record, ARTIFICIAL) ? ASCOPE_DWARFGEN_ARTIFICIAL : 0) |
                     (record_flag(&record, SHADOWED) ? ASCOPE_DWARFGEN_SHADOWED : 0);
    reader_move_to(reader, node->mark);
    if (!record.values[BITS]) {
        ascope_dwarfgen_add_field(reader->gen, owner, name, type, record_signed(&record, OFFSET),
                                  flags);
        return;
    }
    uint64_t first_bit = record_unsigned(&record, OFFSET, INT64_MAX / 8) * 8 +
                         record_unsigned(&record, BIT, INT64_MAX);
    ascope_dwarfgen_add_bit_field(reader->gen, owner, name, type, first_bit,
                                  record_unsigned(&record, BITS, INT64_MAX), flags);
}

void read_fields(struct reader *reader, struct ascope_dwarfgen_type *owner, enum field_home home,
                 const struct node *first)
{
    for (const struct node *node = first; node; node = node->next) {
        read_field(reader, owner, home, node);
        reader_check(reader);
    }
}
