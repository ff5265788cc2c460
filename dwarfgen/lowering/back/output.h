/// Writes the lowered unit: the source as it is, with each async function NAME replaced by
///
///     NAME                   its resume function, which is static
///     NAME__frame            its frame
///     NAME__start            fills in an embedded frame
///     NAME__call             makes a frame on the heap; or NAME__generate, or NAME__stream
///     NAME__cleanups         says how a frame is cancelled
#ifndef LOWERING_BACK_OUTPUT_H
#define LOWERING_BACK_OUTPUT_H

#include "front/unit.h"

#include <stdio.h>

void write_unit(FILE *file, const struct unit *unit, bool is_readable);

#endif
