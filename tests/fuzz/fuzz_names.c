/// Symbols and the names in DWARF, of C++ and of Rust.
#include "debuginfo/names.h"
#include "debuginfo/rust_names.h"
#include "specimen.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *name = strndup((const char *)data, size);
    CLEANUP(arena_deinit) struct arena arena = {0};
    size_t length = strlen(name);
    name_from_symbol(&arena, name);
    name_tidy(&arena, name);
    require(name_scope_length(name) <= length, "a scope overruns");
    name_matches(name, name + length / 2);
    name_is_within(name, name + length / 2);
    AUTO_FREE char *abbreviated = malloc(length + 1);
    name_abbreviate(name, 3 + size % 8, abbreviated);

    if (rust_is_symbol(name))
        rust_name_from_symbol(&arena, name);
    rust_is_closure_symbol(name);
    rust_name_tidy(&arena, name);
    require(rust_name_skip_pointers(name) <= name + length, "skipping pointers overruns");
    return 0;
}
