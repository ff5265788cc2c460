#include "labels.h"

#include "tables.h"

#include <string.h>

/// A longer string is cut.
enum { LONGEST_LABEL = 4095 };

static struct ascope_strings *block_at(uint64_t address)
{
    return (struct ascope_strings *)(uintptr_t)address;
}

static struct ascope_strings *create(size_t room)
{
    struct ascope_strings *block = ascope_tables_allocate(sizeof *block + room);
    if (block)
        block->references = 1;
    return block;
}

static size_t room_for(const char *text)
{
    return strnlen(text, LONGEST_LABEL) + 1;
}

static void append(struct ascope_strings *block, const char *text)
{
    size_t room = room_for(text);
    memcpy((char *)(block + 1) + block->size, text, room - 1);
    block->size += room;
}

uint64_t ascope_labels_name(const char *name)
{
    struct ascope_strings *block = name ? create(room_for(name)) : NULL;
    if (block)
        append(block, name);
    return (uintptr_t)block;
}

bool ascope_labels_change(uint64_t *context, const char *key, const char *value)
{
    const struct ascope_strings *old = block_at(*context);
    size_t old_size = old ? old->size : 0;
    struct ascope_strings *block = create(old_size + (value ? room_for(key) + room_for(value) : 0));
    if (!block)
        return false;
    for (size_t at = 0; at < old_size;) {
        const char *old_key = (const char *)(old + 1) + at;
        const char *old_value = old_key + room_for(old_key);
        at += room_for(old_key) + room_for(old_value);
        if (strncmp(old_key, key, LONGEST_LABEL) != 0) {
            append(block, old_key);
            append(block, old_value);
        }
    }
    if (value) {
        append(block, key);
        append(block, value);
    }
    *context = (uintptr_t)block;
    return true;
}

uint64_t ascope_labels_share(uint64_t block)
{
    if (block)
        __atomic_fetch_add(&block_at(block)->references, 1, __ATOMIC_RELAXED);
    return block;
}

void ascope_labels_release(uint64_t block)
{
    if (block && __atomic_sub_fetch(&block_at(block)->references, 1, __ATOMIC_ACQ_REL) == 0)
        ascope_tables_free(block);
}
