/// The rules that a profile computes. They read the target themselves, and the descent links,
/// bounds and checks what they find as it does all else.
#include "dialects/profiled/link_reader.h"
#include "snapshot/descent_steps.h"

struct computed_visit {
    struct link_follower follower;
    struct descent *descent;
    struct path path;
};

static void mark_frame(struct link_follower *follower, uint8_t marks)
{
    const struct computed_visit *visit = (struct computed_visit *)follower;
    mark(visit->descent, visit->path, marks);
}

static void enter(struct link_follower *follower, struct frame_state *state, uint64_t address,
                  bool is_caller)
{
    struct computed_visit *visit = (struct computed_visit *)follower;
    struct descent *descent = visit->descent;
    if (!descent->steps_left) {
        mark_frame(follower, ASCOPE_MARK_INCOMPLETE);
        return;
    }
    descent->steps_left--;
    // A stack has been read to its end already, and so has no cycle.
    descent->walks[visit->path.walk].hops += !is_caller;
    struct path below = descent_enter(descent, state, address, visit->path);
    if (is_caller)
        visit->path = below;
}

static void add_wait(struct link_follower *follower, uint8_t kind, uint64_t value, bool needs_all)
{
    const struct computed_visit *visit = (struct computed_visit *)follower;
    struct path path = visit->path;
    path.wait = kind;
    path.needs_all |= needs_all;
    descent_add_wait(visit->descent, path, value);
}

void descent_follow(struct descent *descent, const struct link_rule *rule, uint64_t address,
                    struct path path)
{
    if (!descent->reader &&
        !(descent->reader = link_reader_create(descent->walker->catalog.profiled)))
        return;
    const struct task_walk *walk = &descent->walks[path.walk];
    struct computed_visit visit = {
        {enter, add_wait, mark_frame, descent->reader, walk->address, walk->thread}, descent, path};
    rule->follow(rule->link, address, &visit.follower);
}
