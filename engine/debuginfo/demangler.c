#include "debuginfo/demangler.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum { LONGEST_NAME = 1 << 20 };

struct output {
    struct arena *arena;
    VECTOR(char) text;
    jmp_buf way_out; ///< a demangler has no other way to be stopped
};

static void append(const char *part, size_t size, void *context)
{
    struct output *output = context;
    // An empty part may come as a null pointer.
    if (!size)
        return;
    size_t count = output->text.count + size;
    if (count > LONGEST_NAME ||
        !arena_check(output->arena, vector_reserve(&output->text, count + 1)))
        longjmp(output->way_out, 1);
    *(char *)mempcpy(output->text.items + output->text.count, part, size) = 0;
    output->text.count = count;
}

static bool write_name(struct output *output, const char *symbol, enum mangling mangling)
{
    if (setjmp(output->way_out))
        return false;
    return mangling == MANGLING_RUST
               ? rust_demangle_callback(symbol, DMGL_NO_OPTS, append, output)
               : cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
                                            output);
}

char *demangle(struct arena *arena, const char *symbol, enum mangling mangling)
{
    struct output output = {arena};
    if (write_name(&output, symbol, mangling))
        return output.text.items;
    free(output.text.items);
    return NULL;
}
