#include "profiles/profiles.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"
#include "debuginfo/names.h"
#include "profiles/built_in.h"

#include <cyaml/cyaml.h>
#include <errno.h>

enum { LARGEST_PROFILE = 1 << 20 };

struct wait_rule {
    char *reason;
    char **match;
    unsigned match_count;
};

struct profile {
    char *version; ///< as text, because libcyaml would read "1.9" as 1
    char *name;
    char **library_namespaces;
    unsigned library_namespaces_count;
    char **library_paths;
    unsigned library_paths_count;
    struct promise_rule *promises;
    unsigned promises_count;
    struct wait_rule *waits;
    unsigned waits_count;
    struct lock_rule *locks;
    unsigned locks_count;
};

struct ascope_profiles {
    VECTOR(struct profile *) list; ///< the first to have an answer decides
};

#define TEXT(type, key, flags)                                                                     \
    CYAML_FIELD_STRING_PTR(#key, CYAML_FLAG_POINTER | (flags), type, key, 1, CYAML_UNLIMITED)
#define LIST(type, key, flags, item)                                                               \
    CYAML_FIELD_SEQUENCE(#key, CYAML_FLAG_POINTER | (flags), type, key, item, 0, CYAML_UNLIMITED)

static const cyaml_schema_value_t text_schema = {
    CYAML_VALUE_STRING(CYAML_FLAG_POINTER, char, 1, CYAML_UNLIMITED)};

static const cyaml_strval_t pool_names[] = {{"none", POOL_NONE}, {"size-tag", POOL_SIZE_TAG}};

static const cyaml_schema_field_t promise_fields[] = {
    LIST(struct promise_rule, types, 0, &text_schema),
    TEXT(struct promise_rule, parent, CYAML_FLAG_OPTIONAL),
    CYAML_FIELD_ENUM("pool", CYAML_FLAG_OPTIONAL | CYAML_FLAG_STRICT, struct promise_rule, pool,
                     pool_names, COUNT_OF(pool_names)),
    CYAML_FIELD_END,
};
static const cyaml_schema_value_t promise_schema = {
    CYAML_VALUE_MAPPING(CYAML_FLAG_DEFAULT, struct promise_rule, promise_fields)};

static const cyaml_schema_field_t wait_fields[] = {
    TEXT(struct wait_rule, reason, 0),
    LIST(struct wait_rule, match, 0, &text_schema),
    CYAML_FIELD_END,
};
static const cyaml_schema_value_t wait_schema = {
    CYAML_VALUE_MAPPING(CYAML_FLAG_DEFAULT, struct wait_rule, wait_fields)};

static const cyaml_strval_t lock_names[] = {
    {"mutex", LOCK_MUTEX}, {"semaphore", LOCK_SEMAPHORE}, {"gate", LOCK_GATE}};

static const cyaml_schema_field_t lock_fields[] = {
    LIST(struct lock_rule, types, 0, &text_schema),
    CYAML_FIELD_ENUM("kind", CYAML_FLAG_OPTIONAL | CYAML_FLAG_STRICT, struct lock_rule, kind,
                     lock_names, COUNT_OF(lock_names)),
    LIST(struct lock_rule, guards, CYAML_FLAG_OPTIONAL, &text_schema),
    TEXT(struct lock_rule, owner, CYAML_FLAG_OPTIONAL),
    CYAML_FIELD_END,
};
static const cyaml_schema_value_t lock_schema = {
    CYAML_VALUE_MAPPING(CYAML_FLAG_DEFAULT, struct lock_rule, lock_fields)};

static const cyaml_schema_field_t profile_fields[] = {
    TEXT(struct profile, version, 0),
    TEXT(struct profile, name, CYAML_FLAG_OPTIONAL),
    LIST(struct profile, library_namespaces, CYAML_FLAG_OPTIONAL, &text_schema),
    LIST(struct profile, library_paths, CYAML_FLAG_OPTIONAL, &text_schema),
    LIST(struct profile, promises, CYAML_FLAG_OPTIONAL, &promise_schema),
    LIST(struct profile, waits, CYAML_FLAG_OPTIONAL, &wait_schema),
    LIST(struct profile, locks, CYAML_FLAG_OPTIONAL, &lock_schema),
    CYAML_FIELD_END,
};
static const cyaml_schema_value_t profile_schema = {
    CYAML_VALUE_MAPPING(CYAML_FLAG_POINTER, struct profile, profile_fields)};

static const cyaml_schema_field_t version_fields[] = {TEXT(struct profile, version, 0),
                                                      CYAML_FIELD_END};
static const cyaml_schema_value_t version_schema = {
    CYAML_VALUE_MAPPING(CYAML_FLAG_POINTER, struct profile, version_fields)};

#define FORMAT_REMEDY "docs/profiles.md gives the format"
#define UNKNOWN_KEY "Unexpected key: "

/// libcyaml logs the cause, then a line for each level around the place, innermost first.
struct complaint {
    char cause[256];
    char place[256];
};

static void take_log(cyaml_log_t level, void *context, const char *format, va_list arguments)
{
    (void)level;
    struct complaint *complaint = context;
    char line[sizeof complaint->cause];
    vsnprintf(line, sizeof line, format, arguments);
    line[strcspn(line, "\n")] = 0;
    const char *text = line + (text_starts_with(line, "Load: ") ? strlen("Load: ") : 0);
    char *into = text_starts_with(text, "  in ") ? complaint->place : complaint->cause;
    if (!*into && !text_starts_with(text, "Backtrace"))
        snprintf(into, sizeof line, "%s", text + (into == complaint->place));
}

static const cyaml_config_t plain_config = {.mem_fn = cyaml_mem, .log_level = CYAML_LOG_ERROR};

/// libcyaml gives the place of the last thing that it understood, so a key is sought from there.
static void place_unknown_key(struct complaint *complaint, const char *text, size_t size)
{
    const char *key = complaint->cause + strlen(UNKNOWN_KEY);
    const char *numbers = strstr(complaint->place, "(line: ");
    unsigned long line = 1, first = numbers ? strtoul(numbers + strlen("(line: "), NULL, 10) : 1;
    for (size_t at = 0, length = strlen(key); at + length < size; line += text[at++] == '\n') {
        if (line >= first && !memcmp(text + at, key, length) &&
            strchr("\"': ", text[at + length])) {
            snprintf(complaint->place, sizeof complaint->place, " (line: %lu)", line);
            return;
        }
    }
    complaint->place[0] = 0;
}

static struct ascope_error *load(const char *name, const char *text, size_t size,
                                 const cyaml_schema_value_t *schema, cyaml_cfg_flags_t flags,
                                 struct profile **profile)
{
    struct complaint complaint = {0};
    cyaml_config_t config = plain_config;
    config.log_fn = take_log;
    config.log_ctx = &complaint;
    config.log_level = CYAML_LOG_WARNING;
    // Aliases could make a small file expand without bound.
    config.flags = flags | CYAML_CFG_CASE_INSENSITIVE | CYAML_CFG_NO_ALIAS;
    *profile = NULL;
    cyaml_err_t result = cyaml_load_data((const uint8_t *)text, size, &config, schema,
                                         (cyaml_data_t **)profile, NULL);
    if (result == CYAML_OK && *profile && !text_contains(complaint.cause, "documents"))
        return NULL;

    cyaml_free(&plain_config, schema, *profile, 0);
    if (result == CYAML_OK)
        return error_format(ASCOPE_BAD_INPUT, FORMAT_REMEDY, "profile %s %s", name,
                            *complaint.cause ? "has a second document after \"---\"" : "is empty");
    if (text_starts_with(complaint.cause, UNKNOWN_KEY))
        place_unknown_key(&complaint, text, size);
    bool is_syntax = result == CYAML_ERR_LIBYAML_PARSER && *complaint.place;
    return error_format(ASCOPE_BAD_INPUT, FORMAT_REMEDY, "profile %s: %s%s%s", name,
                        *complaint.cause ? complaint.cause : cyaml_strerror(result),
                        is_syntax ? ", after what is" : "", complaint.place);
}

/// The version is read on its own first, since a later one may have keys that this does not know.
static struct ascope_error *check_version(const char *name, const char *text, size_t size)
{
    struct profile *profile;
    struct ascope_error *err =
        load(name, text, size, &version_schema, CYAML_CFG_IGNORE_UNKNOWN_KEYS, &profile);
    if (err) {
        // Reading all of it says better what is wrong.
        ascope_error_destroy(err);
        return NULL;
    }
    if (strcmp(profile->version, "1") != 0)
        err = error_format(ASCOPE_UNSUPPORTED, "write `version: 1`, or get a newer awaitscope",
                           "profile %s has the unknown version %s", name, profile->version);
    cyaml_free(&plain_config, &version_schema, profile, 0);
    return err;
}

/// Names that would silently match nothing.
static const char *find_bad_name(char *const *names, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (strpbrk(names[i], "<> *") || text_starts_with(names[i], ":") ||
            text_ends_with(names[i], ":"))
            return names[i];
    return NULL;
}

static struct ascope_error *add_profile(struct ascope_profiles *profiles, const char *name,
                                        const char *text, size_t size)
{
    if (!vector_reserve(&profiles->list, profiles->list.count + 1))
        return error_no_memory();
    struct profile *profile;
    struct ascope_error *err = check_version(name, text, size);
    if (err || (err = load(name, text, size, &profile_schema, 0, &profile)))
        return err;

    const char *bad = find_bad_name(profile->library_namespaces, profile->library_namespaces_count);
    for (unsigned i = 0; !bad && i < profile->promises_count; i++)
        bad = find_bad_name(profile->promises[i].types, profile->promises[i].types_count);
    for (unsigned i = 0; !bad && i < profile->locks_count; i++)
        bad = find_bad_name(profile->locks[i].types, profile->locks[i].types_count)
                  ?: find_bad_name(profile->locks[i].guards, profile->locks[i].guards_count);
    if (bad) {
        err = error_format(ASCOPE_BAD_INPUT,
                           "write it as in jobs::Job::promise_type: no template arguments, and no "
                           ":: at either end",
                           "profile %s: \"%s\" can match no name", name, bad);
        cyaml_free(&plain_config, &profile_schema, profile, 0);
        return err;
    }
    memmove(profiles->list.items + 1, profiles->list.items,
            profiles->list.count++ * sizeof(struct profile *));
    profiles->list.items[0] = profile;
    return NULL;
}

struct ascope_error *ascope_profiles_create(struct ascope_profiles **profiles)
{
    *profiles = calloc(1, sizeof **profiles);
    struct ascope_error *err = *profiles ? NULL : error_no_memory();
    for (const struct built_in_profile *own = built_in_profiles; !err && own->name; own++)
        err = add_profile(*profiles, own->name, own->text, strlen(own->text));
    if (err) {
        ascope_profiles_destroy(*profiles);
        *profiles = NULL;
    }
    return err;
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
    return add_profile(profiles, path, text, size);
}

void ascope_profiles_destroy(struct ascope_profiles *profiles)
{
    if (!profiles)
        return;
    VECTOR_EACH (profile, &profiles->list)
        cyaml_free(&plain_config, &profile_schema, *profile, 0);
    free(profiles->list.items);
    free(profiles);
}

static bool any_of(bool (*test)(const char *, const char *), const char *text, char *const *list,
                   unsigned count)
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
