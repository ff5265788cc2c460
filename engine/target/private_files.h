/// Root may be asked to read another user's target, which names whatever files that user likes.
#ifndef ENGINE_TARGET_PRIVATE_FILES_H
#define ENGINE_TARGET_PRIVATE_FILES_H

#include "target/target.h"

/// Whether we are root, and the target's owner may not have been able to read an open file. Nothing
/// of such a file may be told, unless the target shows that it has had it. Folders that the user
/// has named hide nothing; access lists and supplementary groups are taken to grant nothing.
bool target_is_denied_file(const struct ascope_target *target, int file);

#endif
