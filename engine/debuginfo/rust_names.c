#include "debuginfo/rust_names.h"

#include "base/bytes.h"
#include "base/text.h"
#include "debuginfo/demangler.h"
#include "debuginfo/names.h"

enum { HASH_DIGITS = 16, DEEPEST_QUALIFIER = 16 };

/// LLVM adds suffixes such as ".llvm.123". The older mangling has dots of its own, but none after
/// the hash that it ends in. 0 if the symbol is not Rust's.
static size_t mangled_length(const char *symbol)
{
    if (text_starts_with(symbol, "_R"))
        return symbol[2] >= 'A' && symbol[2] <= 'Z' ? strcspn(symbol, ".") : 0;
    for (const char *at = symbol; text_starts_with(symbol, "_ZN") && (at = strstr(at, "17h"));) {
        at += strlen("17h");
        if (strspn(at, "0123456789abcdef") == HASH_DIGITS && at[HASH_DIGITS] == 'E' &&
            strchr(".", at[HASH_DIGITS + 1]))
            return at + HASH_DIGITS + 1 - symbol;
    }
    return 0;
}

bool rust_is_symbol(const char *symbol)
{
    return mangled_length(symbol);
}

bool rust_is_closure_symbol(const char *symbol)
{
    return text_starts_with(symbol, "_RNC") || text_contains(symbol, "closure$u7d$$u7d$17h");
}

char *rust_name_from_symbol(struct arena *arena, const char *symbol)
{
    AUTO_FREE char *bare = strndup(symbol, mangled_length(symbol));
    AUTO_FREE char *name = arena_check(arena, bare) ? demangle(arena, bare, MANGLING_RUST) : NULL;
    return name ? rust_name_tidy(arena, name) : NULL;
}

const char *rust_name_skip_pointers(const char *name)
{
    static const char *const pointers[] = {"&mut ", "&", "core::pin::Pin<", "alloc::boxed::Box<"};
    for (size_t i = 0; i < COUNT_OF(pointers);) {
        bool is_there = text_starts_with(name, pointers[i]);
        name += is_there ? strlen(pointers[i]) : 0;
        i = is_there ? 0 : i + 1;
    }
    return name;
}

/// Finds a text outside brackets, or returns `end`.
static const char *find_outside(const char *at, const char *end, const char *text)
{
    while (at < end && !text_starts_with(at, text))
        at = strchr("<({[", *at) ? name_skip_brackets(at, at) : at + 1;
    return MIN(at, end);
}

static char *write_path(const char *at, const char *end, char *start, int depth);

/// `at` is what stands in the brackets of `<Type>`, `<Type as Trait>` or `<impl Trait for Type>`.
static char *write_owner(const char *at, const char *end, char *start, int depth)
{
    if (text_starts_with(at, "impl ")) {
        const char *owner = find_outside(at, end, " for ");
        at = owner < end ? owner + strlen(" for ") : at + strlen("impl ");
    }
    while (*at == '&')
        at += text_starts_with(at, "&mut ") ? strlen("&mut ") : 1;
    // A trait object is known by its first trait.
    end = find_outside(at, find_outside(at, end, " as "), " + ");
    return write_path(at, end, start, depth + 1);
}

static char *write_path(const char *at, const char *end, char *start, int depth)
{
    char *out = start;
    for (const char *first = at, *next; at < end; at = next + strlen("::")) {
        next = find_outside(at, end, "::");
        if (*at == '<' && (at == first || text_starts_with(at, "<impl ")) &&
            depth < DEEPEST_QUALIFIER) {
            out = write_owner(at + 1, next - 1, start, depth);
        } else if (*at != '<' && *at != '{') {
            out = out == start ? out : mempcpy(out, "::", strlen("::"));
            out = mempcpy(out, at,
                          MIN(find_outside(at, next, "<"), find_outside(at, next, "{")) - at);
        }
    }
    return out;
}

char *rust_name_tidy(struct arena *arena, const char *name)
{
    size_t length = strlen(name);
    AUTO_FREE char *tidy = malloc(length + 1);
    if (!arena_check(arena, tidy))
        return NULL;
    *write_path(name, name + length, tidy, 0) = 0;
    return arena_string(arena, tidy);
}
