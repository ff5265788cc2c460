/// What is inferred only for a diagnosis. Each records a failed allocation in the snapshot's arena.
#ifndef ENGINE_SNAPSHOT_CAUSES_H
#define ENGINE_SNAPSHOT_CAUSES_H

#include "snapshot/builder.h"

/// Whether a thread of a process or a core is in a system call.
bool thread_is_asleep(const struct program *program, const struct thread *thread);

/// The locks that threads are blocked on, and the threads that own those.
void causes_of_threads(struct builder *builder);

/// The suspended holder of such a lock, where no guard shows it.
void causes_of_lock_calls(struct builder *builder);

/// In cpp/: what C++ coroutines wait for and hold; those that nothing can resume, or that are gone
/// and still queued; and the exceptions that waiting branches hold back.
void causes_of_cpp_locks(struct builder *builder);
void causes_of_stated_locks(struct builder *builder);
void causes_of_cpp_wakers(struct builder *builder);
void causes_of_cpp_exceptions(struct builder *builder);

/// In Rust: holders by their guards, tasks with no waker, and threads in block_on().
void causes_of_polled_tasks(struct builder *builder);

#endif
