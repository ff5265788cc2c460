/// gdb's JIT interface: a list of ELF images, and a function on which a debugger breaks.
#include "sections.h"

#include <pthread.h>
#include <stdlib.h>

/// The layouts of this, which gdb calls jit_code_entry, and of the descriptor are gdb's.
struct ascope_dwarfgen_image {
    struct ascope_dwarfgen_image *next, *previous;
    struct bytes file;
};

enum jit_action { JIT_NO_ACTION, JIT_REGISTER, JIT_UNREGISTER };

struct jit_descriptor {
    uint32_t version;
    uint32_t action;
    struct ascope_dwarfgen_image *relevant, *first;
};

// Weak, so that they give way to another JIT's, such as LLVM's.
// NOLINTBEGIN(bugprone-reserved-identifier): gdb fixes the names.
#define SHARED __attribute__((weak, visibility("default")))

SHARED struct jit_descriptor __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
SHARED __attribute__((noinline)) void __jit_debug_register_code(void)
{
    __asm__ volatile("" ::: "memory");
}
// NOLINTEND(bugprone-reserved-identifier)

/// Copies of this library that share the descriptor share the lock in the same way.
SHARED pthread_mutex_t ascope_dwarfgen_jit_lock = PTHREAD_MUTEX_INITIALIZER;

static void announce(enum jit_action action, struct ascope_dwarfgen_image *image)
{
    __jit_debug_descriptor.relevant = image;
    __jit_debug_descriptor.action = action;
    __jit_debug_register_code();
    __jit_debug_descriptor.action = JIT_NO_ACTION;
    __jit_debug_descriptor.relevant = NULL;
}

const struct ascope_dwarfgen_error *ascope_dwarfgen_register(struct ascope_dwarfgen *gen,
                                                             struct ascope_dwarfgen_image **image)
{
    *image = NULL;
    struct bytes file;
    if (!dwarfgen_make_elf(gen, JIT_IMAGE, &file))
        return ascope_dwarfgen_first_error(gen);
    struct ascope_dwarfgen_image *added = malloc(sizeof *added);
    if (!added) {
        free(file.start);
        dwarfgen_no_memory(gen);
        return gen->error;
    }

    pthread_mutex_lock(&ascope_dwarfgen_jit_lock);
    *added = (struct ascope_dwarfgen_image){.next = __jit_debug_descriptor.first, .file = file};
    if (added->next)
        added->next->previous = added;
    // awaitscope reads the list while the process runs, and must find only complete entries.
    __atomic_store_n(&__jit_debug_descriptor.first, added, __ATOMIC_RELEASE);
    announce(JIT_REGISTER, added);
    pthread_mutex_unlock(&ascope_dwarfgen_jit_lock);
    *image = added;
    return NULL;
}

void ascope_dwarfgen_unregister(struct ascope_dwarfgen_image *image)
{
    if (!image)
        return;
    pthread_mutex_lock(&ascope_dwarfgen_jit_lock);
    *(image->previous ? &image->previous->next : &__jit_debug_descriptor.first) = image->next;
    if (image->next)
        image->next->previous = image->previous;
    announce(JIT_UNREGISTER, image);
    pthread_mutex_unlock(&ascope_dwarfgen_jit_lock);
    free(image->file.start);
    free(image);
}
