/// Finds what each mention does to its variable, and above all whether the address may be kept.
#ifndef LOWERING_PASSES_ACCESSES_H
#define LOWERING_PASSES_ACCESSES_H

#include "front/tree.h"

/// Sets the `access` of the tokens, and the nodes' `needs_home`, `stays_in_place` and `effects`.
void classify_accesses(struct function *function);

#endif
