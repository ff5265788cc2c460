/// libclang's view of a source, whichever compiler preprocessed it. The marks are hidden from it.
#ifndef LOWERING_FRONT_PARSE_H
#define LOWERING_FRONT_PARSE_H

#include "front/tokens.h"

#include <clang-c/Index.h>

typedef VECTOR(CXCursor) cursor_list;

struct parse {
    struct source *source;
    CXTranslationUnit translation;
    cursor_list declarations; ///< at file scope
    VECTOR(struct parse_error {
        struct token *at;
        const char *message;
    })
    errors;
    VECTOR(struct alignment_request {
        struct token *at;
        size_t bytes;
    })
    alignments;
};

/// `flags` are those of the compiler's that bear on types.
struct parse parse_source(struct source *source, string_list flags);

/// Refuses the first error in `span`. Elsewhere errors do not matter: GCC's headers give hundreds.
void require_clean_parse(const struct parse *parse, struct span span);

/// The value of the `_Alignas` or `aligned` at this token, or 0 if it depends on local names.
size_t requested_alignment(const struct parse *parse, const struct token *at);

cursor_list children_of(CXCursor cursor);

/// Both are NULL for what is not written in the source.
struct token *cursor_token(const struct parse *parse, CXCursor cursor);
struct span cursor_span(const struct parse *parse, CXCursor cursor);

/// Copies a string, and disposes of it.
const char *take_string(CXString string);

#endif
