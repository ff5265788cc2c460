/// Preprocessed C as an array of tokens. The lowering rewrites by editing and rearranging these,
/// so that all it does not touch reaches the compiler as the user wrote it.
#ifndef LOWERING_FRONT_TOKENS_H
#define LOWERING_FRONT_TOKENS_H

#include "base/memory.h"

enum token_kind { TOKEN_EDGE, TOKEN_WORD, TOKEN_LITERAL, TOKEN_PUNCTUATOR, TOKEN_DIRECTIVE };

/// The words that <awaitscope/async.h> leaves. From MARK_AWAIT on, parentheses follow.
enum mark {
    MARK_NONE,
    MARK_ASYNC,
    MARK_GENERATOR,
    MARK_AWAIT,
    MARK_YIELD,
    MARK_OPERAND,
    MARK_OPERATION,
    MARK_CALL,
    MARK_GENERATE,
    MARK_BARE,
    MARK_SPAWN,
    MARK_BLOCK_ON,
    MARK_EACH,
    MARK_NEXT,
    MARK_COUNT,
};

/// What a mention does to a variable.
enum access {
    ACCESS_NONE, ///< it is not evaluated
    ACCESS_READ,
    ACCESS_WRITE,  ///< replaces all of it, whenever the expression is evaluated
    ACCESS_MODIFY, ///< may read and write any of it
    ACCESS_ESCAPE, ///< its address may be kept
};

struct source_file {
    const char *quoted; ///< as in a line marker
    const char *path;
    bool is_system;
};

struct token {
    const char *text;
    const struct source_file *file; ///< NULL if the lowering made it up
    struct token *partner;          ///< of a bracket
    const char *replacement;        ///< what is written in its place, if not NULL
    struct variable *variable;      ///< that it declares or mentions
    struct node *node;   ///< for a mark, its parentheses; for the brace of an async body, that
    struct label *label; ///< that it defines
    uint32_t length;
    uint32_t line;
    enum token_kind kind : 8;
    enum mark mark : 8;
    enum access access : 8;
    char punctuator; ///< each character is a token; a digraph has the bracket that it stands for
    bool is_claimed : 1; ///< its meaning is known, and for a mark, its use is allowed
    bool is_unevaluated : 1;
    bool is_address : 1;           ///< stands for its variable's address, with no need of the name
    bool declares_name : 1;        ///< of a local variable, type, function or enumerator
    bool is_variably_modified : 1; ///< of such a name's type
};

/// Inclusive. It is empty if `last` is before `first`.
struct span {
    struct token *first;
    struct token *last;
};

#define SPAN_EACH(item, span)                                                                      \
    for (struct token *item = (span).first; (item) <= (span).last; (item)++)

static inline bool span_has(struct span span, const struct token *token)
{
    return token && token >= span.first && token <= span.last;
}

struct source {
    char *text;
    size_t size;
    struct span tokens; ///< an edge token lies before them, and one after
    /// What the header has said of the compiler that preprocessed this.
    bool is_clang, is_optimized, is_aarch64, is_c23, keeps_locals;
};

struct source read_source(const char *path);

bool is_word_character(char c);

/// The token that contains the byte at `offset`, or else the last before it.
struct token *token_at(const struct source *source, size_t offset);

/// Whether it is one of the `words`, which single spaces separate.
bool token_is(const struct token *token, const char *words);

bool same_text(const struct token *left, const struct token *right);
const char *token_string(const struct token *token);

/// The next token, or for an opening bracket the one after its partner.
struct token *skip_token(struct token *token);

/// The first of the `punctuators` from `token` on outside brackets, or the bracket that closes.
struct token *find_punctuator(struct token *token, const char *punctuators);

void erase_tokens(struct token *first, struct token *last);

/// If an attribute or the like starts here, its last token. Otherwise NULL.
struct token *attribute_end(struct token *token);

typedef VECTOR(struct span) span_list;

/// The attributes in `span` that have one of the `names`, each with its arguments.
span_list find_attributes(struct span span, const char *names);

#endif
