/// A profile's file as a tree that has been checked against the format, and knows its positions.
#ifndef ENGINE_PROFILES_DOCUMENT_H
#define ENGINE_PROFILES_DOCUMENT_H

#include "base/arena.h"

#include <awaitscope/error.h>

#define FORMAT_REMEDY "docs/reference/profiles.md gives the format"

enum key_kind {
    KEY_TEXT,
    KEY_WORD,       ///< one of `words`
    KEY_NAME,       ///< a qualified name with no template arguments
    KEY_IDENTIFIER, ///< a name for use in expressions
    KEY_NUMBER,     ///< from 0 to INT32_MAX
    KEY_EXPRESSION,
    KEY_TYPE,
    KEY_MAPPING,  ///< of `keys`
    KEY_INCLUDED, ///< no key itself: stands for `keys`
};

struct profile_node;

/// Tables of these end in a NULL name.
struct format_key {
    const char *name;
    enum key_kind kind;
    bool is_required;
    bool is_list; ///< one item may be written without brackets
    const struct format_key *keys;
    const char *const *words;
    const char *shorthand; ///< the key that a bare value, in place of the mapping, is for
    /// Looks at what the keys of a mapping say together.
    struct ascope_error *(*check)(const struct profile_node *mapping);
};

/// A key with its value. Each item of a list is a node of its own, with the list's key.
struct profile_node {
    const struct format_key *key;
    const struct profile_node *parent, *first, *next;
    const char *file;
    uint32_t line, column;
    bool is_empty; ///< it stands for a list with no items
    const char *text;
    int64_t number; ///< also the index of a word
    const struct syntax *syntax;
};

/// In format.c.
extern const struct format_key profile_format;

/// The tree and the copy of `file` are in the arena.
ASCOPE_MUST_CHECK struct ascope_error *profile_read(struct arena *arena, const char *file,
                                                    const char *text, size_t size,
                                                    const struct profile_node **root);

/// An error that starts with a node's place.
__attribute__((format(printf, 3, 4), returns_nonnull)) struct ascope_error *
node_error(const struct profile_node *node, const char *remedy, const char *format, ...);

/// The first of `node` and those after it that has a key, or NULL.
static inline const struct profile_node *node_seek(const struct profile_node *node, const char *key)
{
    while (node && strcmp(node->key->name, key) != 0)
        node = node->next;
    return node;
}

/// `mapping` may be NULL here and below.
static inline const struct profile_node *node_get(const struct profile_node *mapping,
                                                  const char *key)
{
    return mapping ? node_seek(mapping->first, key) : NULL;
}

static inline const char *node_text(const struct profile_node *mapping, const char *key)
{
    const struct profile_node *node = node_get(mapping, key);
    return node ? node->text : NULL;
}

static inline int64_t node_number(const struct profile_node *mapping, const char *key,
                                  int64_t otherwise)
{
    const struct profile_node *node = node_get(mapping, key);
    return node ? node->number : otherwise;
}

#define NODE_EACH(item, mapping, key)                                                              \
    for (const struct profile_node *item = node_get(mapping, key); (item) && !(item)->is_empty;    \
         (item) = node_seek((item)->next, key))

static inline size_t node_count(const struct profile_node *mapping, const char *key)
{
    size_t count = 0;
    NODE_EACH (item, mapping, key)
        count++;
    return count;
}

/// Room for the items of a list, and one more. NULL if out of memory.
static inline void *node_allocate_items(struct arena *arena, const struct profile_node *mapping,
                                        const char *key, size_t item_size)
{
    return arena_allocate(arena, (node_count(mapping, key) + 1) * item_size);
}

/// The first child of a mapping whose key is in a table, or NULL.
const struct profile_node *node_among(const struct profile_node *mapping,
                                      const struct format_key *keys);

#endif
