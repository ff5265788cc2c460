/// Where a jump through a table leads.
#ifndef ENGINE_CODE_JUMP_TABLES_H
#define ENGINE_CODE_JUMP_TABLES_H

#include "code/flow.h"

/// What has been learnt of a function's tables.
struct jump_tables {
    struct word_map referenced; ///< addresses that the code names: one table ends at the next
    struct word_map ends;       ///< by their starts
};

void jump_tables_deinit(struct jump_tables *tables);

/// Appends the instructions that the jump at the end of a block may go to, if it uses a table.
/// `target` is what the machine made of its operand. False if out of memory.
bool jump_tables_list(struct jump_tables *tables, struct flow *flow, const struct block *block,
                      struct value target, index_list *targets);

#endif
