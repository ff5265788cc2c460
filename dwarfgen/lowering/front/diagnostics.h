/// Errors in the user's program, in the form that compilers use.
#ifndef LOWERING_FRONT_DIAGNOSTICS_H
#define LOWERING_FRONT_DIAGNOSTICS_H

#include "front/tokens.h"

/// Reports an error at a token's place in the original file, and exits with status 1.
__attribute__((noreturn, format(printf, 2, 3))) void refuse(const struct token *at,
                                                            const char *pattern, ...);

#endif
