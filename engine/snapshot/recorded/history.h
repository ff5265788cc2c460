/// What the flight recorder adds to a snapshot. Each records a failed allocation in its arena.
#ifndef ENGINE_SNAPSHOT_RECORDED_HISTORY_H
#define ENGINE_SNAPSHOT_RECORDED_HISTORY_H

#include "runtimes/recorder.h"
#include "snapshot/builder.h"
#include "snapshot/recorded/recorded.h"

/// Gives each recorded task its last events, and with the option `causes` adds their symptoms.
void builder_add_histories(struct builder *builder);

/// In history_symptoms.c. The events are in order, and the tasks have their histories.
void history_add_symptoms(struct builder *builder, const event_list *events);

#endif
