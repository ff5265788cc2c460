/// Variables that release what they hold when their scope ends.
#ifndef ENGINE_BASE_CLEANUP_H
#define ENGINE_BASE_CLEANUP_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_pointee)
#define AUTO_CLOSE CLEANUP(close_pointee)
#define AUTO_FCLOSE CLEANUP(fclose_pointee)

static inline void free_pointee(void *pointer)
{
    free(*(void **)pointer);
}

static inline void close_pointee(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

static inline void fclose_pointee(FILE **file)
{
    if (*file)
        fclose(*file);
}

#endif
