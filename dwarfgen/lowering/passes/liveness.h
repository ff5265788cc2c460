/// Decides which variables a frame must hold, at which suspensions, and which may share space.
///
/// A variable is kept at a suspension if it may have been given a value before, and either may be
/// read after or may have had its address kept.
#ifndef LOWERING_PASSES_LIVENESS_H
#define LOWERING_PASSES_LIVENESS_H

#include "passes/plan.h"

/// Sets the variables' storage, the suspensions' `kept` and `changed`, and the plan's `conflicts`.
void assign_storage(struct plan *plan);

#endif
