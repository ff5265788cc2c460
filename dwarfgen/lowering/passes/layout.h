/// Places a frame's state, result, variables and children. All that is never needed at one time
/// shares space.
#ifndef LOWERING_PASSES_LAYOUT_H
#define LOWERING_PASSES_LAYOUT_H

#include "passes/plan.h"

/// The state is at offset 0. The frames that it embeds must have been laid out.
void lay_out_frame(struct plan *plan);

/// A variable's member of the frame. Its type is NULL for bytes, which all but scalars are, so that
/// local types need not exist outside their function.
const char *member_name(const struct variable *variable);
const char *member_type(const struct variable *variable);

#endif
