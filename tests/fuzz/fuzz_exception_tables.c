/// The landing pads of every function of a program whose unwind tables are spoilt.
#include "debuginfo/landing_pads.h"
#include "debuginfo/symbols.h"
#include "spoilt_file.h"

#include <libelf.h>

static struct spoilt_file file;
static struct program program;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    struct ascope_target *target = specimen_open();
    spoilt_file_init(&file, program_path(target));
    spoilt_file_add_sections(&file, (const char *[]){".eh_frame", ".gcc_except_table", NULL});
    require_success(program_init(&program, target));
    module_function_at(program.main, target->entry_point);
    require(program.main->functions.count, "the program has no functions");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    spoilt_file_edit(&file, data, size);
    struct module module = *program.main;
    module.elf = elf_memory((char *)file.bytes, file.size);
    VECTOR_EACH (function, &module.functions) {
        AUTO_VECTOR landing_pad_list pads = {0};
        require(module_landing_pads(&module, function->range.start, &pads), "out of memory");
    }
    elf_end(module.elf);
    return 0;
}
