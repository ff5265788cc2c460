/// What a suspended coroutine still owns is what its destructor would drop. DWARF does not say, so
/// that code is run on symbolic values.
#ifndef ENGINE_DIALECTS_RUSTC_DROP_GLUE_H
#define ENGINE_DIALECTS_RUSTC_DROP_GLUE_H

#include "dialects/rustc/coroutine.h"

/// Says of each of a state's members how often dropping the coroutine would touch it, if all drop
/// flags are set but the member `cleared`, which may be NULL. One more count follows, for
/// the rest of the frame. False if the code was not found.
bool drop_glue_touches(const struct frame_state *state, struct member_list members,
                       const struct member *cleared, uint32_t *touches);

bool member_is_drop_flag(const struct member *member);

#endif
