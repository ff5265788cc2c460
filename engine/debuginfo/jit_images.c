#include "debuginfo/jit_images.h"

#include "debuginfo/dwarf_sections.h"
#include "debuginfo/symbols.h"

enum { LARGEST_IMAGE = 256 << 20 };

// As gdb's manual defines them.
struct jit_entry {
    uint64_t next, previous, image, size;
};
struct jit_descriptor {
    uint32_t version, action;
    uint64_t relevant, first;
};

static void load_image(struct program *program, const struct jit_entry *entry, const char *text)
{
    if (entry->size > LARGEST_IMAGE || !target_mapping_at(program->target, entry->image))
        return;
    char *image = malloc(entry->size + 1);
    if (!arena_check(&program->arena, image) ||
        !target_read(program->target, entry->image, image, entry->size) ||
        !memmem(image, entry->size, text, strlen(text))) {
        free(image);
        return;
    }
    struct module *module = arena_keep(&program->arena, image)
                                ? program_add_image(program, "[jit]", image, entry->size, 0)
                                : NULL;
    if (module) {
        module_load_symbols(module);
        module->image_dwarf = module_begin_dwarf(module, module->elf);
    }
}

void program_load_jit_images(struct program *program, const char *text)
{
    CLEANUP(word_map_deinit) struct word_map seen = {0};
    for (size_t i = 0, count = program->modules.count; i < count; i++) {
        struct symbol symbol;
        struct jit_descriptor list;
        if (!module_find_symbol(program->modules.items[i], "__jit_debug_descriptor", &symbol) ||
            !program_read(program, symbol.range.start, &list, sizeof list))
            continue;
        struct jit_entry entry = {.next = list.first};
        while (entry.next && !word_map_get(&seen, entry.next) &&
               arena_check(&program->arena, word_map_set(&seen, entry.next, true)) &&
               target_read(program->target, entry.next, &entry, sizeof entry))
            load_image(program, &entry, text);
    }
}
