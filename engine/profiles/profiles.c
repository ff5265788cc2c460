#include "profiles/profiles.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "debuginfo/names.h"
#include "profiles/built_in.h"
#include "profiles/document.h"

enum { LARGEST_PROFILE = 1 << 20 };

struct wait_rule {
    const char *reason;
    const char **match;
    unsigned match_count;
};

struct profile {
    const struct profile_node *top;
    const char **library_namespaces;
    unsigned library_namespaces_count;
    const char **library_paths;
    unsigned library_paths_count;
    struct promise_rule *promises;
    unsigned promises_count;
    struct wait_rule *waits;
    unsigned waits_count;
    struct lock_rule *locks;
    unsigned locks_count;
};

struct ascope_profiles {
    struct arena arena;
    VECTOR(struct profile *) list; ///< the first to have an answer decides
    size_t built_in_count;
};

static const char **list_texts(struct arena *arena, const struct profile_node *mapping,
                               const char *key, unsigned *count)
{
    const char **texts = node_allocate_items(arena, mapping, key, sizeof *texts);
    NODE_EACH (item, texts ? mapping : NULL, key)
        texts[(*count)++] = item->text;
    return texts;
}

#define LIST_TEXTS(owner, key, mapping)                                                            \
    ((owner)->key = list_texts(arena, mapping, #key, &(owner)->key##_count))

static void list_library_rules(struct arena *arena, struct profile *profile)
{
    const struct profile_node *top = profile->top;
    LIST_TEXTS(profile, library_namespaces, top);
    LIST_TEXTS(profile, library_paths, top);
    profile->promises = node_allocate_items(arena, top, "promises", sizeof *profile->promises);
    profile->waits = node_allocate_items(arena, top, "waits", sizeof *profile->waits);
    profile->locks = node_allocate_items(arena, top, "locks", sizeof *profile->locks);
    if (!profile->promises || !profile->waits || !profile->locks)
        return;
    NODE_EACH (node, top, "promises") {
        struct promise_rule *rule = &profile->promises[profile->promises_count++];
        LIST_TEXTS(rule, types, node);
        rule->parent = node_text(node, "parent");
        rule->pool = node_number(node, "pool", POOL_NONE);
    }
    NODE_EACH (node, top, "waits") {
        struct wait_rule *rule = &profile->waits[profile->waits_count++];
        LIST_TEXTS(rule, match, node);
        rule->reason = node_text(node, "reason");
    }
    NODE_EACH (node, top, "locks") {
        struct lock_rule *rule = &profile->locks[profile->locks_count++];
        LIST_TEXTS(rule, types, node);
        LIST_TEXTS(rule, guards, node);
        rule->kind = node_number(node, "kind", LOCK_MUTEX);
        rule->owner = node_text(node, "owner");
    }
}

struct ascope_error *profiles_add_text(struct ascope_profiles *profiles, const char *name,
                                       const char *text, size_t size)
{
    struct profile *profile = arena_allocate(&profiles->arena, sizeof *profile);
    if (!profile || !vector_reserve(&profiles->list, profiles->list.count + 1))
        return error_no_memory();
    struct ascope_error *err = profile_read(&profiles->arena, name, text, size, &profile->top);
    if (err)
        return err;
    list_library_rules(&profiles->arena, profile);
    if (profiles->arena.failed)
        return error_no_memory();
    memmove(profiles->list.items + 1, profiles->list.items,
            profiles->list.count++ * sizeof(struct profile *));
    profiles->list.items[0] = profile;
    return NULL;
}

const struct profile_node *profiles_added(const struct ascope_profiles *profiles, size_t index)
{
    size_t count = profiles ? profiles->list.count - profiles->built_in_count : 0;
    return index < count ? profiles->list.items[count - 1 - index]->top : NULL;
}

struct ascope_error *ascope_profiles_create(struct ascope_profiles **profiles)
{
    *profiles = calloc(1, sizeof **profiles);
    struct ascope_error *err = *profiles ? NULL : error_no_memory();
    for (const struct built_in_profile *own = built_in_profiles; !err && own->name; own++)
        err = profiles_add_text(*profiles, own->name, own->text, strlen(own->text));
    if (err) {
        ascope_profiles_destroy(*profiles);
        *profiles = NULL;
        return err;
    }
    (*profiles)->built_in_count = (*profiles)->list.count;
    return NULL;
}

struct ascope_error *ascope_profiles_add_file(struct ascope_profiles *profiles, const char *path)
{
    AUTO_FREE char *text = malloc(LARGEST_PROFILE + 1);
    if (!text)
        return error_no_memory();
    AUTO_FCLOSE FILE *file = fopen(path, "rbe");
    size_t size = file ? fread(text, 1, LARGEST_PROFILE + 1, file) : 0;
    if (!file || ferror(file))
        return error_format(ASCOPE_NOT_FOUND, "give --profile the path of a YAML file",
                            "cannot read profile %s: %m", path);
    if (size > LARGEST_PROFILE)
        return error_format(ASCOPE_BAD_INPUT, "check that this is the right file",
                            "profile %s is larger than 1 MB", path);
    return profiles_add_text(profiles, path, text, size);
}

void ascope_profiles_destroy(struct ascope_profiles *profiles)
{
    if (!profiles)
        return;
    arena_deinit(&profiles->arena);
    free(profiles->list.items);
    free(profiles);
}

static bool any_of(bool (*test)(const char *, const char *), const char *text,
                   const char *const *list, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (test(text, list[i]))
            return true;
    return false;
}

const struct promise_rule *profiles_find_promise(const struct ascope_profiles *profiles,
                                                 const char *type)
{
    for (size_t i = 0; profiles && i < profiles->list.count; i++) {
        const struct profile *profile = profiles->list.items[i];
        for (unsigned j = 0; j < profile->promises_count; j++) {
            const struct promise_rule *rule = &profile->promises[j];
            if (any_of(name_matches, type, rule->types, rule->types_count))
                return rule;
        }
    }
    return NULL;
}

static const struct lock_rule *find_lock_rule(const struct ascope_profiles *profiles,
                                              bool (*fits)(const struct lock_rule *, const char *),
                                              const char *type)
{
    for (size_t i = 0; profiles && i < profiles->list.count; i++) {
        const struct profile *profile = profiles->list.items[i];
        for (unsigned j = 0; j < profile->locks_count; j++)
            if (fits(&profile->locks[j], type))
                return &profile->locks[j];
    }
    return NULL;
}

static bool has_type(const struct lock_rule *rule, const char *type)
{
    return any_of(name_matches, type, rule->types, rule->types_count);
}

static bool has_guard(const struct lock_rule *rule, const char *type)
{
    return any_of(name_matches, type, rule->guards, rule->guards_count);
}

static bool has_owner(const struct lock_rule *rule, const char *type)
{
    (void)type;
    return rule->owner;
}

const struct lock_rule *profiles_find_lock(const struct ascope_profiles *profiles, const char *type)
{
    return find_lock_rule(profiles, has_type, type);
}

const struct lock_rule *profiles_find_guard(const struct ascope_profiles *profiles,
                                            const char *type)
{
    return find_lock_rule(profiles, has_guard, type);
}

bool profiles_name_owners(const struct ascope_profiles *profiles)
{
    return find_lock_rule(profiles, has_owner, NULL);
}

bool profiles_call_library(const struct ascope_profiles *profiles, const char *function,
                           const char *file)
{
    for (size_t i = 0; profiles && i < profiles->list.count; i++) {
        const struct profile *profile = profiles->list.items[i];
        if (any_of(name_is_within, function, profile->library_namespaces,
                   profile->library_namespaces_count) ||
            any_of(text_contains, file, profile->library_paths, profile->library_paths_count))
            return true;
    }
    return false;
}

const char *profiles_wait_reason(const struct ascope_profiles *profiles, const char *function,
                                 const char *awaiter)
{
    for (size_t i = 0; profiles && i < profiles->list.count; i++) {
        const struct profile *profile = profiles->list.items[i];
        // A name is evidence only where it is the library's: `relay<timer>` need not be on a timer.
        bool is_open = !profile->library_namespaces_count;
        const char *names[] = {awaiter, function};
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            if (!is_open && !any_of(name_is_within, names[j], profile->library_namespaces,
                                    profile->library_namespaces_count))
                continue;
            for (const struct wait_rule *rule = profile->waits;
                 rule && rule < profile->waits + profile->waits_count; rule++)
                if (any_of(text_contains, names[j], rule->match, rule->match_count))
                    return rule->reason;
        }
    }
    return NULL;
}
