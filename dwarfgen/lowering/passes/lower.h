/// Turns a function's tree into a plan. Suspensions are lifted out of expressions, since no goto
/// may enter one; what is left of an expression is its *residue*.
#ifndef LOWERING_PASSES_LOWER_H
#define LOWERING_PASSES_LOWER_H

#include "passes/plan.h"

// functions.c

/// Plans and lays out a defined function, and first those that it embeds.
void plan_function(struct unit *unit, struct function *function, unsigned embedding_depth);

/// Plans the callee if its frame can lie in the caller's, and says whether it can.
bool try_to_embed(const struct builder *builder, struct function *callee);

/// `value` may be NULL.
void lower_return(struct builder *builder, struct node *value);

// statements.c

void lower_statement(struct builder *builder, struct node *statement);

/// The contents of a compound statement, without its braces.
void lower_block_items(struct builder *builder, struct node *block);

// loops.c

void lower_loop(struct builder *builder, struct node *loop);

/// As a block, unless it is one.
void lower_body(struct builder *builder, struct node *statement);

// declarations.c

void lower_declaration(struct builder *builder, struct node *statement);
void lower_parameters(struct builder *builder);

// expressions.c

/// Adds the steps that must come first, and gives the residue.
text lower_expression(struct builder *builder, struct node *expression);

/// The same for some of a node's tokens, and the children among them.
text lower_span(struct builder *builder, struct node *node, struct span span);

/// Whether a suspension cannot change its value, and evaluating it changes nothing.
bool is_stable(struct node *node);

/// For an expression whose value is not used.
void lower_effects(struct builder *builder, struct node *expression);

// awaits.c

text lower_await(struct builder *builder, struct node *await);
text lower_yield(struct builder *builder, struct node *yield);

/// The two clauses of for_each_yield(). The second goes to `end` when there are no more values.
struct variable *lower_generator_start(struct builder *builder, struct node *start);
void lower_generator_next(struct builder *builder, struct variable *source, struct node *next,
                          struct label *end);

/// Stores what the function returns or yields.
void add_result(struct builder *builder, text value);

#endif
