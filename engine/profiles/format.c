/// The keys of a profile. docs/reference/profile.schema.json follows this.
#include "profiles/format_checks.h"

#define WORDS(...)                                                                                 \
    KEY_WORD, .words = (const char *const[])                                                       \
    {                                                                                              \
        __VA_ARGS__, NULL                                                                          \
    }
#define MAPPING(table) KEY_MAPPING, .keys = (table)
#define INCLUDE(table)                                                                             \
    {                                                                                              \
        "", KEY_INCLUDED, .keys = (table)                                                          \
    }
#define REQUIRED .is_required = true
#define LIST .is_list = true

// Collections

const struct format_key collection_kinds[] = {
    {"object", KEY_EXPRESSION},
    {"array", KEY_EXPRESSION},
    {"heap", KEY_EXPRESSION},
    {"ring", KEY_EXPRESSION},
    {"list", KEY_EXPRESSION},
    {"tree", KEY_EXPRESSION},
    {0},
};

static const struct format_key collection_keys[] = {
    INCLUDE(collection_kinds),
    {"count", KEY_EXPRESSION},
    {"stride", KEY_EXPRESSION},
    {"capacity", KEY_EXPRESSION},
    {"head", KEY_EXPRESSION},
    {"tail", KEY_EXPRESSION},
    {"next", KEY_EXPRESSION, LIST},
    {"end", KEY_EXPRESSION},
    {"type", KEY_TYPE},
    {"as", KEY_IDENTIFIER},
    {"item", KEY_EXPRESSION},
    {"where", KEY_EXPRESSION},
    {"each", MAPPING(collection_keys), .shorthand = "object", .check = check_collection},
    {0},
};

static const struct format_key link_keys[] = {
    INCLUDE(collection_keys),
    {"frame", KEY_TEXT},
    {0},
};

#define LINK MAPPING(link_keys), .shorthand = "object", .check = check_collection

// Waits and holds

const struct format_key lock_kinds[] = {
    {"mutex", KEY_EXPRESSION},      {"read_lock", KEY_EXPRESSION},
    {"write_lock", KEY_EXPRESSION}, {"semaphore", KEY_EXPRESSION},
    {"send", KEY_EXPRESSION},       {"receive", KEY_EXPRESSION},
    {"event", KEY_EXPRESSION},      {0},
};

const struct format_key wait_kinds[] = {
    {"reason", KEY_TEXT},         {"task", KEY_EXPRESSION},
    {"task_id", KEY_EXPRESSION},  {"timer", KEY_EXPRESSION},
    {"readable", KEY_EXPRESSION}, {"writable", KEY_EXPRESSION},
    INCLUDE(lock_kinds),          {0},
};

static const struct format_key wait_keys[] = {
    INCLUDE(wait_kinds),
    {"where", KEY_EXPRESSION},
    {"unit", WORDS("s", "ms", "us", "ns")},
    {"clock", WORDS("monotonic", "realtime")},
    {"now", KEY_EXPRESSION},
    {"holder", KEY_EXPRESSION},
    {"holder_id", KEY_EXPRESSION},
    {0},
};

static const struct format_key hold_keys[] = {
    INCLUDE(lock_kinds),
    {"where", KEY_EXPRESSION},
    {0},
};

static const struct format_key waiter_keys[] = {
    {"wait", MAPPING(wait_keys), LIST, .shorthand = "reason", .check = check_wait},
    {"holds", MAPPING(hold_keys), LIST, .check = check_hold},
    {"needs", WORDS("any", "all")},
    {0},
};

// Tasks

static const struct format_key call_keys[] = {
    INCLUDE(link_keys),
    {"order", WORDS("innermost-first", "outermost-first"), REQUIRED},
    {0},
};

static const struct format_key packed_keys[] = {
    {"base", KEY_EXPRESSION, REQUIRED},
    {"length", KEY_EXPRESSION, REQUIRED},
    {"align", KEY_NUMBER},
    {0},
};

static const struct format_key task_keys[] = {
    {"frame", KEY_TEXT},
    {"start", KEY_EXPRESSION},
    {"calls", MAPPING(call_keys), .check = check_collection},
    {"packed", MAPPING(packed_keys)},
    {"id", KEY_EXPRESSION},
    {"name", KEY_EXPRESSION},
    {"spawner", KEY_EXPRESSION},
    {"spawner_id", KEY_EXPRESSION},
    {"state", WORDS("suspended", "running", "finished", "ready", "waiting")},
    {"running_if", KEY_EXPRESSION},
    {"finished_if", KEY_EXPRESSION},
    {"ready_if", KEY_EXPRESSION},
    {"waiting_if", KEY_EXPRESSION},
    INCLUDE(waiter_keys),
    {0},
};

static const struct format_key common_task_keys[] = {
    {"type", KEY_TYPE},
    INCLUDE(task_keys),
    {0},
};

static const struct format_key root_keys[] = {
    INCLUDE(collection_keys),
    INCLUDE(task_keys),
    {"queue", KEY_TEXT},
    {"optional", WORDS("false", "true")},
    {0},
};

// Frames

static const struct format_key local_keys[] = {
    {"value", KEY_EXPRESSION, REQUIRED},
    {"name", KEY_TEXT},
    {0},
};

static const struct format_key suspension_keys[] = {
    {"file", KEY_TEXT},   {"awaits", LINK, LIST},
    {"owns", LINK, LIST}, {"locals", MAPPING(local_keys), LIST, .shorthand = "value"},
    INCLUDE(waiter_keys), {0},
};

static const struct format_key state_keys[] = {
    {"value", KEY_EXPRESSION, REQUIRED},
    {"kind", WORDS("await", "yield", "start", "done")},
    {"line", KEY_NUMBER},
    INCLUDE(suspension_keys),
    {0},
};

static const struct format_key layout_keys[] = {
    {"type", KEY_TYPE},
    {"type_from", KEY_IDENTIFIER, LIST},
    {"at", KEY_EXPRESSION},
    {"size", KEY_NUMBER},
    {"function", KEY_TEXT},
    {"library", WORDS("false", "true")},
    {"state", KEY_EXPRESSION},
    {"line", KEY_EXPRESSION},
    {"states", MAPPING(state_keys), LIST},
    {"parent", LINK},
    INCLUDE(suspension_keys),
    {0},
};

static const struct format_key coroutine_keys[] = {
    {"key", KEY_EXPRESSION, REQUIRED},
    INCLUDE(layout_keys),
    {0},
};

static const struct format_key frame_keys[] = {
    {"name", KEY_TEXT},
    {"key", KEY_EXPRESSION},
    INCLUDE(layout_keys),
    {"coroutines", MAPPING(coroutine_keys), LIST, .check = check_coroutine},
    {0},
};

static const struct format_key field_keys[] = {
    {"name", KEY_IDENTIFIER, REQUIRED},
    {"type", KEY_TYPE, REQUIRED},
    {"offset", KEY_NUMBER, REQUIRED},
    {0},
};

static const struct format_key type_keys[] = {
    {"name", KEY_IDENTIFIER, REQUIRED},
    {"size", KEY_NUMBER, REQUIRED},
    {"fields", MAPPING(field_keys), LIST},
    {0},
};

// Libraries

static const struct format_key promise_keys[] = {
    {"types", KEY_NAME, REQUIRED, LIST},
    {"parent", KEY_TEXT},
    {"pool", WORDS("none", "size-tag")},
    {0},
};

static const struct format_key reason_keys[] = {
    {"reason", KEY_TEXT, REQUIRED},
    {"match", KEY_TEXT, REQUIRED, LIST},
    {0},
};

static const struct format_key lock_keys[] = {
    {"types", KEY_NAME, REQUIRED, LIST},
    {"kind", WORDS("mutex", "semaphore", "gate")},
    {"guards", KEY_NAME, LIST},
    {"owner", KEY_TEXT},
    {0},
};

static const struct format_key profile_keys[] = {
    {"version", KEY_NUMBER, REQUIRED},
    {"name", KEY_TEXT},
    {"$schema", KEY_TEXT},
    {"roots", MAPPING(root_keys), LIST, .check = check_root},
    {"task", MAPPING(common_task_keys), .check = check_task},
    {"frames", MAPPING(frame_keys), LIST, .check = check_coroutine},
    {"types", MAPPING(type_keys), LIST},
    {"library_namespaces", KEY_NAME, LIST},
    {"library_paths", KEY_TEXT, LIST},
    {"promises", MAPPING(promise_keys), LIST},
    {"waits", MAPPING(reason_keys), LIST},
    {"locks", MAPPING(lock_keys), LIST},
    {0},
};

const struct format_key profile_format = {"profile", MAPPING(profile_keys), .check = check_profile};
