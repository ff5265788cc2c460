/// Adding coroutines, their states and their keys.
#include "description.h"
#include "vocabulary.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#define LETTERS "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

static int compare_paths(const void *left, const void *right)
{
    return strcmp(((const struct source_file *)left)->path,
                  ((const struct source_file *)right)->path);
}

static const struct source_file *intern_file(struct ascope_dwarfgen *gen, const char *path)
{
    if (!path || !*path)
        return NULL;
    struct source_file **known =
        tfind(&(struct source_file){.path = path}, &gen->files_by_path, compare_paths);
    if (known)
        return *known;

    struct source_file *file = dwarfgen_allocate(gen, sizeof *file);
    path = dwarfgen_copy(gen, path);
    if (has_failed(gen))
        return NULL;
    *file = (struct source_file){.path = path, .number = (uint32_t)gen->files.count + 1};
    if (!tsearch(file, &gen->files_by_path, compare_paths))
        dwarfgen_no_memory(gen);
    return chain_append(&gen->files, file);
}

static bool is_identifier(const char *text)
{
    return strspn(text, LETTERS) && !text[strspn(text, LETTERS DIGITS)];
}

/// "net::fetch<int>" gives "net_fetch_int_frame".
static const char *default_type_name(struct ascope_dwarfgen *gen, const char *name)
{
    char *stem = dwarfgen_allocate(gen, strlen(name) + sizeof "__frame");
    if (!stem)
        return NULL;
    char *end = stem;
    while (*name) {
        size_t length = strspn(name, LETTERS DIGITS);
        if (end == stem && strspn(name, DIGITS))
            *end++ = '_';
        end = mempcpy(end, name, length);
        if (length)
            *end++ = '_';
        name += length + strcspn(name + length, LETTERS DIGITS);
    }
    memcpy(end, "frame", sizeof "frame");

    // Overloads and instances share a source name. The first number tried is nearly always free.
    const char *unique = stem;
    for (size_t number = gen->frame_count + 1;
         unique && tfind(unique, &gen->frame_names, compare_texts); number++)
        unique = dwarfgen_format(gen, "%s_%zu", stem, number);
    return unique;
}

static bool name_frame(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *frame)
{
    struct place place = here(gen, frame, NULL);
    if (!frame->name)
        frame->name = default_type_name(gen, frame->coroutine->name);
    if (!frame->name)
        return false;
    if (!is_identifier(frame->name))
        return dwarfgen_refuse(gen, place, "the type's name, \"%s\", is not a C identifier",
                               frame->name);
    const char **known = tsearch(frame->name, &gen->frame_names, compare_texts);
    if (!known)
        return dwarfgen_no_memory(gen);
    gen->frame_count++;
    return *known == frame->name ||
           dwarfgen_refuse(gen, place, "another coroutine's type is named \"%s\"", frame->name);
}

static bool check_layout(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_type *frame,
                         const struct ascope_dwarfgen_coroutine_options *options)
{
    struct place place = here(gen, frame, NULL);
    if (options->size > SIZE_LIMIT)
        return dwarfgen_refuse(gen, place, "%" PRIu64 " bytes are more than the address space",
                               options->size);
    if (__builtin_popcount(options->state_size) != 1 || options->state_size > sizeof(uint64_t))
        return dwarfgen_refuse(gen, place, "the state field has %u bytes, and not 1, 2, 4 or 8",
                               options->state_size);
    if (options->state_offset > SIZE_LIMIT ||
        options->state_offset + options->state_size > options->size)
        return dwarfgen_refuse(gen, place,
                               "the state field's %u bytes at offset %" PRIu64
                               " reach outside the frame, which has %" PRIu64,
                               options->state_size, options->state_offset, options->size);
    return true;
}

/// The enumeration of a coroutine's states, which gains an enumerator with each.
static struct ascope_dwarfgen_type *state_enumeration(struct ascope_dwarfgen *gen, uint32_t size)
{
    static const char *const NAMES[] = {"unsigned char", "unsigned short", "unsigned int",
                                        "unsigned long"};
    int order = __builtin_ctz(size);
    if (!gen->state_integers[order])
        gen->state_integers[order] =
            ascope_dwarfgen_base(gen, NAMES[order], ASCOPE_DWARFGEN_UNSIGNED, size);
    return ascope_dwarfgen_enum(gen, NULL, gen->state_integers[order]);
}

struct ascope_dwarfgen_type *
ascope_dwarfgen_coroutine(struct ascope_dwarfgen *gen,
                          const struct ascope_dwarfgen_coroutine_options *options)
{
    struct ascope_dwarfgen_coroutine_options own;
    if (has_failed(gen) || !dwarfgen_read_options(gen, &own, sizeof own, options))
        return NULL;
    if (!own.name || !*own.name)
        dwarfgen_refuse(gen, here(gen, NULL, own.type_name), "a coroutine needs a name");

    struct coroutine *coroutine = dwarfgen_allocate(gen, sizeof *coroutine);
    const char *name = dwarfgen_copy(gen, own.name);
    struct ascope_dwarfgen_type *frame =
        dwarfgen_new_type(gen, TYPE_FRAME, own.type_name, own.size);
    if (!frame)
        return NULL;
    frame->coroutine = coroutine;
    coroutine->name = name;
    if (!name_frame(gen, frame) || !check_layout(gen, frame, &own))
        return NULL;

    coroutine->position = (struct position){intern_file(gen, own.file), own.line};
    coroutine->library = own.library;
    coroutine->state_field = (struct member){
        .name = dwarfgen_copy(gen, own.state_name) ?: "state",
        .type = state_enumeration(gen, own.state_size),
        .origin = gen->origin,
        .first_bit = (int64_t)own.state_offset * 8,
    };
    return has_failed(gen) ? NULL : frame;
}

static bool accept_frame(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_type *frame)
{
    return !has_failed(gen) && dwarfgen_accept_type(gen, here(gen, NULL, NULL), frame) &&
           (frame->kind == TYPE_FRAME ||
            dwarfgen_refuse(gen, here(gen, frame, NULL), "only a coroutine has states and keys"));
}

static const char *default_state_name(struct ascope_dwarfgen *gen, const char *kind, int64_t value)
{
    return value < 0 ? dwarfgen_format(gen, "%s_minus_%" PRIu64, kind, -(uint64_t)value)
                     : dwarfgen_format(gen, "%s_%" PRId64, kind, value);
}

struct ascope_dwarfgen_type *
ascope_dwarfgen_add_state(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *coroutine,
                          const struct ascope_dwarfgen_state_options *options)
{
    struct ascope_dwarfgen_state_options own;
    if (!accept_frame(gen, coroutine) || !dwarfgen_read_options(gen, &own, sizeof own, options))
        return NULL;
    if ((unsigned)own.kind > ASCOPE_DWARFGEN_DONE) {
        dwarfgen_refuse(gen, here(gen, coroutine, NULL), "there is no state kind %d", own.kind);
        return NULL;
    }

    struct state *state = dwarfgen_allocate(gen, sizeof *state);
    struct ascope_dwarfgen_type *fields = dwarfgen_new_type(gen, TYPE_STATE, NULL, coroutine->size);
    if (!fields)
        return NULL;
    struct coroutine *owner = coroutine->coroutine;
    uint64_t width = owner->state_field.type->size;
    const char *kind = dwarfgen_state_words[own.kind];
    *state = (struct state){
        .fields = fields,
        .coroutine = owner,
        .name = dwarfgen_copy(gen, own.name) ?: default_state_name(gen, kind, own.value),
        .role =
            own.awaited && *own.awaited ? dwarfgen_format(gen, "%s %s", kind, own.awaited) : kind,
        .position = {intern_file(gen, own.file) ?: owner->position.file, own.line, own.column},
    };
    fields->state = state;
    if (!has_failed(gen) && !value_fits(own.value, width))
        dwarfgen_refuse(gen, here(gen, fields, NULL),
                        "%" PRId64 " does not fit in the state field's %" PRIu64 " bits", own.value,
                        width * 8);
    ascope_dwarfgen_add_enumerator(gen, owner->state_field.type, state->name, own.value);
    state->enumerator = owner->state_field.type->members.last;
    chain_append(&owner->states, state);
    return has_failed(gen) ? NULL : fields;
}

static void add_key(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *frame, bool is_resume,
                    struct key key)
{
    if (!accept_frame(gen, frame))
        return;
    struct coroutine *coroutine = frame->coroutine;
    if (!key.symbol && (!key.address || key.address + key.code_size < key.address))
        dwarfgen_refuse(gen, here(gen, frame, NULL), "%s needs a symbol or a valid address",
                        is_resume ? "the resume function" : "a key");
    else if (is_resume && coroutine->has_resume)
        dwarfgen_refuse(gen, here(gen, frame, NULL),
                        "it has a resume function already: add the other as a key");

    struct key *added = dwarfgen_allocate(gen, sizeof *added);
    key.symbol = dwarfgen_copy(gen, key.symbol);
    if (has_failed(gen))
        return;
    key.frame = frame;
    key.origin = gen->origin;
    key.is_resume = is_resume;
    coroutine->has_key = true;
    coroutine->has_resume |= is_resume;
    *added = key;
    chain_append(&gen->keys, added);
}

static struct key symbolic(const char *symbol, int64_t offset)
{
    return symbol && *symbol ? (struct key){.symbol = symbol, .address = offset} : (struct key){0};
}

void ascope_dwarfgen_set_resume(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *coroutine,
                                const char *symbol, int64_t offset)
{
    add_key(gen, coroutine, true, symbolic(symbol, offset));
}

void ascope_dwarfgen_set_resume_code(struct ascope_dwarfgen *gen,
                                     struct ascope_dwarfgen_type *coroutine, uint64_t address,
                                     uint64_t size)
{
    add_key(gen, coroutine, true, (struct key){.address = address, .code_size = size});
}

void ascope_dwarfgen_add_key(struct ascope_dwarfgen *gen, struct ascope_dwarfgen_type *coroutine,
                             const char *symbol, int64_t offset)
{
    add_key(gen, coroutine, false, symbolic(symbol, offset));
}

void ascope_dwarfgen_add_key_address(struct ascope_dwarfgen *gen,
                                     struct ascope_dwarfgen_type *coroutine, uint64_t address)
{
    add_key(gen, coroutine, false, (struct key){.address = address});
}
