/// Where each thread has its thread-local variables. This follows glibc's own list of threads, by
/// the offsets that it publishes for debuggers, so it needs no register and no thread to stop.
#ifndef ENGINE_DEBUGINFO_THREAD_LOCALS_H
#define ENGINE_DEBUGINFO_THREAD_LOCALS_H

#include "debuginfo/program.h"

struct thread_storage {
    int id;          ///< as the target's own memory has it
    uint64_t blocks; ///< the address of its table of blocks
};

typedef VECTOR(struct thread_storage) thread_storage_list;

/// Replaces the list. False if the program has no glibc of 2.34 or later, or if out of memory.
bool program_list_thread_storage(struct program *program, thread_storage_list *threads);

/// A module's index in those tables, or 0.
uint64_t module_storage_index(const struct module *module);

/// The address of a thread's block, or 0 if the thread has not made it yet.
uint64_t thread_storage_block(const struct program *program, const struct thread_storage *thread,
                              uint64_t index);

#endif
