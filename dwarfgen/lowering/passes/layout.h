/// Places a frame's state, result, variables and children. All that is never needed at one time
/// shares space.
#ifndef LOWERING_PASSES_LAYOUT_H
#define LOWERING_PASSES_LAYOUT_H

#include "passes/plan.h"

/// The state is at offset 0. The frames that it embeds must have been laid out.
void lay_out_frame(struct plan *plan);

#endif
