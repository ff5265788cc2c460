/// The readers of C++ source text.
#include "dialects/cpp/source_awaits.h"
#include "dialects/cpp/source_changes.h"
#include "specimen.h"

static bool has_odd_length(struct token callee, const void *context)
{
    (void)context;
    return callee.length % 2;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    const char *end = text + strlen(text);
    struct lexer lexer = {text, 1};
    for (struct token token; (token = lexer_next(&lexer)).length;)
        require(token.start >= text && token.start + token.length <= end, "a token overruns");
    for (uint32_t line = 1; line <= lexer.line; line += 1 + line / 2) {
        AUTO_VECTOR await_list awaits = {0};
        require(source_list_awaits(text, line, &awaits), "out of memory");
        VECTOR_EACH (await, &awaits)
            require(await->line <= lexer.line, "an await is past the last line");
        source_may_change(text, line, "i", has_odd_length, NULL);
    }
    return 0;
}
