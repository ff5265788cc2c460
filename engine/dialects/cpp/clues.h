/// What an instruction of a coroutine says of the source, and which of that to believe.
#ifndef ENGINE_DIALECTS_CPP_CLUES_H
#define ENGINE_DIALECTS_CPP_CLUES_H

#include "debuginfo/function.h"

struct body;
struct coroutine;
struct suspension;

enum clue_kind {
    CLUE_STORE,    ///< the instruction that stores the state
    CLUE_CONSTANT, ///< the one that spells out its number
    CLUE_SUSPEND,  ///< a call of await_suspend(), inlined or not
    CLUE_RESUME,   ///< a call of await_resume()
    // Those that follow are of one state by the way in which they are found.
    CLUE_LABEL,     ///< the compiler's own label for the state
    CLUE_READY,     ///< a call of await_ready()
    CLUE_STATEMENT, ///< the line table's mark for the start of the statement
    CLUE_BLOCK,     ///< a call of the awaiter in the block that DWARF puts the awaiter in
    CLUE_SOURCE,    ///< its place among the awaits in the source file
    CLUE_NEIGHBOUR, ///< code next to the await's own
    CLUE_JOIN,      ///< the last of the await's own code, where the rest is shared
};

/// A hint at where the await stands in the source.
struct clue {
    enum clue_kind kind;
    const struct body *body;
    uint32_t instruction;
    uint32_t call; ///< the inlined scope that the instruction is in, or ASCOPE_NONE
    struct position position;
};

/// Whether no other state's code runs through the clue's instruction. Where the compiler has
/// merged code, the position is that of any one of the awaits.
bool clue_is_exclusive(const struct clue *clue, const struct suspension *suspension);

/// Where in the coroutine's source an instruction is.
struct clue body_locate(const struct body *body, enum clue_kind kind, uint32_t index);

void suspension_add_clue(struct coroutine *coroutine, struct suspension *suspension,
                         struct clue clue);

/// Whether the clue's instruction calls, or is inlined from, a function of this name.
bool clue_calls(const struct clue *clue, const char *name);

/// The block of the coroutine's source that a clue lies in.
uint32_t clue_scope(const struct clue *clue);

/// Tries sets of kinds, a bit for each, until one has exclusive clues that lie inside the
/// coroutine. Returns one of those if they agree on the line, and otherwise NULL. The list ends
/// with 0.
const struct clue *suspension_best_clue(const struct coroutine *coroutine,
                                        const struct suspension *suspension, const unsigned *ranks);

/// Whether the coroutine calls a function of this name from a line, inlined or not.
bool body_calls_at(const struct body *body, const char *name, uint32_t line);

/// Whether a mangled name is of a function called `method`, rather than one that mentions it.
bool body_symbol_is_of(const struct body *body, const char *symbol, const char *method);

/// The same for an inlined scope, which may be ASCOPE_NONE.
bool body_scope_is_of(const struct body *body, uint32_t scope, const char *method);

/// As flow_callee(), but for any instruction, and also for Clang's wrappers, which have DWARF but
/// no symbol.
const char *body_callee(const struct body *body, uint32_t index, uint64_t *address);

#endif
