#include "jvm/constant_pool.h"

enum {
    TEXT = 1,
    INTEGER = 3,
    LONG = 5,
    DOUBLE,
    CLASS,
    FIELD = 9,
    METHOD,
    INTERFACE_METHOD,
    SIGNATURE
};

void constant_pool_read(struct constant_pool *pool, struct byte_reader *input, struct arena *arena)
{
    static const uint8_t sizes[] = {[3] = 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, [15] = 3, 2, 4, 4, 2, 2};
    size_t count = read_big_endian(input, 2);
    *pool = (struct constant_pool){arena, calloc(count + 1, sizeof *pool->items), count};
    input->failed |= !arena_check(arena, pool->items);
    for (size_t i = 1; i < count && !input->failed; i++) {
        pool->items[i].bytes = input->at;
        unsigned tag = read_byte(input);
        read_bytes(input, tag == TEXT                           ? read_big_endian(input, 2)
                          : tag < COUNT_OF(sizes) && sizes[tag] ? sizes[tag]
                                                                : UINT64_MAX);
        i += tag == LONG || tag == DOUBLE;
    }
}

void constant_pool_deinit(struct constant_pool *pool)
{
    free(pool->items);
}

/// What follows a constant's tag.
static const uint8_t *constant_of(const struct constant_pool *pool, size_t index, unsigned tag)
{
    const uint8_t *bytes = index < pool->count ? pool->items[index].bytes : NULL;
    return bytes && *bytes == tag ? bytes + 1 : NULL;
}

const char *constant_text(const struct constant_pool *pool, size_t index)
{
    const uint8_t *bytes = constant_of(pool, index, TEXT);
    if (bytes && !pool->items[index].text)
        pool->items[index].text =
            arena_format(pool->arena, "%.*s", (int)load_big(bytes, 2), (const char *)bytes + 2);
    return bytes ? pool->items[index].text : NULL;
}

const char *constant_class(const struct constant_pool *pool, size_t index)
{
    const uint8_t *bytes = constant_of(pool, index, CLASS);
    return bytes ? constant_text(pool, load_big(bytes, 2)) : NULL;
}

struct member_reference constant_member(const struct constant_pool *pool, size_t index)
{
    for (unsigned tag = FIELD; tag <= INTERFACE_METHOD; tag++) {
        const uint8_t *bytes = constant_of(pool, index, tag),
                      *signature =
                          bytes ? constant_of(pool, load_big(bytes + 2, 2), SIGNATURE) : NULL;
        if (!signature)
            continue;
        struct member_reference member = {constant_class(pool, load_big(bytes, 2)),
                                          constant_text(pool, load_big(signature, 2)),
                                          constant_text(pool, load_big(signature + 2, 2))};
        if (member.class_name && member.name && member.descriptor)
            return member;
    }
    return (struct member_reference){"", "", ""};
}

int32_t constant_integer(const struct constant_pool *pool, size_t index)
{
    const uint8_t *bytes = constant_of(pool, index, INTEGER);
    return bytes ? (int32_t)load_big(bytes, 4) : -1;
}
