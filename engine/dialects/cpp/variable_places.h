/// Where in the frame a variable is, from DWARF's locations and the code around a suspension.
#ifndef ENGINE_DIALECTS_CPP_VARIABLE_PLACES_H
#define ENGINE_DIALECTS_CPP_VARIABLE_PLACES_H

#include "dialects/cpp/coroutine.h"

/// The offset at which all of a variable's locations put it, or -1.
int64_t body_frame_offset(const struct body *body, const struct variable *variable);

/// The offset that a variable has for all its life, or -1.
int64_t coroutine_find_home(const struct coroutine *coroutine, const struct variable *variable,
                            const struct type *type);

/// Where it is in one state, given that. It has no pieces where that is unknown.
struct value_place coroutine_locate_variable(const struct coroutine *coroutine,
                                             const struct suspension *suspension,
                                             const struct variable *variable, int64_t home);

/// The ramp's copy of a parameter, if that is sure to hold still.
struct value_place coroutine_locate_parameter(const struct coroutine *coroutine,
                                              const struct variable *parameter,
                                              const struct type *type);

#endif
