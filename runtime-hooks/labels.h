/// Names and context: blocks of strings that never change, and that records share.
#ifndef RUNTIME_HOOKS_LABELS_H
#define RUNTIME_HOOKS_LABELS_H

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// Each block goes by its address, as the records have it. 0 stands for none.

/// 0 for NULL, or if out of memory.
uint64_t ascope_labels_name(const char *name);

/// A new context like the one in `*context`, with one key set or removed. False if out of memory.
bool ascope_labels_change(uint64_t *context, const char *key, const char *value);

uint64_t ascope_labels_share(uint64_t block);
void ascope_labels_release(uint64_t block);

#pragma GCC visibility pop

#endif
