/// Questions about the walker's C++ frames, once the snapshot lists them.
#ifndef ENGINE_SNAPSHOT_CPP_LISTED_FRAMES_H
#define ENGINE_SNAPSHOT_CPP_LISTED_FRAMES_H

#include "dialects/cpp/guards.h"
#include "snapshot/builder.h"

/// Whether a frame is listed, surely alive, and suspended in C++.
bool frame_is_at_rest(const struct builder *builder, const struct found_frame *frame);

/// Whether it also stands at an await of something other than a coroutine.
bool frame_is_waiting_leaf(const struct builder *builder, const struct found_frame *frame);

/// Whether one of the frame's callers may stop waiting for it.
bool frame_has_timeout_above(const struct builder *builder, struct guard_catalog *guards,
                             const struct found_frame *frame);

/// The innermost listed frame that an address lies in, or NULL.
const struct found_frame *builder_frame_around(const struct builder *builder, uint64_t address);

/// The task that a frame of the snapshot is part of.
struct ascope_task *builder_task_of(const struct builder *builder, uint32_t frame);

#endif
