/// What is known of the class of a suspending function's frames, from its class file.
#ifndef ENGINE_JVM_FRAME_CLASSES_H
#define ENGINE_JVM_FRAME_CLASSES_H

#include "jvm/reader.h"

/// A variable that a frame keeps at one suspension.
struct spill {
    const char *name; ///< the compiler's
    const struct heap_field *field;
    bool is_cleared; ///< the code has no more use for it, and has stored null
};

/// A mutex or a semaphore that a frame has taken.
struct guard {
    /// The way to it starts at a static field, at one of the frame's, or with neither, at the
    /// frame.
    const struct heap_field *start;
    bool is_static;
    bool is_doubtful; ///< the function does not give it back, so something else may have
    uint32_t site;    ///< where it was taken, or ASCOPE_NONE
    uint32_t field_count;
    const char *const *fields;
};

struct suspension {
    const struct suspension_code *code; ///< may be NULL
    uint32_t site;                      ///< plus one
    uint32_t spill_count, guard_count;
    struct spill *spills;
    struct guard *guards;
};

struct frame_class {
    const char *function;
    const struct class_file *code; ///< with the function's code; NULL if either file is lacking
    const struct debug_metadata *metadata;
    size_t suspension_count;
    struct suspension *suspensions; ///< by label, less one
};

/// NULL if out of memory.
struct frame_class *frame_class_of(struct jvm_reader *reader, struct heap_class *class);

/// NULL if the frame has not started, or if that is not known.
struct suspension *frame_suspension(struct jvm_reader *reader, uint32_t frame);

/// The site of a frame that is not on a thread's stack.
uint32_t frame_site(struct jvm_reader *reader, uint32_t frame, bool yields);

/// Sets the file and the line of a site from a line in the numbering of a class.
void site_set_place(struct ascope_site *site, const struct class_file *file, int32_t line);

/// A name with dots, in the heap's arena, without the numbers and marks that the compiler adds.
/// `method` may be NULL. Never NULL.
const char *source_name(struct heap *heap, const char *class_name, const char *method);

#endif
