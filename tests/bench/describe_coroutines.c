/// Describes COUNT coroutines through the library, as bench_dwarfgen.py does through the tool.
#include <awaitscope/dwarfgen.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct ascope_dwarfgen_type type;

static type *add_state(struct ascope_dwarfgen *gen, type *frame, const char *name, int value,
                       enum ascope_dwarfgen_state_kind kind, uint32_t line)
{
    struct ascope_dwarfgen_state_options options = {
        .struct_size = sizeof options, .name = name, .value = value, .kind = kind, .line = line};
    return ascope_dwarfgen_add_state(gen, frame, &options);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s COUNT OBJECT\n", argv[0]);
        return 2;
    }
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
    type *integer = ascope_dwarfgen_base(gen, "int", ASCOPE_DWARFGEN_SIGNED, 4);
    type *text = ascope_dwarfgen_pointer(
        gen, ascope_dwarfgen_base(gen, "char", ASCOPE_DWARFGEN_SIGNED_CHAR, 1));
    type *previous = NULL;
    for (unsigned index = 0, count = strtoul(argv[1], NULL, 10); index < count; index++) {
        char name[32], file[32], resume[32];
        snprintf(name, sizeof name, "step%u", index);
        snprintf(file, sizeof file, "part%u.c", index / 10);
        snprintf(resume, sizeof resume, "step%u_resume", index);
        struct ascope_dwarfgen_coroutine_options options = {.struct_size = sizeof options,
                                                            .name = name,
                                                            .file = file,
                                                            .line = 10,
                                                            .size = 32,
                                                            .state_size = 4};
        type *frame = ascope_dwarfgen_coroutine(gen, &options);
        ascope_dwarfgen_set_resume(gen, frame, resume, 0);
        ascope_dwarfgen_add_field(gen, frame, "key", integer, 4, ASCOPE_DWARFGEN_DATA);
        add_state(gen, frame, "created", 0, ASCOPE_DWARFGEN_START, 10);
        for (int value = 1; value <= 2; value++) {
            type *state = add_state(gen, frame, value == 1 ? "reading" : "writing", value,
                                    ASCOPE_DWARFGEN_AWAIT, 10 + value);
            ascope_dwarfgen_add_field(gen, state, "attempt", integer, 8, ASCOPE_DWARFGEN_DATA);
            ascope_dwarfgen_add_field(gen, state, "path", text, 16, ASCOPE_DWARFGEN_DATA);
            ascope_dwarfgen_add_field(gen, state, "child",
                                      ascope_dwarfgen_pointer(gen, previous ? previous : frame), 24,
                                      ASCOPE_DWARFGEN_AWAITS);
        }
        add_state(gen, frame, "finished", 3, ASCOPE_DWARFGEN_DONE, 13);
        previous = frame;
    }

    const struct ascope_dwarfgen_error *error = ascope_dwarfgen_write_object(gen, argv[2]);
    if (error)
        fprintf(stderr, "%s: %s\n", error->place, error->cause);
    ascope_dwarfgen_destroy(gen);
    return error != NULL;
}
