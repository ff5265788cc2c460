// Describes frames at run time, as a JIT does, and takes one description back.
#include "stage.h"

#include <awaitscope/dwarfgen.h>
#include <awaitscope/hooks.h>

namespace
{

ascope_dwarfgen_image *compile_and_spawn(const char *name, uint32_t line)
{
    enum { CODE_SIZE = 64 };
    char *code = new char[CODE_SIZE];
    ascope_dwarfgen *gen = ascope_dwarfgen_create(nullptr);
    ascope_dwarfgen_coroutine_options coroutine = {.struct_size = sizeof coroutine,
                                                   .name = name,
                                                   .file = "script.src",
                                                   .size = 8,
                                                   .state_size = 4};
    ascope_dwarfgen_type *frame = ascope_dwarfgen_coroutine(gen, &coroutine);
    ascope_dwarfgen_state_options state = {
        .struct_size = sizeof state, .value = 1, .kind = ASCOPE_DWARFGEN_AWAIT, .line = line};
    ascope_dwarfgen_add_field(gen, ascope_dwarfgen_add_state(gen, frame, &state), "count",
                              ascope_dwarfgen_base(gen, "int", ASCOPE_DWARFGEN_SIGNED, 4), 4,
                              ASCOPE_DWARFGEN_DATA);
    ascope_dwarfgen_set_resume_code(gen, frame, reinterpret_cast<uintptr_t>(code), CODE_SIZE);
    ascope_dwarfgen_image *image;
    if (ascope_dwarfgen_register(gen, &image))
        std::abort();
    ascope_dwarfgen_destroy(gen);
    ascope_hook_spawn(new int[]{1, -42}, code, nullptr);
    return image;
}

} // namespace

int main()
{
    compile_and_spawn("first", 11);
    ascope_dwarfgen_unregister(compile_and_spawn("withdrawn", 22));
    compile_and_spawn("third", 33);
    stage::hold_still();
}
