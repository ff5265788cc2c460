#include "front/tokens.h"

#include "base/files.h"

#include <ctype.h>
#include <stdlib.h>

static const char MARK_PREFIX[] = "__ascope_";

static const char *const MARK_NAMES[MARK_COUNT] = {
    [MARK_ASYNC] = "async", [MARK_GENERATOR] = "generator", [MARK_AWAIT] = "await",
    [MARK_YIELD] = "yield", [MARK_OPERAND] = "operand",     [MARK_OPERATION] = "operation",
    [MARK_CALL] = "call",   [MARK_GENERATE] = "generate",   [MARK_BARE] = "bare",
    [MARK_SPAWN] = "spawn", [MARK_BLOCK_ON] = "block_on",   [MARK_EACH] = "each",
    [MARK_NEXT] = "next",
};

struct scanner {
    struct source *source;
    VECTOR(struct token) tokens;
    const struct source_file *file;
    uint32_t line;
};

bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '\\' || (c & 0x80);
}

static const char *skip_quoted(const char *next)
{
    char quote = *next++;
    while (*next && *next != quote && *next != '\n')
        next += 1 + (*next == '\\' && next[1]);
    return next + (*next == quote);
}

static const char *skip_number(const char *next)
{
    while (is_word_character(*next) || *next == '.' || (*next == '\'' && isalnum(next[1])) ||
           ((*next == '+' || *next == '-') && strchr("eEpP", next[-1])))
        next++;
    return next;
}

static const char *unquote(const char *quoted)
{
    char *path = allocate(strlen(quoted));
    char *end = path;
    for (const char *next = quoted + 1; next[0] && next[1]; next++) {
        unsigned code = (unsigned char)*next;
        if (code == '\\' && isdigit(next[1])) {
            code = strtoul(format("%.3s", next + 1), NULL, 8);
            next += strnlen(next + 1, 3);
        } else if (code == '\\') {
            code = (unsigned char)*++next;
        }
        *end++ = (char)code;
    }
    return path;
}

static void read_line_marker(struct scanner *scanner, const char *number, const char *end)
{
    char *rest;
    scanner->line = strtoul(number, &rest, 10) - 1;
    const char *quote = memchr(rest, '"', end - rest);
    if (!quote)
        return;
    const char *flags = skip_quoted(quote);
    const char *quoted = format("%.*s", (int)(flags - quote), quote);
    scanner->file =
        NEW(struct source_file, quoted, unquote(quoted), memchr(flags, '3', end - flags) != NULL);
}

/// Returns whether the compiler has still to see it.
static bool read_directive(struct scanner *scanner, const char *start, const char *end)
{
    const char *word = start + 1 + strspn(start + 1, " ");
    if (starts_with(word, "line "))
        word += strlen("line ");
    if (isdigit(*word)) {
        read_line_marker(scanner, word, end);
        return false;
    }
    struct source *source = scanner->source;
    source->is_clang |= starts_with(word, "pragma awaitscope clang");
    source->is_optimized |= starts_with(word, "pragma awaitscope optimized");
    source->is_aarch64 |= starts_with(word, "pragma awaitscope aarch64");
    source->is_c23 |= starts_with(word, "pragma awaitscope c23");
    source->keeps_locals |= starts_with(word, "pragma awaitscope keep_locals");
    return !starts_with(word, "pragma awaitscope ");
}

static char digraph_at(const char *text)
{
    static const char *const digraphs[] = {"<:[", ":>]", "<%{", "%>}"};
    for (size_t i = 0; i < sizeof digraphs / sizeof *digraphs; i++)
        if (text[0] == digraphs[i][0] && text[1] == digraphs[i][1])
            return digraphs[i][2];
    return 0;
}

/// Returns its end.
static const char *scan_token(struct scanner *scanner, const char *start)
{
    struct token token = {.text = start, .file = scanner->file, .line = scanner->line};
    const char *end = start;
    if (*start == '#') {
        token.kind = TOKEN_DIRECTIVE;
        end = strchrnul(start, '\n');
        if (!read_directive(scanner, start, end))
            return end;
    } else if (*start == '"' || *start == '\'') {
        token.kind = TOKEN_LITERAL;
        end = skip_quoted(start);
    } else if (isdigit(*start) || (*start == '.' && isdigit(start[1]))) {
        token.kind = TOKEN_LITERAL;
        end = skip_number(start);
    } else if (is_word_character(*start)) {
        token.kind = TOKEN_WORD;
        while (is_word_character(*end))
            end++;
    } else {
        char digraph = digraph_at(start);
        token.kind = TOKEN_PUNCTUATOR;
        token.punctuator = digraph ?: *start;
        end += digraph ? 2 : 1;
    }
    token.length = end - start;
    vector_push(&scanner->tokens, token);
    return end;
}

static const char *skip_comment(struct scanner *scanner, const char *next)
{
    if (next[1] == '/')
        return strchrnul(next, '\n');
    for (next += 2; *next && !starts_with(next, "*/"); next++)
        scanner->line += *next == '\n';
    return *next ? next + 2 : next;
}

static void pair_brackets(struct span tokens)
{
    // Until a bracket is closed, its partner is the one around it.
    struct token *open = NULL;
    SPAN_EACH (token, tokens) {
        if (token->kind != TOKEN_PUNCTUATOR)
            continue;
        if (strchr("([{", token->punctuator)) {
            token->partner = open;
            open = token;
        } else if (strchr(")]}", token->punctuator)) {
            if (!open)
                fail("%s:%u: unbalanced bracket", token->file->path, token->line);
            token->partner = open;
            open = open->partner;
            token->partner->partner = token;
        }
    }
    if (open)
        fail("%s:%u: unbalanced bracket", open->file->path, open->line);
}

static void find_marks(struct span tokens)
{
    size_t prefix = strlen(MARK_PREFIX);
    SPAN_EACH (token, tokens) {
        if (token->kind != TOKEN_WORD || !starts_with(token->text, MARK_PREFIX))
            continue;
        for (enum mark mark = MARK_ASYNC; mark < MARK_COUNT; mark++)
            if (is_among(token->text + prefix, token->length - prefix, MARK_NAMES[mark]))
                token->mark = mark;
        if (token->mark)
            token->replacement = "";
        if (token->mark == MARK_AWAIT && token[1].punctuator != '(') {
            token->mark = MARK_NONE;
            token->replacement = "await";
        }
    }
}

struct source read_source(const char *path)
{
    struct source source = {0};
    source.text = read_file(path, &source.size);
    struct scanner scanner = {
        .source = &source,
        .file = NEW(struct source_file, format("\"%s\"", path), path),
        .line = 1,
    };
    vector_push(&scanner.tokens, (struct token){.text = source.text, .file = scanner.file});
    const char *next = source.text;
    while (next < source.text + source.size) {
        if (isspace((unsigned char)*next) || !*next)
            scanner.line += *next++ == '\n';
        else if (next[0] == '/' && (next[1] == '*' || next[1] == '/'))
            next = skip_comment(&scanner, next);
        else
            next = scan_token(&scanner, next);
    }
    vector_push(&scanner.tokens, (struct token){.text = next, .file = scanner.file});

    source.tokens = (struct span){scanner.tokens.items + 1, &vector_last(&scanner.tokens) - 1};
    pair_brackets(source.tokens);
    find_marks(source.tokens);
    return source;
}

struct token *token_at(const struct source *source, size_t offset)
{
    struct token *token = source->tokens.first;
    for (size_t count = source->tokens.last + 2 - token; count > 1; count -= count / 2)
        if ((size_t)(token[count / 2].text - source->text) <= offset)
            token += count / 2;
    return token;
}

bool token_is(const struct token *token, const char *words)
{
    return token->kind == TOKEN_WORD && is_among(token->text, token->length, words);
}

bool same_text(const struct token *left, const struct token *right)
{
    return left->length == right->length && memcmp(left->text, right->text, left->length) == 0;
}

const char *token_string(const struct token *token)
{
    return format("%.*s", (int)token->length, token->text);
}

struct token *skip_token(struct token *token)
{
    return (token->partner && token->partner > token ? token->partner : token) + 1;
}

struct token *find_punctuator(struct token *token, const char *punctuators)
{
    // `?` and `:` enclose a comma as brackets do.
    size_t open_conditionals = 0;
    for (; token->kind != TOKEN_EDGE && !(token->partner && token->partner < token);
         token = skip_token(token)) {
        char found = token->punctuator;
        if (found && strchr(punctuators, found) && !(found == ',' && open_conditionals))
            break;
        open_conditionals += found == '?';
        open_conditionals -= found == ':' && open_conditionals;
    }
    return token;
}

void erase_tokens(struct token *first, struct token *last)
{
    for (; first <= last; first++)
        first->replacement = "";
}

struct token *attribute_end(struct token *token)
{
    if (token->punctuator == '[' && token[1].punctuator == '[')
        return token->partner;
    if (token_is(token, "__attribute__ __attribute") && token[1].punctuator == '(')
        return token[1].partner;
    return NULL;
}

static bool attribute_is(const struct token *name, const char *names)
{
    size_t padding = name->length > 4 && starts_with(name->text, "__") ? 2 : 0;
    return is_among(name->text + padding, name->length - 2 * padding, names);
}

span_list find_attributes(struct span span, const char *names)
{
    span_list found = {0};
    for (struct token *token = span.first; token <= span.last; token = skip_token(token)) {
        struct token *end = attribute_end(token);
        if (!end)
            continue;
        for (struct token *item = end[-1].partner + 1; item < end - 1; item++) {
            struct token *last = find_punctuator(item, ",") - 1;
            struct token *name = last->punctuator == ')' ? last->partner - 1 : last;
            if (item <= last && attribute_is(name, names))
                vector_push(&found, (struct span){name, last});
            item = last + 1;
        }
    }
    return found;
}
