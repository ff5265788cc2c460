/// Code to be written, as a sequence of tokens. How a variable is spelled is decided at the end,
/// when its storage is known.
#ifndef LOWERING_PASSES_TEXT_H
#define LOWERING_PASSES_TEXT_H

#include "front/tree.h"

#include <stdarg.h>

typedef VECTOR(struct token *) text;

/// Like printf, with these conversions:
///
///     %s  a string        %z  a size_t        %T  a text        %S  a span
///     %R  reads a variable, %W replaces it, %M modifies it, and %N names it unevaluated
///     %A  a variable's address, which may be kept; its name need not be visible if it is resident
text make_text(const char *pattern, ...);
text make_text_from(const char *pattern, va_list arguments);

void append_span(text *target, struct span span);
void append_text(text *target, text more);

struct token *mention(struct variable *variable, enum access access);

#endif
