/// What must hold between the keys of a profile.
#include "profiles/format_checks.h"

#include "base/bytes.h"
#include "base/text.h"

static bool has_key(const struct profile_node *node, const char *key)
{
    return !strcmp(node->key->name, key);
}

static struct ascope_error *check_exclusive(const struct profile_node *mapping, const char *first,
                                            const char *second)
{
    return node_get(mapping, first) && node_get(mapping, second)
               ? node_error(node_get(mapping, second), "remove one of them",
                            "`%s` and `%s` cannot both be given", first, second)
               : NULL;
}

/// Finds the one key of a table that a mapping has.
static struct ascope_error *check_choice(const struct profile_node *mapping,
                                         const struct format_key *keys, const char *choices,
                                         const char **chosen)
{
    const struct profile_node *first = node_among(mapping, keys);
    if (!first)
        return node_error(mapping, FORMAT_REMEDY, "`%s` needs one of %s", mapping->key->name,
                          choices);
    const struct profile_node *second =
        node_among(&(struct profile_node){.first = first->next}, keys);
    *chosen = first->key->name;
    return second ? check_exclusive(mapping, *chosen, second->key->name) : NULL;
}

/// A key that only goes with some of the choices.
struct dependent_key {
    const char *name;
    const char *allowed_with;
    const char *required_with;
};

static struct ascope_error *check_dependents(const struct profile_node *mapping, const char *chosen,
                                             const struct dependent_key *keys, size_t count)
{
    for (const struct dependent_key *key = keys; key < keys + count; key++) {
        const struct profile_node *node = node_get(mapping, key->name);
        if (node && !text_contains(key->allowed_with, chosen))
            return node_error(node, FORMAT_REMEDY, "`%s` goes with %s, not with `%s`", key->name,
                              key->allowed_with, chosen);
        if ((!node || node->is_empty) && text_contains(key->required_with, chosen))
            return node_error(mapping, FORMAT_REMEDY, "`%s` needs `%s`", chosen, key->name);
    }
    return NULL;
}

struct ascope_error *check_collection(const struct profile_node *mapping)
{
    static const struct dependent_key dependents[] = {
        {"count", "`array`, `heap` or `ring`"},
        {"stride", "`array`, `heap` or `ring`"},
        {"capacity", "`ring`"},
        {"head", "`ring`", "ring"},
        {"tail", "`ring`"},
        {"next", "`list` or `tree`", "list tree"},
        {"end", "`list` or `tree`"},
    };
    const char *kind = "";
    struct ascope_error *err = check_choice(
        mapping, collection_kinds, "`object`, `array`, `heap`, `ring`, `list` and `tree`", &kind);
    if (err || (err = check_dependents(mapping, kind, dependents, COUNT_OF(dependents))))
        return err;
    if (!strcmp(kind, "ring") && !node_get(mapping, "count") && !node_get(mapping, "tail"))
        return node_error(mapping, FORMAT_REMEDY, "`ring` needs `count` or `tail`");
    if (!strcmp(kind, "list") && node_seek(node_get(mapping, "next")->next, "next"))
        return node_error(mapping, "write `tree` for nodes with several links",
                          "`list` has one `next`");
    return check_exclusive(mapping, "count", "tail");
}

struct ascope_error *check_wait(const struct profile_node *mapping)
{
    static const char locks[] = "`mutex`, `read_lock`, `write_lock`, `semaphore`, `send`, "
                                "`receive` or `event`";
    static const struct dependent_key dependents[] = {{"unit", "`timer`"},
                                                      {"clock", "`timer`"},
                                                      {"now", "`timer`"},
                                                      {"holder", locks},
                                                      {"holder_id", locks}};
    const char *kind = "";
    struct ascope_error *err = check_choice(
        mapping, wait_kinds,
        "`reason`, `task`, `task_id`, `timer`, `readable`, `writable`, or a lock's kind", &kind);
    if (err || (err = check_dependents(mapping, kind, dependents, COUNT_OF(dependents))))
        return err;
    if ((node_get(mapping, "clock") || node_get(mapping, "now")) && !node_get(mapping, "unit"))
        return node_error(mapping, "write one of: s ms us ns", "the time left needs `unit`");
    return check_exclusive(mapping, "clock", "now")
               ?: check_exclusive(mapping, "holder", "holder_id");
}

struct ascope_error *check_hold(const struct profile_node *mapping)
{
    return check_choice(mapping, lock_kinds, "`mutex` and the other kinds of lock",
                        &(const char *){0});
}

struct ascope_error *check_task(const struct profile_node *mapping)
{
    return check_exclusive(mapping, "start", "calls")
               ?: check_exclusive(mapping, "start", "packed")
               ?: check_exclusive(mapping, "calls", "packed")
               ?: check_exclusive(mapping, "spawner", "spawner_id");
}

struct ascope_error *check_root(const struct profile_node *mapping)
{
    return check_collection(mapping) ?: check_task(mapping);
}

struct ascope_error *check_coroutine(const struct profile_node *mapping)
{
    return check_exclusive(mapping, "state", "line");
}

const struct profile_node *format_frame_of(const struct profile_node *mapping)
{
    const struct profile_node *top = format_top(mapping), *only = node_get(top, "frames");
    const char *name = NULL;
    for (const struct profile_node *outer = mapping; outer && !name; outer = outer->parent) {
        if (has_key(outer, "frames"))
            return outer;
        name = node_text(outer, "frame");
    }
    name = name ?: node_text(node_get(top, "task"), "frame");
    if (!name)
        return only && !only->is_empty && !node_seek(only->next, "frames") ? only : NULL;
    NODE_EACH (frame, top, "frames")
        if (text_equals(node_text(frame, "name"), name))
            return frame;
    return NULL;
}

static const struct profile_node *own_way(const struct profile_node *mapping)
{
    return node_get(mapping, "start") ?: node_get(mapping, "calls") ?: node_get(mapping, "packed");
}

const struct profile_node *format_way_of(const struct profile_node *root)
{
    return own_way(root) ?: own_way(node_get(root->parent, "task"));
}

bool format_is_packed(const struct profile_node *frame)
{
    NODE_EACH (root, frame->parent, "roots")
        if (format_way_of(root) && has_key(format_way_of(root), "packed") &&
            format_frame_of(root) == frame)
            return true;
    return false;
}

static struct ascope_error *check_references(const struct profile_node *mapping)
{
    for (const struct profile_node *node = mapping->first; node; node = node->next) {
        if (has_key(node, "frame") && !format_frame_of(mapping))
            return node_error(node, "give an entry of `frames` this `name`",
                              "there is no frame called \"%s\"", node->text);
        struct ascope_error *err = check_references(node);
        if (err)
            return err;
    }
    return NULL;
}

static struct ascope_error *check_names(const struct profile_node *top, const char *key)
{
    enum { MOST_NAMED = 1000 };
    size_t count = 0;
    NODE_EACH (entry, top, key) {
        if (++count > MOST_NAMED)
            return node_error(entry, NULL, "`%s` has over %d entries", key, MOST_NAMED);
        for (const struct profile_node *other = node_get(top, key); other != entry;
             other = other->next)
            if (!has_key(entry, "roots") &&
                text_equals(node_text(entry, "name"), node_text(other, "name")))
                return node_error(entry, "rename one of them", "line %u has the name \"%s\" too",
                                  other->line, node_text(entry, "name"));
    }
    return NULL;
}

struct ascope_error *check_profile(const struct profile_node *top)
{
    struct ascope_error *err =
        check_names(top, "frames") ?: check_names(top, "types") ?: check_names(top, "roots") ?: check_references(top);
    if (err)
        return err;
    const struct profile_node *idle = node_get(top, "frames") ?: node_get(top, "task");
    if (idle && !idle->is_empty && !node_get(top, "roots"))
        return node_error(idle, "say in `roots` where the tasks are", "`%s` needs `roots`",
                          idle->key->name);
    NODE_EACH (root, top, "roots") {
        const struct profile_node *way = format_way_of(root);
        if (!format_frame_of(way && has_key(way, "calls") ? way : root))
            return node_error(root,
                              "describe frames in `frames`, and name one of several in `frame`",
                              "this root does not say what its tasks' frames are");
    }
    NODE_EACH (frame, top, "frames")
        if (node_count(frame, "coroutines") && !node_get(frame, "key") && !format_is_packed(frame))
            return node_error(frame, "say in `key` what tells them apart",
                              "`coroutines` needs `key`");
    return NULL;
}
