/// What a machine knows, as a list. That is a fraction of its size, and only shrinks as paths meet.
#ifndef ENGINE_CODE_FACTS_H
#define ENGINE_CODE_FACTS_H

#include "code/machine.h"

/// The registers come first, as cells with no base and their numbers for offsets. The flags are
/// left out.
typedef VECTOR(struct cell) fact_list;

/// A part of a list that is one machine's.
struct facts {
    uint32_t first;
    uint8_t register_count;
    uint8_t cell_count;
};

/// Appends to the list. False if out of memory.
bool facts_keep(fact_list *list, struct facts *facts, const struct machine *machine);

/// Keeps only what a machine agrees with. True if that changed anything.
bool facts_merge(fact_list *list, struct facts *facts, const struct machine *machine);

void facts_restore(const fact_list *list, struct facts facts, struct machine *machine);

#endif
