/// Mark and sweep.
#include "rok.h"

#include <stdatomic.h>
#include <stdlib.h>

static struct rok_header *_Atomic objects;

void *rok_alloc(const struct rok_type *type)
{
    struct rok_header *header = calloc(1, sizeof *header + type->size);
    if (!header)
        abort();
    header->type = type;
    header->next = atomic_exchange(&objects, header);
    return header + 1;
}

void rok_gc_mark(void *object)
{
    if (!object || rok_header_of(object)->is_marked)
        return;
    rok_header_of(object)->is_marked = true;
    for (const size_t *offset = rok_header_of(object)->type->scan_table; *offset; offset++)
        rok_gc_mark(*(void **)((char *)object + *offset));
}

void rok_gc_sweep(void)
{
    struct rok_header *dead = NULL, *header = atomic_exchange(&objects, NULL);
    for (struct rok_header *next; header; header = next) {
        next = header->next;
        if (header->is_marked) {
            header->is_marked = false;
            header->next = atomic_exchange(&objects, header);
            continue;
        }
        if (header->type->finalize)
            header->type->finalize(header + 1);
        header->next = dead;
        dead = header;
    }
    // A task is released before its frames are freed.
    for (struct rok_header *next; dead; dead = next) {
        next = dead->next;
        free(dead);
    }
}
