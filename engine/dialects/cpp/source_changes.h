/// Whether a function's source text may change a variable.
#ifndef ENGINE_DIALECTS_CPP_SOURCE_CHANGES_H
#define ENGINE_DIALECTS_CPP_SOURCE_CHANGES_H

#include "dialects/cpp/source_tokens.h"

/// Whether a function of this name is known not to change what it is passed.
typedef bool callee_judge(struct token callee, const void *context);

/// Looks at the body of the function that is declared on `first_line`. False only if each use of
/// the scalar `name` there plainly reads it.
bool source_may_change(const char *text, uint32_t first_line, const char *name,
                       callee_judge *only_reads, const void *context);

#endif
