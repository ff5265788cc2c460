/// The weights of a profile, in words.
#ifndef ENGINE_EXPORT_WEIGHTS_H
#define ENGINE_EXPORT_WEIGHTS_H

#include "export/formats.h"
#include "export/stack_profile.h"

/// Appends "12 tasks", or a time such as "1.25s".
void label_append_weight(struct label_text *label, enum profile_unit unit, uint64_t weight);

#endif
