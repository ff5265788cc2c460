/// Locks, semaphores and gates in C++, by what they do. A lock is what a guard's destructor wakes a
/// waiter of; its queue is whoever is woken when that destructor is run again and again.
#include "base/text.h"
#include "debuginfo/names.h"
#include "debuginfo/symbols.h"
#include "profiles/profiles.h"
#include "snapshot/causes.h"
#include "snapshot/cpp/holders.h"

enum {
    /// Instructions for going through queues. Waiters beyond them are found by their pointers.
    MOST_STEPS = 4 << 20,
    MOST_COMPARED = 64,
    LARGE_PROGRAM = 200000,
    STEPS_IN_LARGE_PROGRAM = 1 << 16,
};

enum lock_style { STYLE_MUTEX, STYLE_SHARED, STYLE_SEMAPHORE, STYLE_GATE };

struct lock {
    struct range range;
    enum lock_style style;
    const struct holder *holders;
    size_t holder_count;
    const struct await_shape *first_await; ///< of the waiter that would be woken first
    const struct frame_state *first_state;
    const struct guard_class *first_grant;
    uint64_t size;      ///< of its type, of which `range` may be only a part
    bool wakes_several; ///< at once, of which only the first is noted
    bool has_all_holders;
    bool is_granted;     ///< its await returns the guard, which is not just declared nearby
    bool is_marked_free; ///< by a release that finds no waiter
    bool is_drained;     ///< all waiters that await as the first does are known
};

struct lock_search {
    struct rehearsal rehearsal;
    struct builder *builder;
    holder_list holders;
    VECTOR(struct lock) locks;
    VECTOR(struct queued {
        const struct found_frame *frame;
        size_t lock;
    })
    queued;
    struct word_map is_queued; ///< by a frame's address
    uint64_t last_step;
};

/// Where a waiter will get its guard. If locking is itself a coroutine, its caller gets it.
static const struct await_shape *granting_await(struct lock_search *search,
                                                const struct found_frame *frame,
                                                const struct guard_class *like)
{
    for (int depth = 0; frame && frame_type_is_cpp(frame->state->type) && depth < 2; depth++) {
        const struct await_shape *await = await_shape_of(&search->rehearsal.guards, frame->state);
        if (await && guard_common_pointee(like, await->grant))
            return await;
        frame = walker_parent(search->builder->walker, frame);
    }
    return NULL;
}

static bool enqueue(struct lock_search *search, const struct found_frame *frame)
{
    return frame && !word_map_get(&search->is_queued, frame->address) &&
           arena_check(search->builder->arena,
                       word_map_set(&search->is_queued, frame->address, true) &&
                           vector_push(&search->queued, {frame, search->locks.count}));
}

static bool touches(const struct accesses *accesses, struct range range)
{
    VECTOR_EACH (address, accesses)
        if (range_contains(range, *address))
            return true;
    return false;
}

/// The object that a release has just worked on. It reads that before it turns to a scheduler.
static struct range locate(const struct rehearsal *rehearsal, const struct release *release,
                           const struct type *type)
{
    uint64_t size = MAX(type->size, WORD_SIZE);
    VECTOR_EACH (read, &release->reads) {
        struct module *module = program_module_at(rehearsal->guards.program, *read);
        const struct symbol *global = module ? module_variable_at(module, *read) : NULL;
        uint64_t start = global && *read - global->range.start < size &&
                                 global->range.end - global->range.start >= size
                             ? global->range.start
                             : 0;
        for (size_t i = 0; i < rehearsal->pointer_count; i++)
            if (*read - rehearsal->pointers[i] < size)
                start = MAX(start, rehearsal->pointers[i]);
        if (start)
            return (struct range){start, start + size};
        if (!touches(&release->writes, (struct range){*read - size + 1, *read + size}))
            continue;
        // The optimizer has folded its offset in a larger object into the code.
        struct range range = {*read, *read + 1};
        VECTOR_EACH (other, &release->reads)
            if (MAX(range.end, *other + 1) - MIN(range.start, *other) <= size)
                range = (struct range){MIN(range.start, *other), MAX(range.end, *other + 1)};
        return range;
    }
    // One that lies in its holder's own frame has only to be told from others.
    return (struct range){rehearsal->frame->address + 1 + (release - rehearsal->releases)};
}

/// What one more release counts in the lock, or NULL.
static const struct counter *count_again(struct lock_search *search, const struct lock *lock)
{
    const struct release *release =
        rehearsal_run(&search->rehearsal, lock->holders->frame, lock->holders->key);
    const struct counter *counter = release ? release_counter(release) : NULL;
    // A count of references lies just before what it counts.
    return counter && counter->address - lock->range.start < lock->size ? counter : NULL;
}

/// Goes on releasing until no one is woken.
static void drain(struct lock_search *search, struct lock *lock)
{
    const struct holder *holder = lock->holders;
    const struct release *release;
    do {
        release = rehearsal_run(&search->rehearsal, holder->frame, holder->key);
        lock->wakes_several |= release && release->wakes_several;
    } while (release && enqueue(search, release->woken) &&
             search->rehearsal.steps < search->last_step);
    lock->is_drained = release && !release->woken && search->rehearsal.is_complete;
    lock->is_marked_free = lock->is_drained && release->changes_state;
}

/// Releases a group's guards one after another. Returns the release that wakes someone, or NULL.
static const struct release *release_in_turn(struct lock_search *search, const struct lock *lock,
                                             size_t *needed)
{
    for (*needed = 1; *needed <= lock->holder_count; ++*needed) {
        const struct holder *holder = &lock->holders[*needed - 1];
        const struct release *release =
            rehearsal_run(&search->rehearsal, holder->frame, holder->key);
        if (release && release->woken)
            return release;
    }
    return NULL;
}

static enum lock_style classify(struct lock_search *search, struct lock *lock,
                                const struct type *type, size_t needed)
{
    const struct holder *holder = lock->holders;
    bool counts_down = holder->counter.change < 0;
    if (needed > 1)
        return needed == lock->holder_count && counts_down ? STYLE_SHARED : STYLE_SEMAPHORE;
    if (counts_down && lock->first_grant && !guard_is_same(holder->guard, lock->first_grant))
        return STYLE_SHARED;
    drain(search, lock);
    if (!lock->is_drained)
        return lock->holder_count > 1 || strcasestr(type->name, "sem") ? STYLE_SEMAPHORE
                                                                       : STYLE_MUTEX;
    // Releasing a free mutex changes nothing, but readers and permits go on being counted.
    const struct counter *counter = count_again(search, lock);
    if (!counter)
        return STYLE_MUTEX;
    lock->is_drained = !counts_down || lock->holder_count > 1 || counter->change > 0 ||
                       counter->address != holder->counter.address;
    return lock->is_drained ? STYLE_SEMAPHORE : STYLE_SHARED;
}

/// A profile's rule that names a guard, or else a lock that it points at and names no guards.
/// `type` receives that lock's.
static const struct lock_rule *find_rule(const struct lock_search *search,
                                         const struct guard_class *guard, const struct type **type)
{
    const struct ascope_profiles *profiles = search->builder->walker->options->profiles;
    const struct lock_rule *named = profiles_find_guard(profiles, type_qualified_name(guard->type));
    for (size_t i = 0; i < guard->pointee_count; i++) {
        const struct lock_rule *rule =
            profiles_find_lock(profiles, type_qualified_name(guard->pointees[i]));
        if (rule && (rule == named || !rule->guards_count)) {
            *type = guard->pointees[i];
            return rule;
        }
    }
    return NULL;
}

/// A guard that is declared after an await may only signal an event when its scope ends, as anyone
/// else could. A mutex notes that it is free once its queue is empty, and an event has no more to
/// do.
static bool may_be_a_signal(const struct lock *lock, const struct type *type)
{
    return lock->style == STYLE_MUTEX && lock->is_drained && !lock->is_granted &&
           !lock->is_marked_free && !strcasestr(type->name, "mutex") &&
           !name_is_within(type_qualified_name(lock->holders->guard->type), "std");
}

/// Takes back the waiters of the lock that is being examined.
static void forget_queue(struct lock_search *search)
{
    while (search->queued.count && vector_last(&search->queued)->lock == search->locks.count)
        arena_check(search->builder->arena,
                    word_map_set(&search->is_queued,
                                 search->queued.items[--search->queued.count].frame->address,
                                 false));
}

static void examine_group(struct lock_search *search, struct lock lock)
{
    struct guard_catalog *guards = &search->rehearsal.guards;
    const struct holder *holder = lock.holders;
    size_t needed;
    const struct release *release =
        holder->woken || lock.holder_count > 1 ? release_in_turn(search, &lock, &needed) : NULL;
    if (!release || !(lock.first_await = await_shape_of(guards, release->woken->state)))
        return;
    const struct guard_class *guard = release->guard;
    const struct counter *counter = release_counter(release);
    lock.first_state = release->woken->state;
    const struct await_shape *granting = granting_await(search, release->woken, guard);
    lock.first_grant = granting ? granting->grant : NULL;
    lock.is_granted = granting && !granting->is_adopted;
    const struct type *type = guard_common_pointee(guard, lock.first_grant);
    bool is_lock = type || coroutine_acquires(guards, holder->frame->state->type, guard,
                                              lock.first_await->name);
    const struct lock_rule *rule = find_rule(search, guard, &type);
    if (!type && !(type = guard_awaited_pointee(guard, lock.first_await)))
        type = guard->pointees[0];
    is_lock = rule ? rule->kind != LOCK_GATE : is_lock;
    lock.wakes_several = release->wakes_several;
    lock.size = type->size;
    lock.range = locate(&search->rehearsal, release, type);
    const struct found_frame *woken = release->woken;
    uint64_t counted =
        counter && counter->change < 0 && needed == lock.holder_count ? counter->address : 0;
    // A gate counts all who are inside, down to the last. Any other destructor that wakes someone,
    // as by closing a channel, is not their only hope, and what it counts is their queue.
    if ((!is_lock && !rule &&
         (!counted || !(counter = count_again(search, &lock)) || counter->address != counted)) ||
        !enqueue(search, woken))
        return;
    lock.style = is_lock ? classify(search, &lock, type, needed) : STYLE_GATE;
    if (!rule && may_be_a_signal(&lock, type)) {
        forget_queue(search);
        return;
    }
    // With a profile's word that only guards give permits back, they are all the holders.
    lock.style = rule && rule->kind == LOCK_SEMAPHORE ? STYLE_SEMAPHORE : lock.style;
    lock.has_all_holders = rule || lock.style == STYLE_GATE;
    arena_check(search->builder->arena, vector_push(&search->locks, lock));
}

static void examine_groups(struct lock_search *search)
{
    const struct holder *holders = search->holders.items;
    for (size_t first = 0, end = 0; first < search->holders.count; first = end) {
        while (end < search->holders.count && holders[end].group == holders[first].group)
            end++;
        examine_group(search,
                      (struct lock){.holders = holders + first, .holder_count = end - first});
        sandbox_reset(&search->rehearsal.emulator.memory);
    }
}

/// Whether the await was seen to use a slot's word with something added, and so not as it is.
static bool is_only_a_base(const struct frame_state *state, uint32_t slot)
{
    for (uint32_t i = 0; i < state->slot_count && !state->slots[slot].addend; i++)
        if (state->slots[i].offset == state->slots[slot].offset && state->slots[i].addend)
            return true;
    return false;
}

struct place {
    struct range range;
    size_t lock;
};

typedef VECTOR(struct place) place_list;

static const struct place *place_at(const place_list *places, uint64_t address)
{
    const struct place *place = vector_floor(places, address);
    return place && address < place->range.end ? place : NULL;
}

static const struct place *awaited_place(const place_list *places, const struct found_frame *frame,
                                         const struct await_shape *await)
{
    const struct frame_state *state = frame->state;
    const struct place *place = NULL;
    for (uint32_t i = 0; !place && i < state->slot_count; i++)
        if (state->slots[i].roles & SLOT_AWAITED && !is_only_a_base(state, i))
            place = place_at(places, frame->words[i] + state->slots[i].addend);
    for (size_t i = 0; !place && i < await->global_count; i++)
        place = place_at(places, await->globals[i]);
    return place;
}

/// Behind readers, a writer is first in the queue. Where types do not tell the others apart, a task
/// that is reading is taken to ask for the same again.
static bool wants_to_read(const struct lock_search *search, const struct lock *lock,
                          const struct found_frame *frame, const struct await_shape *await)
{
    if (frame->state == lock->first_state)
        return false;
    if (!text_equals(await->name, lock->first_await->name))
        return true;
    if (!guard_is_same(lock->holders->guard, lock->first_grant))
        return guard_is_same(lock->holders->guard, await->grant);
    for (size_t i = 0; i < MIN(lock->holder_count, MOST_COMPARED); i++)
        if (walker_descends_from(search->builder->walker, frame, lock->holders[i].frame))
            return true;
    return false;
}

static void add_wait(struct lock_search *search, struct lock *lock, const struct found_frame *frame,
                     const struct await_shape *await)
{
    static const enum ascope_wait_kind kinds[] = {
        [STYLE_MUTEX] = ASCOPE_WAIT_MUTEX,
        [STYLE_SHARED] = ASCOPE_WAIT_WRITE_LOCK,
        [STYLE_SEMAPHORE] = ASCOPE_WAIT_SEMAPHORE,
        [STYLE_GATE] = ASCOPE_WAIT_EVENT,
    };
    if (!await || await->may_give_up ||
        frame_has_timeout_above(search->builder, &search->rehearsal.guards, frame))
        return;
    struct ascope_wait wait = {kinds[lock->style],
                               .frame = builder_frame_of(search->builder, frame)};
    if (lock->style == STYLE_SHARED && wants_to_read(search, lock, frame, await))
        wait.kind = ASCOPE_WAIT_READ_LOCK;
    builder_add_wait(search->builder, wait, lock->range.start);
}

static bool waits_by_pointer(struct lock_search *search, const struct lock *lock,
                             const struct found_frame *frame, const struct await_shape *await)
{
    if (frame->state == lock->first_state || text_equals(await->name, lock->first_await->name))
        return (!lock->is_drained || lock->wakes_several) &&
               (lock->style != STYLE_GATE || frame->state == lock->first_state);
    return lock->style <= STYLE_SHARED && granting_await(search, frame, lock->holders->guard) &&
           (!await->name || guard_awaited_pointee(lock->holders->guard, await));
}

/// The waiters that no release reached: those far back, and those that want the lock's other mode.
static void add_pointing_waits(struct lock_search *search)
{
    struct builder *builder = search->builder;
    AUTO_VECTOR place_list places = {0};
    VECTOR_EACH (lock, &search->locks)
        arena_check(builder->arena,
                    vector_push(&places, {lock->range, lock - search->locks.items}));
    vector_sort(&places, keyed_compare);
    const struct frame_state *state = NULL;
    const struct await_shape *await = NULL;
    const struct place *last_place = NULL;
    bool waits = false;
    VECTOR_EACH (frame, &builder->walker->table.frames) {
        if (!frame_is_waiting_leaf(builder, frame))
            continue;
        if (frame->state != state) {
            await = await_shape_of(&search->rehearsal.guards, state = frame->state);
            last_place = NULL;
        }
        const struct place *place = await ? awaited_place(&places, frame, await) : NULL;
        if (!place || word_map_get(&search->is_queued, frame->address))
            continue;
        struct lock *lock = &search->locks.items[place->lock];
        if (last_place != place)
            waits = waits_by_pointer(search, lock, frame, await);
        last_place = place;
        if (waits)
            add_wait(search, lock, frame, await);
    }
}

static void add_holds(struct lock_search *search, const struct lock *lock, bool has_seen_all)
{
    static const enum ascope_wait_kind kinds[] = {
        [STYLE_MUTEX] = ASCOPE_WAIT_MUTEX,
        [STYLE_SHARED] = ASCOPE_WAIT_READ_LOCK,
        [STYLE_SEMAPHORE] = ASCOPE_WAIT_SEMAPHORE,
        [STYLE_GATE] = ASCOPE_WAIT_EVENT,
    };
    struct builder *builder = search->builder;
    uint64_t known = word_map_get(&builder->resource_at, lock->range.start);
    // Any one holder frees a semaphore's waiter, so one that was missed would make a false alarm.
    if (!known || (lock->style == STYLE_SEMAPHORE && !has_seen_all))
        return;
    builder->resources.items[known - 1].has_all_holders = lock->has_all_holders;
    struct ascope_hold hold = {.kind = kinds[lock->style],
                               .is_doubtful = lock->style == STYLE_MUTEX && lock->holder_count > 1};
    for (size_t i = 0; i < lock->holder_count; i++)
        holder_add_hold(&search->rehearsal, &lock->holders[i], hold, lock->range.start);
}

void causes_of_cpp_locks(struct builder *builder)
{
    struct lock_search search = {.builder = builder};
    rehearsal_init(&search.rehearsal, builder);
    bool has_seen_all = holders_find(&search.rehearsal, &search.holders);
    VECTOR_EACH (thread, &builder->threads)
        has_seen_all &= thread->task == ASCOPE_NONE;
    bool is_large = builder->walker->table.frames.count > LARGE_PROGRAM;
    search.last_step = search.rehearsal.steps + (is_large ? STEPS_IN_LARGE_PROGRAM : MOST_STEPS);
    examine_groups(&search);
    if (!builder->arena->failed && search.locks.count) {
        VECTOR_EACH (queued, &search.queued)
            add_wait(&search, &search.locks.items[queued->lock], queued->frame,
                     await_shape_of(&search.rehearsal.guards, queued->frame->state));
        add_pointing_waits(&search);
        VECTOR_EACH (lock, &search.locks)
            add_holds(&search, lock, has_seen_all);
    }
    rehearsal_deinit(&search.rehearsal);
    word_map_deinit(&search.is_queued);
    free(search.holders.items);
    free(search.locks.items);
    free(search.queued.items);
}
