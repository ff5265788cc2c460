/// The constants of a class file. Whatever is not there, or of another kind, gives NULL.
#ifndef ENGINE_JVM_CONSTANT_POOL_H
#define ENGINE_JVM_CONSTANT_POOL_H

#include "base/arena.h"
#include "base/byte_reader.h"

struct constant_pool {
    struct arena *arena; ///< for the texts
    struct constant {
        const uint8_t *bytes; ///< from its tag on
        const char *text;     ///< once it has been asked for
    } * items;
    size_t count;
};

/// A field or a method. No part of it is NULL, and all are empty where there is none.
struct member_reference {
    const char *class_name, *name, *descriptor;
};

/// Fails the input if they are damaged, or if memory runs out.
void constant_pool_read(struct constant_pool *pool, struct byte_reader *input, struct arena *arena);
void constant_pool_deinit(struct constant_pool *pool);

const char *constant_text(const struct constant_pool *pool, size_t index);
const char *constant_class(const struct constant_pool *pool, size_t index);
struct member_reference constant_member(const struct constant_pool *pool, size_t index);

/// -1 for none.
int32_t constant_integer(const struct constant_pool *pool, size_t index);

#endif
