/// The control flow of a resume function, in any dialect.
#ifndef ENGINE_INSPECTION_RESUME_FLOW_H
#define ENGINE_INSPECTION_RESUME_FLOW_H

#include "code/flow.h"
#include "dialects/frame_type.h"

#define AUTO_FLOW CLEANUP(destroy_flow_pointee)

static inline void destroy_flow_pointee(struct flow **flow)
{
    flow_destroy(*flow);
}

/// NULL where the function is not known.
static inline struct flow *resume_flow(const struct frame_type *type)
{
    struct machine initial;
    machine_init(&initial);
    return type->module && type->resume.end > type->resume.start
               ? flow_create(type->module, &type->resume, 1, &initial, NO_INSTRUCTION)
               : NULL;
}

#endif
