/// Memory that lasts as long as the process, which is one short job. Running out of it is fatal.
#ifndef LOWERING_BASE_MEMORY_H
#define LOWERING_BASE_MEMORY_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

/// Zeroed.
void *allocate(size_t size);

#define NEW(type, ...) ((type *)memcpy(allocate(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type)))

__attribute__((format(printf, 1, 2))) char *format(const char *pattern, ...);
char *format_from(const char *pattern, va_list arguments);

/// A growable array. A zeroed one is empty.
#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        typeof(type) *items;                                                                       \
        size_t count;                                                                              \
    }

#define VECTOR_EACH(item, vector)                                                                  \
    for (typeof(*(vector)->items) *item = (vector)->items;                                         \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define vector_push(vector, ...)                                                                   \
    ({                                                                                             \
        typeof(*(vector)->items) pushed_ = __VA_ARGS__;                                            \
        (vector)->items = make_room((vector)->items, (vector)->count, sizeof pushed_);             \
        (void)((vector)->items[(vector)->count++] = pushed_);                                      \
    })

#define vector_last(vector) ((vector)->items[(vector)->count - 1])

/// Gives the same items, with room for one more.
void *make_room(void *items, size_t count, size_t item_size);

typedef VECTOR(const char *) string_list;

/// Whether `word` is among `words`, which single spaces separate.
bool is_among(const char *word, size_t length, const char *words);

static inline bool is_one_of(const char *word, const char *words)
{
    return is_among(word, strlen(word), words);
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
