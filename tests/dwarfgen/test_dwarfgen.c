/// What only a caller of the C library can do. The tool's tests cover the checks of descriptions.
#include "unit_test.h"

#include <awaitscope/dwarfgen.h>

#include <elf.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <string.h>

typedef struct ascope_dwarfgen_type type;

/// gdb's manual gives these layouts.
struct jit_code_entry {
    struct jit_code_entry *next, *previous;
    const char *start;
    uint64_t size;
};

// NOLINTBEGIN(bugprone-reserved-identifier): gdb and the linker fix the names.
extern struct {
    uint32_t version, action;
    struct jit_code_entry *relevant, *first;
} __jit_debug_descriptor;

/// The allocation that brings this to zero fails.
static _Thread_local long allocations_left = -1;

#define FAILING(function, parameters, arguments)                                                   \
    void *__real_##function parameters;                                                            \
    void *__wrap_##function parameters;                                                            \
    void *__wrap_##function parameters                                                             \
    {                                                                                              \
        return --allocations_left == 0 ? NULL : __real_##function arguments;                       \
    }

FAILING(malloc, (size_t size), (size))
FAILING(calloc, (size_t count, size_t size), (count, size))
FAILING(realloc, (void *old, size_t size), (old, size))
FAILING(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
FAILING(tsearch, (const void *key, void **root, comparison_fn_t compare), (key, root, compare))
// NOLINTEND(bugprone-reserved-identifier)

static type *add_coroutine(struct ascope_dwarfgen *gen, const char *name)
{
    struct ascope_dwarfgen_coroutine_options coroutine = {
        sizeof coroutine, .name = name, .file = "a.c", .size = 16, .state_size = 4};
    struct ascope_dwarfgen_state_options waiting = {sizeof waiting, .value = 1};
    type *frame = ascope_dwarfgen_coroutine(gen, &coroutine);
    ascope_dwarfgen_add_field(gen, ascope_dwarfgen_add_state(gen, frame, &waiting), "child",
                              ascope_dwarfgen_pointer(gen, frame), 8, ASCOPE_DWARFGEN_AWAITS);
    return frame;
}

static void assert_refused(struct ascope_dwarfgen *gen, const struct ascope_dwarfgen_error *error,
                           const char *cause)
{
    assert_non_null(error);
    assert_int_equal(error->code, ASCOPE_DWARFGEN_INVALID);
    if (!strstr(error->cause, cause))
        fail_msg("\"%s\" lacks \"%s\"", error->cause, cause);
    ascope_dwarfgen_destroy(gen);
}

TEST(the_first_error_sticks_with_its_place_and_origin)
{
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
    type *frame = add_coroutine(gen, "fetch");
    ascope_dwarfgen_set_origin(gen, 77);
    ascope_dwarfgen_add_field(gen, frame, "far", ascope_dwarfgen_pointer(gen, frame), 12, 0);
    ascope_dwarfgen_set_origin(gen, 78);
    assert_null(add_coroutine(gen, NULL));
    assert_null(ascope_dwarfgen_void(gen));

    void *bytes;
    size_t size;
    const struct ascope_dwarfgen_error *error = ascope_dwarfgen_make_object(gen, &bytes, &size);
    assert_null(bytes);
    assert_string_equal(error->place, "coroutine \"fetch\", field \"far\"");
    assert_int_equal(error->origin, 77);
    assert_refused(gen, error, "outside the frame");
}

TEST(options_are_read_by_their_size)
{
    struct {
        struct ascope_dwarfgen_options known;
        uint64_t later;
    } options = {{.struct_size = sizeof options}};
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(&options.known);
    assert_null(ascope_dwarfgen_first_error(gen));
    ascope_dwarfgen_destroy(gen);

    options.later = 1;
    gen = ascope_dwarfgen_create(&options.known);
    assert_refused(gen, ascope_dwarfgen_first_error(gen), "later version");

    options.known.struct_size = 0;
    gen = ascope_dwarfgen_create(&options.known);
    assert_refused(gen, ascope_dwarfgen_first_error(gen), "struct_size");
}

TEST(a_wrong_handle_is_refused)
{
    struct ascope_dwarfgen *other = ascope_dwarfgen_create(NULL);
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
    assert_null(ascope_dwarfgen_pointer(gen, ascope_dwarfgen_void(other)));
    assert_refused(gen, ascope_dwarfgen_first_error(gen), "another description");

    gen = ascope_dwarfgen_create(NULL);
    ascope_dwarfgen_set_resume(gen, ascope_dwarfgen_void(gen), "resume", 0);
    assert_refused(gen, ascope_dwarfgen_first_error(gen), "only a coroutine");

    assert_null(ascope_dwarfgen_pointer(other, NULL));
    assert_refused(other, ascope_dwarfgen_first_error(other), "NULL");
}

TEST(default_type_names_are_distinct_identifiers)
{
    static const char *const CASES[][2] = {
        {"net::fetch<int>", "net_fetch_int_frame"},
        {"net.fetch[int]", "net_fetch_int_frame_2"},
        {"<lambda>", "lambda_frame"},
        {"$1", "_1_frame"},
        {"\xce\xbb", "frame"},
    };
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
    for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++)
        assert_string_equal(ascope_dwarfgen_type_name(add_coroutine(gen, CASES[index][0])),
                            CASES[index][1]);
    ascope_dwarfgen_destroy(gen);
}

TEST(objects_take_symbols_and_images_take_addresses)
{
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
    ascope_dwarfgen_set_resume(gen, add_coroutine(gen, "fetch"), "resume", 0);
    struct ascope_dwarfgen_image *image;
    assert_refused(gen, ascope_dwarfgen_register(gen, &image), "address of resume");
    assert_null(image);

    gen = ascope_dwarfgen_create(NULL);
    ascope_dwarfgen_add_key_address(gen, add_coroutine(gen, "fetch"), 0x1000);
    void *bytes;
    size_t size;
    assert_refused(gen, ascope_dwarfgen_make_object(gen, &bytes, &size), "give a symbol");
}

static const struct ascope_dwarfgen_error *make_large_object(struct ascope_dwarfgen *gen,
                                                             void **bytes, size_t *size)
{
    // Names of many lengths bring the end of a block of memory to many kinds of allocation.
    for (int index = 0; index < 150; index++) {
        static char name[20000];
        snprintf(name, sizeof name, "f%0*d", index % 10 ? index * 7 : 17000, index);
        ascope_dwarfgen_set_resume(gen, add_coroutine(gen, name), name, 0);
    }
    return ascope_dwarfgen_make_object(gen, bytes, size);
}

TEST(any_allocation_may_fail)
{
    long failures = 0;
    for (bool has_failed = true; has_failed; failures += has_failed) {
        allocations_left = failures + 1;
        struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
        void *bytes;
        size_t size;
        const struct ascope_dwarfgen_error *error = make_large_object(gen, &bytes, &size);
        has_failed = allocations_left <= 0;
        allocations_left = -1;
        assert_int_equal(error != NULL, has_failed);
        assert_int_equal(bytes == NULL, has_failed);
        assert_true(!error || error->code == ASCOPE_DWARFGEN_NO_MEMORY);
        free(bytes);
        ascope_dwarfgen_destroy(gen);
    }
    assert_true(failures > 150);
}

TEST(a_description_gives_the_same_object_each_time)
{
    struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
    void *first, *second;
    size_t first_size, second_size;
    assert_null(make_large_object(gen, &first, &first_size));
    assert_null(ascope_dwarfgen_make_object(gen, &second, &second_size));
    assert_int_equal(first_size, second_size);
    assert_memory_equal(first, second, first_size);
    free(first);
    free(second);
    ascope_dwarfgen_destroy(gen);
}

enum { THREADS = 4, IMAGES = 200 };

static void *register_and_drop_half(void *result)
{
    struct ascope_dwarfgen_image **images = result;
    for (size_t index = 0; index < IMAGES; index++) {
        struct ascope_dwarfgen *gen = ascope_dwarfgen_create(NULL);
        ascope_dwarfgen_set_resume_code(gen, add_coroutine(gen, "f"), (uintptr_t)&images[index], 8);
        if (!ascope_dwarfgen_register(gen, &images[index]) && index % 2) {
            ascope_dwarfgen_unregister(images[index / 2]);
            images[index / 2] = NULL;
        }
        ascope_dwarfgen_destroy(gen);
    }
    return NULL;
}

TEST(threads_keep_the_list_of_images_whole)
{
    static struct ascope_dwarfgen_image *images[THREADS][IMAGES];
    pthread_t threads[THREADS];
    for (size_t index = 0; index < THREADS; index++)
        pthread_create(&threads[index], NULL, register_and_drop_half, images[index]);
    for (size_t index = 0; index < THREADS; index++)
        pthread_join(threads[index], NULL);

    size_t count = 0;
    const struct jit_code_entry *previous = NULL;
    for (const struct jit_code_entry *entry = __jit_debug_descriptor.first; entry;
         previous = entry, entry = entry->next, count++) {
        assert_ptr_equal(entry->previous, previous);
        assert_memory_equal(entry->start, ELFMAG, SELFMAG);
    }
    assert_int_equal(count, THREADS * IMAGES / 2);

    for (size_t thread = 0; thread < THREADS; thread++)
        for (size_t index = 0; index < IMAGES; index++)
            ascope_dwarfgen_unregister(images[thread][index]);
    assert_null(__jit_debug_descriptor.first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_error_sticks_with_its_place_and_origin),
        cmocka_unit_test(options_are_read_by_their_size),
        cmocka_unit_test(a_wrong_handle_is_refused),
        cmocka_unit_test(default_type_names_are_distinct_identifiers),
        cmocka_unit_test(objects_take_symbols_and_images_take_addresses),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(a_description_gives_the_same_object_each_time),
        cmocka_unit_test(threads_keep_the_list_of_images_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
