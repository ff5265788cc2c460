/// The line of an await in its own function. A state's is the macro's, if a macro has the await.
#include "base/text.h"
#include "debuginfo/rust_entries.h"
#include "debuginfo/source_files.h"
#include "dialects/rustc/coroutine.h"

static bool is_in_body(const struct frame_type *type, struct position position)
{
    bool has_end =
        text_equals(type->end.file, type->declared.file) && type->end.line > type->declared.line;
    return text_equals(position.file, type->declared.file) &&
           position.line >= type->declared.line && (!has_end || position.line <= type->end.line);
}

/// A state in another crate's macro has the macro's line, but the variable for its future has the
/// line of the macro's use. The nth await of a type has the nth variable of that type.
static struct position find_by_variable(const struct frame_state *state, const struct type *future)
{
    const struct frame_type *type = state->type;
    const struct function *resume = rustc_resume_function((struct rust_type *)type);
    size_t earlier = 0, awaits = 0, variables = 0;
    struct member other;
    for (uint32_t number = FIRST_SUSPENDED_STATE; rustc_variant(type, number); number++) {
        bool is_alike =
            rustc_find_awaited(type, number, &other) && rust_is_same_type(other.type, future);
        awaits += is_alike;
        earlier += is_alike && number < state->number;
    }
    struct position found = {0};
    for (size_t i = 0; resume && i < resume->variables.count; i++) {
        const struct variable *variable = &resume->variables.items[i];
        if (text_equals(variable->name, "__awaitee") &&
            rust_is_same_type(variable_type(resume, variable), future) && variables++ == earlier)
            found = variable->declared;
    }
    return variables == awaits && is_in_body(type, found) ? found : (struct position){0};
}

/// The name of the macro that has an await at a position, in the text of its file; or NULL.
static const char *macro_around(const struct function *resume, struct position await,
                                size_t *length)
{
    const char *text = unit_source(resume->unit, await.file), *name = NULL;
    const char *line = text ? source_line(text, await.line) : NULL;
    if (!line || !memmem(line, strcspn(line, "\n"), "await", strlen("await")))
        return NULL;
    for (const char *at = text;
         (at = strstr(at, "macro_rules!")) && at < line + strcspn(line, "\n");) {
        at += strlen("macro_rules!");
        name = at + strspn(at, " \t");
    }
    for (*length = 0; name && is_word_character(name[*length]);)
        ++*length;
    return *length ? name : NULL;
}

/// DWARF says nothing of the uses of the crate's own macros. If the function's source has as many
/// as there are states at the macro's line, the nth state is at the nth use.
static struct position find_in_source(const struct frame_state *state)
{
    const struct frame_type *type = state->type;
    const struct function *resume = rustc_resume_function((struct rust_type *)type);
    size_t length, earlier = 0, awaits = 0, uses = 0;
    const char *name = resume ? macro_around(resume, state->position, &length) : NULL;
    const char *text = name ? unit_source(resume->unit, type->declared.file) : NULL;
    if (!text || !type->declared.line)
        return (struct position){0};
    for (uint32_t number = FIRST_SUSPENDED_STATE; rustc_variant(type, number); number++) {
        struct position other = rustc_state_position(type, number);
        bool is_alike =
            other.line == state->position.line && text_equals(other.file, state->position.file);
        awaits += is_alike;
        earlier += is_alike && number < state->number;
    }
    struct position found = {type->declared.file};
    const char *at = source_line(text, type->declared.line);
    for (uint32_t line = type->declared.line; *at && line <= type->end.line; line += *at++ == '\n')
        if (!strncmp(at, name, length) && at[length] == '!' &&
            (at == text || !is_word_character(at[-1])) && uses++ <= earlier)
            found.line = line;
    return uses == awaits || uses == 1 ? found : (struct position){0};
}

struct position rustc_await_position(const struct frame_state *state)
{
    if (is_in_body(state->type, state->position))
        return state->position;
    struct member awaited;
    struct position position = rustc_find_awaited(state->type, state->number, &awaited)
                                   ? find_by_variable(state, awaited.type)
                                   : (struct position){0};
    return position.line ? position : find_in_source(state);
}
