/// Keeps the lowering's own variables out of a debugger's list of locals.
#ifndef LOWERING_DRIVER_TEMPORARIES_H
#define LOWERING_DRIVER_TEMPORARIES_H

/// Empties their names in an object's debug info, unless that is compressed, split or Clang's.
void hide_temporaries(const char *object);

#endif
