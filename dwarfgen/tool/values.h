/// Reading a document's nodes as records, lists, numbers and words. Each refuses what is not one.
#ifndef DWARFGEN_TOOL_VALUES_H
#define DWARFGEN_TOOL_VALUES_H

#include "document.h"

enum { RECORD_KEY_LIMIT = 12 };

/// A mapping whose keys are known. A key is given by its index in `keys`.
struct record {
    const struct document *document;
    const struct node *node;
    const char *what;        ///< such as "a state"
    const char *const *keys; ///< ends with NULL
    const struct node *values[RECORD_KEY_LIMIT];
};

/// Refuses unknown and repeated keys. In keys and words, letter case does not matter.
void record_read(struct record *record, const struct document *document, const struct node *node,
                 const char *what, const char *const *keys);

/// `required` is a set of bits, one for each key.
void record_require(const struct record *record, unsigned required);

/// An absent value gives NULL, 0, false or no items.
const char *record_text(const struct record *record, unsigned key);
uint64_t record_unsigned(const struct record *record, unsigned key, uint64_t limit);
int64_t record_signed(const struct record *record, unsigned key);
bool record_flag(const struct record *record, unsigned key);
/// The index of the value in `words`, which ends with NULL.
unsigned record_word(const struct record *record, unsigned key, const char *const *words);
/// The first item of a list.
const struct node *record_items(const struct record *record, unsigned key);

static inline size_t count_items(const struct node *first)
{
    size_t count = 0;
    for (; first; first = first->next)
        count++;
    return count;
}

/// `what` names the value in messages.
const char *node_text(const struct document *document, const struct node *node, const char *what);

/// From INT64_MIN to INT64_MAX, or with `as_bits` to UINT64_MAX, which comes out as -1.
int64_t parse_integer(const struct document *document, struct mark mark, const char *text,
                      bool as_bits);

/// The index of `text` in `words`, or of the NULL that ends them.
unsigned find_word(const char *const *words, const char *text);

/// Keeps, of the candidates that it is shown, the one that `typed` is most likely a slip for.
struct suggestion {
    const char *typed;
    const char *best; ///< NULL if none is close
    unsigned distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);

#endif
