/// Writes the body of a resume function from its plan.
#ifndef LOWERING_BACK_RESUME_H
#define LOWERING_BACK_RESUME_H

#include "back/writer.h"
#include "passes/plan.h"

void write_resume_body(struct writer *writer, const struct unit *unit, const struct plan *plan);

#endif
