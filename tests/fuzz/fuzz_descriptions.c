/// awaitscope-dwarfgen on a frame description. The tool exits at an error and leaves its memory to
/// the system, so it is built with its exit, its input and its output coming here.
#include <awaitscope/dwarfgen.h>
#include <sanitizer/allocator_interface.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int tool_main(int argc, char **argv);

static const volatile void *blocks[1 << 20];
static size_t block_count;
static __thread volatile bool is_in_tool;
static jmp_buf way_out;
static FILE *input, *nowhere;
static int description;

static void note_allocation(const volatile void *block, size_t size)
{
    (void)size;
    if (is_in_tool && block_count < sizeof blocks / sizeof *blocks)
        blocks[block_count++] = block;
}

static void note_release(const volatile void *block)
{
    for (size_t i = is_in_tool ? block_count : 0; i--;) {
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            return;
        }
    }
}

FILE *tool_open(const char *path, const char *mode)
{
    (void)path;
    lseek(description, 0, SEEK_SET);
    return input = fdopen(dup(description), mode);
}

int tool_close(FILE *file)
{
    input = NULL;
    return fclose(file);
}

const struct ascope_dwarfgen_error *tool_write(struct ascope_dwarfgen *gen, const char *path)
{
    (void)path;
    void *bytes;
    size_t size;
    const struct ascope_dwarfgen_error *error = ascope_dwarfgen_make_object(gen, &bytes, &size);
    free(bytes);
    return error;
}

void tool_exit(int status)
{
    (void)status;
    if (input)
        tool_close(input);
    is_in_tool = false;
    while (block_count)
        free((void *)blocks[--block_count]);
    longjmp(way_out, 1);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    description = memfd_create("description", 0);
    nowhere = fopen("/dev/null", "w");
    if (description < 0 || !nowhere || setvbuf(nowhere, NULL, _IONBF, 0) ||
        !__sanitizer_install_malloc_and_free_hooks(note_allocation, note_release))
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (ftruncate(description, 0) || pwrite(description, data, size, 0) != (ssize_t)size)
        abort();
    FILE *complaints = stderr;
    stderr = nowhere;
    block_count = 0;
    is_in_tool = true;
    if (!setjmp(way_out))
        tool_main(4, (char *[]){"awaitscope-dwarfgen", "frames.yaml", "-o", "frames.o", NULL});
    is_in_tool = false;
    stderr = complaints;
    return 0;
}
