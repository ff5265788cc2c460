// What a compiler does to describe the coroutine `fetch` of fetch.c. With a path, this writes an
// object. With none, it acts as a JIT, and registers the description for code in its own memory.
//
//   cc describe.c $(pkg-config --cflags --libs awaitscope-dwarfgen) -o describe
#include <awaitscope/dwarfgen.h>

#include <stdio.h>

static struct ascope_dwarfgen_type *describe_fetch(struct ascope_dwarfgen *gen)
{
    struct ascope_dwarfgen_type *integer =
        ascope_dwarfgen_base(gen, "int", ASCOPE_DWARFGEN_SIGNED, 4);
    struct ascope_dwarfgen_type *text = ascope_dwarfgen_pointer(
        gen, ascope_dwarfgen_base(gen, "char", ASCOPE_DWARFGEN_SIGNED_CHAR, 1));

    struct ascope_dwarfgen_coroutine_options coroutine = {
        .struct_size = sizeof coroutine,
        .name = "fetch",
        .file = "fetch.c",
        .line = 29,
        .size = 16,
        .state_offset = 0,
        .state_size = 4,
    };
    struct ascope_dwarfgen_type *frame = ascope_dwarfgen_coroutine(gen, &coroutine);
    ascope_dwarfgen_add_field(gen, frame, "key", integer, 4, ASCOPE_DWARFGEN_DATA);

    struct ascope_dwarfgen_state_options states[] = {
        {sizeof *states, .name = "created", .value = 0, .kind = ASCOPE_DWARFGEN_START, .line = 29},
        {sizeof *states, .name = "connecting", .value = 1, .kind = ASCOPE_DWARFGEN_AWAIT,
         .line = 33},
        {sizeof *states, .name = "finished", .value = -1, .kind = ASCOPE_DWARFGEN_DONE},
    };
    ascope_dwarfgen_add_state(gen, frame, &states[0]);
    struct ascope_dwarfgen_type *connecting = ascope_dwarfgen_add_state(gen, frame, &states[1]);
    ascope_dwarfgen_add_field(gen, connecting, "host", text, 8, ASCOPE_DWARFGEN_DATA);
    ascope_dwarfgen_add_state(gen, frame, &states[2]);
    return frame;
}

__attribute__((noinline)) static void suspended(void *frame, void *resume)
{
    printf("suspended: %p, to be resumed by %p\n", frame, resume);
}

static const struct ascope_dwarfgen_error *run_as_jit(struct ascope_dwarfgen *gen,
                                                      struct ascope_dwarfgen_type *fetch)
{
    // A real JIT would have put instructions here.
    unsigned char code[64];
    ascope_dwarfgen_set_resume_code(gen, fetch, (uintptr_t)code, sizeof code);
    struct ascope_dwarfgen_image *image;
    const struct ascope_dwarfgen_error *error = ascope_dwarfgen_register(gen, &image);
    if (error)
        return error;

    struct {
        int state, key;
        const char *host;
    } frame = {1, 20, "example.org"};
    suspended(&frame, code);
    ascope_dwarfgen_unregister(image);
    return NULL;
}

int main(int argc, char **argv)
{
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
    struct ascope_dwarfgen_type *fetch = describe_fetch(gen);
    const struct ascope_dwarfgen_error *error;
    if (argc > 1) {
        ascope_dwarfgen_set_resume(gen, fetch, "fetch_resume", 0);
        error = ascope_dwarfgen_write_object(gen, argv[1]);
    } else {
        error = run_as_jit(gen, fetch);
    }
    if (error)
        fprintf(stderr, "%s: %s\n", error->place, error->cause);
    ascope_dwarfgen_destroy(gen);
    return error != NULL;
}
