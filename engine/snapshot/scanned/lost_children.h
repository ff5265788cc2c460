/// A dead frame whose block has been given out again may look as it did. But if it stood at an
/// await of a child, that child is gone or is another's. Other frames, even freed ones, show which
/// awaits those are.
#ifndef ENGINE_SNAPSHOT_SCANNED_LOST_CHILDREN_H
#define ENGINE_SNAPSHOT_SCANNED_LOST_CHILDREN_H

#include "runtimes/frame_table.h"

/// Makes such frames suspect and unverified. The table must still have those that are gone.
void suspect_childless_frames(struct frame_table *table);

#endif
