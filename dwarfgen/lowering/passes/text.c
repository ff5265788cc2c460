#include "passes/text.h"

void append_span(text *target, struct span span)
{
    SPAN_EACH (token, span)
        vector_push(target, token);
}

void append_text(text *target, text more)
{
    VECTOR_EACH (token, &more)
        vector_push(target, *token);
}

static void append_string(text *target, const char *string, size_t length)
{
    if (length)
        vector_push(target, NEW(struct token, .text = string, .length = length));
}

struct token *mention(struct variable *variable, enum access access)
{
    return NEW(struct token, .text = variable->name, .length = strlen(variable->name),
               .variable = variable, .access = access);
}

text make_text_from(const char *pattern, va_list arguments)
{
    static const char ACCESSES[] = {
        [ACCESS_NONE] = 'N',   [ACCESS_READ] = 'R',   [ACCESS_WRITE] = 'W',
        [ACCESS_MODIFY] = 'M', [ACCESS_ESCAPE] = 'A', '\0'};
    text result = {0};
    for (;; pattern += 2) {
        size_t plain = strcspn(pattern, "%");
        append_string(&result, pattern, plain);
        pattern += plain;
        if (!*pattern)
            return result;

        char conversion = pattern[1];
        if (conversion == 's' || conversion == 'z') {
            const char *string = conversion == 's' ? va_arg(arguments, const char *)
                                                   : format("%zu", va_arg(arguments, size_t));
            append_string(&result, string, strlen(string));
        } else if (conversion == 'T') {
            append_text(&result, va_arg(arguments, text));
        } else if (conversion == 'S') {
            append_span(&result, va_arg(arguments, struct span));
        } else {
            vector_push(&result, mention(va_arg(arguments, struct variable *),
                                         strchr(ACCESSES, conversion) - ACCESSES));
            vector_last(&result)->is_address = conversion == 'A';
        }
    }
}

text make_text(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    text result = make_text_from(pattern, arguments);
    va_end(arguments);
    return result;
}
