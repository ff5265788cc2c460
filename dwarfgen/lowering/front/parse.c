#include "front/parse.h"

#include "base/files.h"
#include "front/diagnostics.h"

#include <stdlib.h>

static const char FILE_NAME[] = "source.c";
static const char PROBE_PREFIX[] = "ascope_alignment_";

// GCC's keywords that Clang lacks, or treats otherwise. GCC's atomic builtins take pointers to
// atomic types and Clang's do not, so those are parsed as volatile ones.
static const char *const GCC_DEFINITIONS[] = {
    "-D_Float32=float",        "-D_Float64=double",       "-D_Float32x=double",
    "-D_Float64x=long double", "-D__malloc__(...)=",      "-D_AtomiT=volatile __typeof__",
    "-D_AtomiQ=volatile",      "-D__float80=long double",
};

const char *take_string(CXString string)
{
    const char *copy = format("%s", clang_getCString(string) ?: "");
    clang_disposeString(string);
    return copy;
}

static enum CXChildVisitResult add_child(CXCursor child, CXCursor parent, CXClientData list)
{
    (void)parent;
    vector_push((cursor_list *)list, child);
    return CXChildVisit_Continue;
}

cursor_list children_of(CXCursor cursor)
{
    cursor_list children = {0};
    clang_visitChildren(cursor, add_child, &children);
    return children;
}

static struct token *token_near(const struct parse *parse, CXSourceLocation location, int shift)
{
    CXFile file;
    unsigned offset;
    clang_getFileLocation(location, &file, NULL, NULL, &offset);
    return file ? token_at(parse->source, offset + shift) : NULL;
}

struct token *cursor_token(const struct parse *parse, CXCursor cursor)
{
    return token_near(parse, clang_getCursorLocation(cursor), 0);
}

struct span cursor_span(const struct parse *parse, CXCursor cursor)
{
    CXSourceRange range = clang_getCursorExtent(cursor);
    struct span span = {token_near(parse, clang_getRangeStart(range), 0),
                        token_near(parse, clang_getRangeEnd(range), -1)};
    return span.first && span.last ? span : (struct span){0};
}

/// libclang does not give a variable's alignment, so each request is repeated at the end of the
/// file, on a struct that it can measure.
static void write_alignment_probe(FILE *text, const struct source *source, struct token *token)
{
    bool is_attribute = token_is(token, "aligned __aligned__");
    if (!is_attribute && !(token_is(token, "_Alignas alignas") && token[1].punctuator == '('))
        return;
    struct token *last = token[1].punctuator == '(' ? token[1].partner : token;
    fprintf(text, "struct %s%td { %s", PROBE_PREFIX, token - source->tokens.first,
            is_attribute ? "__attribute__((" : "");
    fwrite(token->text, 1, last->text + last->length - token->text, text);
    fprintf(text, "%s char c; };\n", is_attribute ? "))" : "");
}

static struct CXUnsavedFile text_for_libclang(const struct source *source)
{
    char *contents;
    size_t size;
    FILE *text = open_memstream(&contents, &size);
    if (!text)
        fail("out of memory");
    fwrite(source->text, 1, source->size, text);
    fputc('\n', text);
    SPAN_EACH (token, source->tokens)
        write_alignment_probe(text, source, token);
    close_file(text, "to memory");

    SPAN_EACH (token, source->tokens) {
        char *copy = contents + (token->text - source->text);
        bool is_atomic = !source->is_clang && token_is(token, "_Atomic");
        if (is_atomic)
            copy[token->length - 1] = token[1].punctuator == '(' ? 'T' : 'Q';
        else if (token->mark || starts_with(token->text, "#define"))
            memset(copy, ' ', token->length);
    }
    return (struct CXUnsavedFile){FILE_NAME, contents, size};
}

static string_list parse_flags(const struct source *source, string_list user_flags)
{
    string_list flags = {0};
    const char *const always[] = {
        "-xc",
        "-undef",
        "-nostdinc",
        "-ferror-limit=0",
        "-Wno-everything",
        "-fno-spell-checking",
        "-fbracket-depth=4096",
        source->is_c23 ? "-std=gnu2x" : "-std=gnu17",
        source->is_aarch64 ? "--target=aarch64-linux-gnu" : "--target=x86_64-linux-gnu",
    };
    for (size_t i = 0; i < sizeof always / sizeof *always; i++)
        vector_push(&flags, always[i]);
    if (!source->is_clang) {
        for (size_t i = 0; i < sizeof GCC_DEFINITIONS / sizeof *GCC_DEFINITIONS; i++)
            vector_push(&flags, GCC_DEFINITIONS[i]);
        vector_push(&flags,
                    source->is_aarch64 ? "-D_Float128=long double" : "-D_Float128=__float128");
    }
    VECTOR_EACH (flag, &user_flags)
        vector_push(&flags, *flag);
    return flags;
}

static void collect_errors(struct parse *parse)
{
    CXDiagnosticSet all = clang_getDiagnosticSetFromTU(parse->translation);
    for (unsigned i = 0; i < clang_getNumDiagnosticsInSet(all); i++) {
        CXDiagnostic diagnostic = clang_getDiagnosticInSet(all, i);
        enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(diagnostic);
        struct parse_error error = {token_near(parse, clang_getDiagnosticLocation(diagnostic), 0),
                                    take_string(clang_getDiagnosticSpelling(diagnostic))};
        if (severity == CXDiagnostic_Fatal)
            fail("libclang cannot parse this file: %s", error.message);
        if (severity == CXDiagnostic_Error && error.at)
            vector_push(&parse->errors, error);
    }
}

static void collect_alignments(struct parse *parse)
{
    struct token *end = parse->source->tokens.last + 1;
    for (; parse->declarations.count; parse->declarations.count--) {
        CXCursor probe = vector_last(&parse->declarations);
        if (cursor_token(parse, probe) != end)
            return;
        const char *name = take_string(clang_getCursorSpelling(probe));
        cursor_list fields = children_of(probe);
        // A request that is in error is dropped from its field.
        if (!starts_with(name, PROBE_PREFIX) || !fields.count ||
            !clang_Cursor_hasAttrs(vector_last(&fields)))
            continue;
        struct alignment_request request = {
            parse->source->tokens.first + strtoul(name + strlen(PROBE_PREFIX), NULL, 10),
            MAX(0, clang_Type_getAlignOf(clang_getCursorType(probe)))};
        vector_push(&parse->alignments, request);
    }
}

struct parse parse_source(struct source *source, string_list flags)
{
    struct parse parse = {.source = source};
    struct CXUnsavedFile text = text_for_libclang(source);
    flags = parse_flags(source, flags);
    enum CXErrorCode status = clang_parseTranslationUnit2(
        clang_createIndex(0, 0), FILE_NAME, flags.items, (int)flags.count, &text, 1,
        CXTranslationUnit_None, &parse.translation);
    free((void *)text.Contents);
    if (status != CXError_Success)
        fail("libclang cannot parse this file: it gave error %d", status);

    parse.declarations = children_of(clang_getTranslationUnitCursor(parse.translation));
    collect_errors(&parse);
    collect_alignments(&parse);
    return parse;
}

void require_clean_parse(const struct parse *parse, struct span span)
{
    VECTOR_EACH (error, &parse->errors)
        if (span_has(span, error->at))
            refuse(error->at, "%s (a function with async code must also be valid for Clang)",
                   error->message);
}

size_t requested_alignment(const struct parse *parse, const struct token *at)
{
    VECTOR_EACH (request, &parse->alignments)
        if (request->at == at)
            return request->bytes;
    return 0;
}
