/// The part of awaitscope-cc that needs libclang. It is a program of its own, so that the driver
/// starts quickly when a file has no async code.
///
///     awaitscope-lower --for-compiler|--for-people PREPROCESSED LOWERED DESCRIPTION SALT FLAG...
///
/// An empty DESCRIPTION asks for none. SALT tells apart the objects that are made from one source.
#include "passes/lower.h"
#include "back/describe.h"
#include "back/output.h"
#include "base/files.h"
#include "front/marks.h"

#include <inttypes.h>
#include <unistd.h>

enum argument { STYLE = 1, PREPROCESSED, LOWERED, DESCRIPTION, SALT, FIRST_FLAG };

/// FNV-1a.
static uint64_t add_to_hash(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static const char *symbol_suffix(const struct source *source, const char *salt)
{
    uint64_t hash = add_to_hash(UINT64_C(0xcbf29ce484222325), salt, strlen(salt));
    // Line markers are left out: they name folders, and a build should not depend on those.
    SPAN_EACH (token, source->tokens)
        hash = add_to_hash(hash, token->text, token->length);
    return format("%016" PRIx64, hash);
}

int main(int count, char **arguments)
{
    if (count < FIRST_FLAG)
        fail("%s is only to be run by awaitscope-cc", arguments[0]);
    struct source source = read_source(arguments[PREPROCESSED]);
    string_list flags = {(const char **)arguments + FIRST_FLAG, count - FIRST_FLAG};
    struct unit unit = {
        .parse = parse_source(&source, flags),
        .symbol_suffix = symbol_suffix(&source, arguments[SALT]),
    };
    find_functions(&unit);
    resolve_marks(&unit);
    VECTOR_EACH (function, &unit.functions)
        if ((*function)->body && !(*function)->plan)
            plan_function(&unit, *function, 0);

    FILE *lowered = create_file(arguments[LOWERED]);
    write_unit(lowered, &unit, strcmp(arguments[STYLE], "--for-people") == 0);
    close_file(lowered, arguments[LOWERED]);
    if (*arguments[DESCRIPTION])
        describe_unit(&unit, arguments[DESCRIPTION]);
    // LLVM's destructors would take as long as a small file does.
    _exit(0);
}
