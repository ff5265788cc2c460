/// An input is read as a class file, and as a jar of them.
#include "jvm/class_file.h"
#include "jvm/jar.h"

static void read_class(const void *bytes, size_t size, struct arena *arena)
{
    const struct class_file *file = class_file_parse(bytes, size, arena);
    for (size_t i = 0; file && i < file->suspensions.count; i++) {
        struct source_place place = class_file_place(file, file->suspensions.items[i].line);
        arena_string(arena, place.file);
        arena_string(arena, place.class_name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(jar_deinit) struct jar jar = {0};
    read_class(data, size, &arena);
    jar_add_file(&jar, (struct byte_reader){data, size}, &arena);
    jar_add_directory(&jar, (struct byte_reader){data, size}, &arena);
    VECTOR_EACH (entry, &jar.entries) {
        size_t plain_size;
        AUTO_FREE void *plain = jar_entry_unpack(entry, &plain_size);
        if (plain)
            read_class(plain, plain_size, &arena);
    }
    return 0;
}
