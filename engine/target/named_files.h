/// Opening files whose paths come from a target, and so may be meant to do harm. Each function
/// returns a descriptor, or -1 with errno set: to ENOEXEC for what is no plain file on a disk.
#ifndef ENGINE_TARGET_NAMED_FILES_H
#define ENGINE_TARGET_NAMED_FILES_H

#include <stddef.h>

/// Never blocks, and never opens a device, a pipe or a file that the kernel makes up.
int open_regular_file(const char *path);

/// Likewise, for a path as a process would see it whose root is `root`, which may be NULL.
int open_under_root(const char *root, const char *path);

/// Likewise, and only if the file passes for source code. See ascope_open_source_file().
int open_source_under_root(const char *root, const char *path);

/// Where an open file really is, or NULL.
const char *descriptor_path(int file, char *buffer, size_t size);

/// A path that leads to an open file, whatever has become of its own.
enum { DESCRIPTOR_LINK_SIZE = 32 };
const char *descriptor_link(int file, char link[DESCRIPTOR_LINK_SIZE]);

#endif
