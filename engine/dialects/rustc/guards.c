#include "dialects/rustc/guards.h"

#include "base/text.h"
#include "debuginfo/rust_entries.h"
#include "dialects/rustc/coroutine.h"

#include <fnmatch.h>

enum { DEEPEST_MEMBER = 12, MOST_GUARDS = 64, MOST_MESSAGES = 1 << 16 };

#define CHANNEL "&inner.semaphore.semaphore|inner.semaphore"

/// Paths are as in known_futures.c, and lead to the same addresses. Of several rows for one type,
/// the first whose path is there counts.
static const struct known_guard {
    const char *pattern;
    const char *resource;
    enum ascope_wait_kind kind;
    enum guard_role role;
    const char *count;
} known[] = {
    {"tokio::sync::mutex::*MutexGuard", "&lock.s", ASCOPE_WAIT_MUTEX},
    {"tokio::sync::mutex::*MutexGuard", "s", ASCOPE_WAIT_MUTEX},
    {"tokio::sync::rwlock::*ReadGuard", "&lock.s", ASCOPE_WAIT_READ_LOCK},
    {"tokio::sync::rwlock::*ReadGuard", "s", ASCOPE_WAIT_READ_LOCK},
    {"tokio::sync::rwlock::*WriteGuard", "&lock.s", ASCOPE_WAIT_WRITE_LOCK},
    {"tokio::sync::rwlock::*WriteGuard", "s", ASCOPE_WAIT_WRITE_LOCK},
    {"tokio::sync::semaphore::*Permit", "&sem.ll_sem", ASCOPE_WAIT_SEMAPHORE},
    {"tokio::sync::batch_semaphore::Acquire", "semaphore", ASCOPE_WAIT_SEMAPHORE, GUARD_GRANTED,
     "node.state"},
    // Its own count of senders leaves out the weak ones, which can send all the same.
    {"tokio::sync::mpsc::chan::Tx", CHANNEL, ASCOPE_WAIT_SEND, GUARD_COUNTED, "inner.strong"},
    {"tokio::sync::mpsc::chan::Rx", CHANNEL, ASCOPE_WAIT_RECEIVE, GUARD_RECEIVER},
    {"tokio::sync::oneshot::Sender", "inner", ASCOPE_WAIT_SEND, GUARD_REPLY},
    {"futures_channel::oneshot::Sender", "inner", ASCOPE_WAIT_SEND, GUARD_REPLY},
    {"std::sync::*::MutexGuard", "&lock.inner.futex", ASCOPE_WAIT_MUTEX},
    {"async_lock::mutex::MutexGuard*", "__0.lock_ops.inner", ASCOPE_WAIT_MUTEX},
    {"async_lock::semaphore::SemaphoreGuard*", "__0.event.inner", ASCOPE_WAIT_SEMAPHORE},
};

/// A channel's messages are numbered from the first that was ever sent.
static bool read_receiver(struct guard *guard)
{
    guard->taken = guard->object;
    guard->is_bounded =
        route_find_number(&guard->count, "inner.semaphore.bound|inner.semaphore.__1");
    return route_find_number(&guard->taken, "inner.rx_fields.index") &&
           route_find_number(&guard->queued, "inner.tx.tail_position");
}

static bool read_guard(const struct known_guard *row, struct guard *guard)
{
    guard->role = row->role;
    guard->kind = row->kind;
    guard->is_address = *row->resource == '&';
    guard->resource = guard->count = guard->queued = guard->object;
    return route_find(&guard->resource, row->resource + guard->is_address) &&
           (guard->is_address || route_find_scalar(&guard->resource)) &&
           (!row->count || route_find_number(&guard->count, row->count)) &&
           (row->role != GUARD_RECEIVER || read_receiver(guard)) &&
           (row->role != GUARD_GRANTED || route_find_number(&guard->queued, "queued"));
}

/// What is behind a pointer may be shared, and what is in a coroutine is that frame's.
static void add_guards(struct guard guard, guard_list *guards, int depth)
{
    const struct type *type = guard.object.type;
    if (type->kind != TYPE_STRUCT || !type->size || rust_type_is_coroutine(type) ||
        depth > DEEPEST_MEMBER || guards->count >= MOST_GUARDS)
        return;
    const char *path = rust_type_path(type);
    for (const struct known_guard *row = known; row < known + COUNT_OF(known); row++) {
        if (!fnmatch(row->pattern, path, 0) && read_guard(row, &guard)) {
            arena_check(&type->module->program->arena, vector_push(guards, guard));
            return;
        }
    }
    struct route whole = guard.object;
    struct member_list members = type_members(type);
    VECTOR_EACH (member, &members) {
        guard.object.type = member->type;
        guard.object.offset = whole.offset + member->offset;
        add_guards(guard, guards, depth + 1);
    }
    VECTOR_EACH (variant, type_variants(type)) {
        guard.object = whole;
        if (route_enter(&guard.object, variant))
            add_guards(guard, guards, depth + 1);
    }
}

/// Of the variables of a name, the last one before the await.
static struct position declaration_of(const struct frame_state *state, const struct member *member)
{
    const struct function *resume = rustc_resume_function((struct rust_type *)state->type);
    struct position found = {0};
    for (size_t i = 0; resume && i < resume->variables.count; i++) {
        const struct variable *variable = &resume->variables.items[i];
        if (text_equals(variable->name, member->name) && variable->declared.line > found.line &&
            variable->declared.line <= state->position.line &&
            text_equals(variable->declared.file, state->position.file) &&
            rust_is_same_type(variable_type(resume, variable), member->type))
            found = variable->declared;
    }
    return found;
}

struct position rustc_keeper_declaration(const struct frame_state *state, uint64_t frame,
                                         uint64_t future)
{
    AUTO_VECTOR saved_values values = {0};
    rustc_list_saved(state, &values);
    struct position found = {0};
    VECTOR_EACH (value, &values) {
        uint64_t start = frame + value->member->offset, size = value->member->type->size,
                 pointer = 0;
        // A reference is no keeper, and a box is a pointer, perhaps with a vtable.
        if (size <= 2UL * WORD_SIZE && text_contains(value->member->type->name, "Box<"))
            program_read(state->type->module->program, start, &pointer, sizeof pointer);
        if (!found.line && (future - start < size || future == pointer))
            found = declaration_of(state, value->member);
    }
    return found;
}

void rustc_list_guards(const struct frame_state *state, guard_list *guards)
{
    const struct type *layout = state->type->layout;
    AUTO_VECTOR saved_values values = {0};
    if (!layout || !layout->is_rust || state->type->is_plain || state->kind == ASCOPE_SITE_DONE)
        return;
    rustc_list_saved(state, &values);
    VECTOR_EACH (value, &values) {
        size_t first = guards->count;
        add_guards((struct guard){.object = {value->member->type, value->member->offset}}, guards,
                   0);
        for (size_t i = first; i < guards->count; i++) {
            guards->items[i].place = rustc_place_of(state, value);
            guards->items[i].declared = declaration_of(state, value->member);
        }
    }
    struct member awaited;
    if (rustc_find_awaited(state->type, state->number, &awaited))
        add_guards((struct guard){.object = {awaited.type, awaited.offset}}, guards, 0);
}

/// Room that no message takes up is reserved, and whoever has that permit can give it back.
static bool is_full(const struct guard *receiver, const struct program *program, uint64_t holder)
{
    return receiver->is_bounded && route_read(&receiver->queued, program, holder) -
                                           route_read(&receiver->taken, program, holder) >=
                                       route_read(&receiver->count, program, holder);
}

uint64_t guard_resource(const struct guard *guard, const struct program *program, uint64_t holder)
{
    if (guard->role == GUARD_GRANTED && (!route_read(&guard->queued, program, holder) ||
                                         route_read(&guard->count, program, holder)))
        return 0;
    if (guard->role == GUARD_RECEIVER && !is_full(guard, program, holder))
        return 0;
    return (guard->is_address ? route_locate : route_read)(&guard->resource, program, holder);
}

/// A channel's messages are in a list of blocks.
void rustc_visit_messages(const struct guard *receiver, uint64_t frame,
                          void (*visit)(void *context, const guard_list *guards, uint64_t message),
                          void *context)
{
    const struct program *program = receiver->object.type->module->program;
    struct route head = receiver->object;
    if (!route_find_number(&head, "inner.rx_fields.head") || head.type->kind != TYPE_POINTER)
        return;
    const struct type *block_type = type_target(head.type);
    const struct type *message = rust_generic_argument(block_type->module, block_type->entry, "T");
    struct route start = {block_type}, next = start, slots = start;
    AUTO_VECTOR guard_list guards = {0};
    if (message && route_find_number(&start, "start_index") && route_find_number(&next, "next") &&
        route_find(&slots, "values"))
        add_guards((struct guard){.object = {message}}, &guards, 0);
    uint64_t block = guards.count ? route_read(&head, program, frame) : 0;
    uint64_t at = route_read(&receiver->taken, program, frame);
    uint64_t last = route_read(&receiver->queued, program, frame);
    for (int steps = 0; block && at < last && steps < MOST_MESSAGES; steps++) {
        uint64_t slot = at - route_read(&start, program, block);
        if (slot < slots.type->size / message->size) {
            visit(context, &guards, block + slots.offset + slot * message->size);
            at++;
        } else {
            block = route_read(&next, program, block);
        }
    }
}
