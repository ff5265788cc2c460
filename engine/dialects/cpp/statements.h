/// Finding an await's line from the code around it, where its own instructions have none.
#ifndef ENGINE_DIALECTS_CPP_STATEMENTS_H
#define ENGINE_DIALECTS_CPP_STATEMENTS_H

#include "dialects/cpp/coroutine.h"

/// For GCC, which marks the start of each statement in the line table even if it leaves no code.
/// Adds the CLUE_READY and CLUE_STATEMENT that lead up to each store of the state.
void suspension_add_statement_clues(struct coroutine *coroutine, struct suspension *suspension);

/// For Clang, which gives code that it has merged no line. Adds a CLUE_NEIGHBOUR where the last
/// code before that must be of the await's line: it makes the awaiter, or the resumption starts
/// there too.
void suspension_add_neighbour_clues(struct coroutine *coroutine, struct suspension *suspension);

/// Whether the line has a branch of its own, as the head of a loop or a `switch` does.
bool body_branches_at(const struct body *body, uint32_t line);

/// In joins.c. For Clang, where a state's own way joins others' before their one store.
/// Adds a CLUE_JOIN if the last own instructions must be the await's.
void suspension_add_join_clue(struct coroutine *coroutine, struct suspension *suspension);

/// Whether the state is stored straight after a call of yield_value() that has no line, because it
/// serves several yields.
bool suspension_is_merged_yield(const struct coroutine *coroutine,
                                const struct suspension *suspension);

/// Adds the call of await_ready() whose result decides whether this state, and no other, is stored.
void suspension_add_ready_clues(struct coroutine *coroutine, struct suspension *suspension);

#endif
