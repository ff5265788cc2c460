/// The formats of a finished profile that other tools read. Each is false if out of memory.
#ifndef ENGINE_EXPORT_PROFILE_FORMATS_H
#define ENGINE_EXPORT_PROFILE_FORMATS_H

#include "export/stack_profile.h"

bool folded_write_profile(const struct stack_profile *profile, FILE *out);
bool pprof_write_profile(const struct stack_profile *profile, FILE *out);
bool svg_write_profile(const struct stack_profile *profile, FILE *out);

/// Appends "12 tasks", or a time such as "1.25s".
void label_append_weight(struct label_text *label, enum profile_unit unit, uint64_t weight);

#endif
