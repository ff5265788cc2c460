#include "debuginfo/names.h"

#include "base/text.h"
#include "debuginfo/demangler.h"
#include "debuginfo/rust_names.h"

#include <ctype.h>

/// The demangler takes some 64 bytes of stack for each byte of a symbol.
enum { LONGEST_SYMBOL = 16 << 10 };

/// The length of an operator's name at `at`, whose brackets are not brackets, or 0.
static size_t operator_length(const char *name, const char *at)
{
    if (*at != 'o' || !text_starts_with(at, "operator") ||
        (at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
        return 0;
    const char *sign = at + strlen("operator");
    return strlen("operator") + (text_starts_with(sign, "()") ? 2 : strspn(sign, "<>=-"));
}

const char *name_skip_brackets(const char *name, const char *at)
{
    int depth = 0;
    do {
        size_t length = operator_length(name, at);
        if (!length && strchr("<({[", *at))
            depth++;
        else if (!length && strchr(">)}]", *at) && at[-1] != '-')
            depth--;
        at += length ? length : 1;
    } while (depth && *at);
    return at;
}

static const char *skip_qualifiers(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    for (size_t i = 0; i < sizeof qualifiers / sizeof *qualifiers; i++)
        if (text_starts_with(at, qualifiers[i]))
            at += strlen(qualifiers[i]);
    return at;
}

/// The length of what is to be left out at `at`.
static size_t noise_length(const char *name, const char *at)
{
    static const char *const namespaces[] = {
        "(anonymous namespace)::", "__cxx11::", "__n4861::", "__1::"};
    bool starts_word = at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
    for (size_t i = 0; starts_word && i < sizeof namespaces / sizeof *namespaces; i++)
        if (*at == *namespaces[i] && text_starts_with(at, namespaces[i]))
            return strlen(namespaces[i]);
    if (text_starts_with(at, "[abi:"))
        return name_skip_brackets(name, at) - at;
    if (*at == '(') {
        // Parameters come before "::" or the end; a function type in a template's arguments stays.
        const char *after = skip_qualifiers(name_skip_brackets(name, at));
        if (!*after || text_starts_with(after, "::"))
            return after - at;
    }
    return 0;
}

/// The length of a lambda's name at `at`, with its call operator, or 0.
static size_t lambda_length(const char *name, const char *at)
{
    const char *end;
    if (text_starts_with(at, "{lambda"))
        end = name_skip_brackets(name, at);
    else if (text_starts_with(at, "$_") && isdigit((unsigned char)at[2]))
        end = at + 2 + strspn(at + 2, "0123456789");
    else
        return 0;
    if (text_starts_with(end, "::operator()"))
        end += strlen("::operator()");
    return end - at;
}

char *name_tidy(struct arena *arena, const char *name)
{
    // Clang's "$_0" is the one thing that grows.
    AUTO_FREE char *tidy = name ? malloc(3 * strlen(name) + 1) : NULL;
    if (!name || !arena_check(arena, tidy))
        return NULL;
    char *out = tidy;
    for (const char *at = name; *at;) {
        size_t length;
        if ((length = operator_length(name, at))) {
            out = mempcpy(out, at, length);
        } else if ((length = lambda_length(name, at))) {
            out = mempcpy(out, "{lambda}", strlen("{lambda}"));
        } else if (!(length = noise_length(name, at))) {
            *out++ = *at;
            length = 1;
        }
        at += length;
    }
    *out = 0;
    return arena_string(arena, tidy);
}

char *name_from_symbol(struct arena *arena, const char *symbol)
{
    size_t length = strcspn(symbol, ".@");
    if (length > LONGEST_SYMBOL)
        return NULL;
    if (rust_is_symbol(symbol))
        return rust_name_from_symbol(arena, symbol);
    char bare[LONGEST_SYMBOL + 1];
    *(char *)mempcpy(bare, symbol, length) = 0;
    if (!text_starts_with(bare, "_Z"))
        return arena_string(arena, bare);

    AUTO_FREE char *name = demangle(arena, bare, MANGLING_CPP);
    return name_tidy(arena, name);
}

static bool lists_name(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; at; at = strstr(at, " or "), at = at ? at + strlen(" or ") : NULL)
        if (!strncmp(at, name, length) && (!at[length] || text_starts_with(at + length, " or ")))
            return true;
    return false;
}

const char *name_either(struct arena *arena, const char *first, const char *second)
{
    enum { LONGEST_LIST = 200 };
    if (!first || !second)
        return first ? first : second;
    if (lists_name(first, second) || lists_name(first, "another"))
        return first;
    bool is_full = strlen(first) > LONGEST_LIST && strstr(first, " or ");
    return arena_format(arena, "%s or %s", first, is_full ? "another" : second);
}

size_t name_scope_length(const char *name)
{
    size_t length = 0;
    for (const char *at = name; *at;) {
        if (text_starts_with(at, "::"))
            length = at - name;
        size_t skipped = operator_length(name, at);
        at = skipped ? at + skipped : strchr("<({", *at) ? name_skip_brackets(name, at) : at + 1;
    }
    return length;
}

const char *name_unqualified(const char *name)
{
    size_t length = name_scope_length(name);
    return length ? name + length + strlen("::") : name;
}

bool name_matches(const char *name, const char *pattern)
{
    for (const char *at = name; at;) {
        if (*at == '<')
            at = name_skip_brackets(name, at);
        else if (*at && *at == *pattern)
            at++, pattern++;
        else
            return !*at && !*pattern;
    }
    return false;
}

bool name_is_within(const char *name, const char *scope)
{
    if (!text_starts_with(name, scope))
        return false;
    const char *rest = name + strlen(scope);
    return text_starts_with(*rest == '<' ? name_skip_brackets(name, rest) : rest, "::");
}

void name_abbreviate(const char *name, size_t limit, char *result)
{
    for (const char *at = name; *at;) {
        size_t length = operator_length(name, at);
        bool is_list = !length && *at == '<';
        length = length ? length : is_list ? (size_t)(name_skip_brackets(name, at) - at) : 1;
        result = is_list && length > limit + 2 ? stpcpy(result, "<...>")
                                               : (char *)mempcpy(result, at, length);
        at += length;
    }
    *result = 0;
}
