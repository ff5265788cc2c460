/// What the files of the GCC and Clang dialects share.
#ifndef ENGINE_DIALECTS_CPP_COROUTINE_H
#define ENGINE_DIALECTS_CPP_COROUTINE_H

#include "dialects/catalog.h"
#include "dialects/cpp/source_awaits.h"
#include "dialects/cpp/suspensions.h"

/// The resume pointer and the destroy pointer.
enum { FRAME_HEADER_SIZE = 2 * WORD_SIZE };

enum { MAX_CODE_PARTS = 4 };

/// Another coroutine, whose frames look the same because a linker has folded their functions.
struct twin {
    const char *symbol;
    const struct twin *next;
};

struct coroutine {
    struct frame_type type;
    const struct cpp_compiler *compiler;
    const struct ascope_profiles *profiles;
    struct range parts[MAX_CODE_PARTS]; ///< the resume function, then its cold parts
    size_t part_count;
    struct range destroy; ///< or, for one that is always elided, its cleanup function
    const struct twin *twins;
    bool shares_code; ///< its resume function is another's too, and so may be its DWARF

    const struct function *debug; ///< the resume function's, or else the ramp's, or NULL
    const struct type *promise;   ///< NULL where unknown
    const struct promise_rule *promise_rule;
    struct frame_slot upward[MAX_SLOTS];
    size_t upward_count;

    struct body resume;
    struct body ramp; ///< the function that creates the frame; Clang's only
    bool has_traced;
    uint32_t last_state; ///< the highest that the code stores
    bool has_compared_lines;
    bool has_consulted_source;
    bool starts_in_ramp; ///< it may suspend at an await before it is first resumed
    struct flow *destroy_flow;
    suspension_list suspensions;
    bool has_sought_source;
    bool has_source;
    await_list source_awaits;
};

struct cpp_compiler {
    const char *name;
    const char *resume_suffix;
    /// The symbol of the function as written, from that of one of its parts less the suffix.
    const char *(*source_symbol)(struct arena *arena, const char *stem, size_t length);
    /// Reads DWARF, and says what else the machine may assume when the resume function starts.
    void (*read_layout)(struct coroutine *coroutine, struct machine *initial);
    /// Learns from the code what DWARF left out.
    void (*study_code)(struct coroutine *coroutine);
    uint32_t first_state;
    uint32_t state_step;
    bool stores_final_state; ///< always, and not only where something will read it
    /// By then two awaits may have become one state, or one several, and blocks may have moved.
    bool numbers_after_optimizing;
    /// Sets the kind, if the state is no ordinary await, or says that the frame is destroyed.
    void (*classify)(struct coroutine *coroutine, struct frame_state *state);
    /// Picks, among what the code suggests, the evidence for an await's line. NULL if in doubt.
    const struct clue *(*choose_clue)(struct coroutine *coroutine, struct suspension *suspension);
    /// Adds what the frame's type tells of the awaiter. NULL if it tells nothing.
    void (*find_awaiter)(struct coroutine *coroutine, struct suspension *suspension);
    /// The member of the frame's type that is a variable's home for all its life.
    bool (*find_home)(const struct coroutine *coroutine, const struct variable *variable,
                      struct member *home);
};

extern const struct cpp_compiler gcc_compiler;
extern const struct cpp_compiler clang_compiler;
/// In symbols.c. It ends with a NULL.
extern const struct cpp_compiler *const cpp_compilers[];
extern const struct dialect cpp_dialect;

static inline struct arena *coroutine_arena(const struct coroutine *coroutine)
{
    return &coroutine->type.module->program->arena;
}

/// Whether an offset is in the part of the frame that the body of the coroutine uses. Some of that
/// can lie before an over-aligned promise.
static inline bool coroutine_is_local(const struct coroutine *coroutine, int64_t offset)
{
    return offset >= FRAME_HEADER_SIZE && !range_contains(coroutine->type.promise, offset);
}

static inline struct range coroutine_state_field(const struct coroutine *coroutine)
{
    return (struct range){coroutine->type.state_offset,
                          coroutine->type.state_offset + coroutine->type.state_size};
}

/// Whether a position is that of a statement of the coroutine. Code that belongs to none is put at
/// the function's name or at its closing brace.
bool coroutine_contains(const struct coroutine *coroutine, struct position position);

/// Whether a member function of the promise returns the standard awaiter of this name.
bool coroutine_promise_returns(const struct coroutine *coroutine, const char *method,
                               const char *awaiter);

/// NULL if the code cannot be read.
struct flow *coroutine_destroy_flow(struct coroutine *coroutine);

/// In slots.c: the promise's pointers, and those of one state.
void coroutine_find_upward_slots(struct coroutine *coroutine);
void coroutine_fill_slots(struct coroutine *coroutine, const struct suspension *suspension,
                          struct frame_state *state);

/// In release.c: what becomes of a destroyed frame's memory, and its size where that shows.
void coroutine_find_release(struct coroutine *coroutine);

/// In operands.c: where a running instruction is, if the line table is wrong about that.
struct position coroutine_locate_operand(struct coroutine *coroutine, uint32_t index);

/// In ramp.c: sets `ramp` to the code that creates the frame, if there is such.
void coroutine_find_ramp(struct coroutine *coroutine);

/// In await_kinds.c: names the awaiter of a state whose position is set, and tells a yield from an
/// await. `clue` may be NULL.
void coroutine_identify_await(struct coroutine *coroutine, struct suspension *suspension,
                              const struct clue *clue, struct frame_state *state);

/// Traces all states, once: only together do they show which code they share.
void coroutine_trace_states(struct coroutine *coroutine);

/// The state's suspension, and the clue to its line; either may be NULL.
struct suspension *coroutine_study_state(struct coroutine *coroutine, uint32_t number,
                                         const struct clue **clue);

/// In parameters.c: whether a parameter is sure to keep the value that it was passed.
bool coroutine_keeps_parameter(const struct coroutine *coroutine, const struct variable *parameter,
                               const struct type *type);

/// In locals.c.
void coroutine_list_locals(const struct frame_state *state, frame_locals *locals);

#endif
