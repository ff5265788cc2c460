/// Writes what the lowered code knows of a frame: its struct, and how it is cancelled.
#ifndef LOWERING_BACK_FRAMES_H
#define LOWERING_BACK_FRAMES_H

#include "back/writer.h"
#include "passes/plan.h"

void write_frame_struct(struct writer *writer, const struct plan *plan);

/// Defines NAME__cleanups.
void write_cleanups(struct writer *writer, const struct plan *plan);

/// Statements that copy a variable into its member of `ascope_frame`, and out of it.
const char *spell_save(const struct variable *variable);
const char *spell_reload(const struct variable *variable);

#endif
