/// Checking the lines that the code gives against the source file, where that is at hand.
#ifndef ENGINE_DIALECTS_CPP_SOURCE_LINES_H
#define ENGINE_DIALECTS_CPP_SOURCE_LINES_H

#include "dialects/cpp/coroutine.h"
#include "dialects/cpp/source_awaits.h"

/// The states that are awaits, in order. Where the last is not seen to be final, it counts.
bool coroutine_list_awaits(struct coroutine *coroutine, suspension_list *awaits);

size_t count_awaits_on(const await_list *lines, uint32_t line);
size_t count_claims(const suspension_list *awaits, uint32_t line);

/// In source_order.c: gives lines to the states that have none, once all have chosen their clues.
void coroutine_order_by_source(struct coroutine *coroutine);

/// NULL if the source is not at hand.
const await_list *coroutine_source_awaits(struct coroutine *coroutine);

/// Takes a line from all the states that claim it, if the source has fewer awaits there: merged
/// code has kept the line of just one of them.
void coroutine_doubt_shared_lines(struct coroutine *coroutine);

/// Whether the source is at hand, has an await for each state, and has none on this line.
bool coroutine_source_denies(struct coroutine *coroutine, uint32_t line);

/// The line after the last semicolon before an await, or 0 if the source does not say.
uint32_t coroutine_statement_start(struct coroutine *coroutine, uint32_t line);

/// Moves a line that is further down in an await's operand up to the keyword.
void coroutine_snap_to_source(struct coroutine *coroutine, struct suspension *suspension);

#endif
