/// Where DWARF says that a variable is.
#ifndef ENGINE_DEBUGINFO_LOCATIONS_H
#define ENGINE_DEBUGINFO_LOCATIONS_H

#include "debuginfo/function.h"

enum { BASE_CONSTANT = REGISTER_COUNT, BASE_CALL_FRAME };

/// A part of a variable, of the form `base + offset` or `*(base + offset) + further`.
struct location_piece {
    uint32_t start; ///< in the variable
    uint32_t size;
    unsigned base; ///< a register, BASE_CONSTANT for 0, or BASE_CALL_FRAME
    int64_t offset;
    bool is_indirect;
    int64_t further;
    bool is_value; ///< the result is the piece itself, not its address
};

enum { MAX_LOCATION_PIECES = 8 };

/// The parts that are gone, or that take more computing, are left out.
struct location {
    struct range code; ///< where it holds
    bool is_permanent; ///< it is the variable's only location, not one from a list
    size_t count;
    struct location_piece pieces[MAX_LOCATION_PIECES];
};

struct location_cursor {
    ptrdiff_t offset;
    uint64_t base;
};

/// Goes through a variable's locations. Start with a zeroed cursor; false after the last.
bool variable_next_location(const struct function *function, const struct variable *variable,
                            struct location_cursor *cursor, struct location *location);

#endif
