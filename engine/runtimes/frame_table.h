/// The frames that were found in a target, with the few words of each that linking needs.
#ifndef ENGINE_RUNTIMES_FRAME_TABLE_H
#define ENGINE_RUNTIMES_FRAME_TABLE_H

#include "base/parallel.h"
#include "dialects/catalog.h"
#include "runtimes/allocators/chunk_trail.h"

/// What the allocator says of a frame's address.
enum block_status {
    BLOCK_OUTSIDE, ///< in no heap that we know
    BLOCK_UNKNOWN, ///< in a heap that could not be followed this far
    BLOCK_FREE,
    BLOCK_INSIDE, ///< in a block that is in use, but not the frame's own
    BLOCK_OWN,    ///< at the start of a block that is in use and is of the right size
};

enum link_kind {
    LINK_NONE,
    LINK_LIKELY,  ///< the frame points at its parent, whose await could not be made out
    LINK_COUNTED, ///< through a counter that only the whole group of children can confirm
    LINK_SHARED,  ///< through an object that holds the parent's handle
    LINK_CERTAIN,
    LINK_NATIVE, ///< the parent runs it on a thread's stack
    LINK_OWNED,  ///< the parent holds it, but does not await it
};

struct found_frame {
    uint64_t address;
    struct frame_state *state;
    uint64_t *words; ///< the value of each of the state's slots
    uint32_t parent;
    // One thread writes these while others read the rest, so they have a byte of their own.
    uint8_t link : 3;  ///< an enum link_kind
    uint8_t marks : 4; ///< of enum ascope_mark
    bool has_child : 1;
    uint8_t : 0;
    uint8_t block; ///< an enum block_status
    bool is_elided : 1;
    bool is_gone : 1;     ///< not a live frame after all, or not one that held still
    bool is_doubtful : 1; ///< live only if a frame or a thread around it says so
    bool is_running : 1;
    bool has_moved : 1;   ///< its state changed during the capture
    bool has_changed : 1; ///< its state or a slot did
    bool is_watched : 1;
    bool is_recorded : 1; ///< a runtime has it as a task
    bool is_cached : 1;   ///< its allocator has been seen to keep its block for reuse
    bool is_vouched : 1;  ///< its pool has given its block out, and not had it back
    bool is_suspect : 1;  ///< its block is in use, but perhaps by something that left it as it was
};

/// Turns bytes into frames, for one thread.
struct PER_JOB frame_decoder {
    struct catalog *catalog;
    struct arena words;
    VECTOR(uint8_t) overflow;
};

typedef VECTOR(struct found_frame) frame_list;

/// Memory that a container has taken and not yet written to.
struct spare_storage {
    struct range range;
    uint64_t container;
};

/// What one job of the scan has seen that bears on which blocks are in use.
struct PER_JOB heap_signs {
    VECTOR(uint64_t) caches; ///< addresses in what may be an allocator's caches
    VECTOR(struct spare_storage) spare;
    bool has_failed;
};

struct frame_table {
    struct frame_decoder decoders[MAX_JOBS];
    struct chunk_trail trails[MAX_JOBS]; ///< from the scan, until the heap has been walked
    struct heap_signs signs[MAX_JOBS];
    struct module *heap_module;        ///< whose malloc is in use; NULL if that is not a known one
    const struct allocator *allocator; ///< NULL for glibc's too
    bool has_second_heap; ///< malloc is not that of `heap_module`, which has operator new
    bool seeks_spare_storage;
    struct catalog *catalog;
    frame_list frames;           ///< by address
    VECTOR(uint64_t) milestones; ///< some frames' addresses, to search in a small array first
};

void frame_table_init(struct frame_table *table, struct catalog *catalog);
void frame_table_deinit(struct frame_table *table);

/// Whether the table's work has run out of memory.
bool frame_table_has_failed(const struct frame_table *table);

/// Removes the frames that are gone, and prepares for look-ups. No frame may have a parent yet.
void frame_table_compact(struct frame_table *table);

/// The last frame that starts at or before an address, or NULL. The search starts from `near`.
struct found_frame *frame_table_floor(const struct frame_table *table, uint64_t address,
                                      const struct found_frame *near);

/// The frame, not gone, that an address is the start of or in the promise of; or NULL.
struct found_frame *frame_table_find(const struct frame_table *table, uint64_t address,
                                     const struct found_frame *near);

/// Reads the state of the frame that starts with `bytes`, and its slots into `words`. Reads the
/// target if `size` bytes are too few. NULL if there is no frame, or it is marked as destroyed.
struct frame_state *frame_decode(struct frame_decoder *decoder, const struct signature *signature,
                                 uint64_t address, const uint8_t *bytes, size_t size,
                                 uint64_t words[MAX_SLOTS]);

/// Fills in a frame that is in no table, from its address. Its `words` must have room for
/// MAX_SLOTS. False unless there is one that may await or be awaited.
bool frame_read_anew(struct frame_table *table, struct found_frame *frame);

/// Whether a frame may await or be awaited.
static inline bool frame_is_active(const struct found_frame *frame)
{
    return !frame->is_gone && frame->state->kind != ASCOPE_SITE_DONE;
}

/// Whether a pointer is a handle to the frame, or points into its promise.
static inline bool frame_is_named_by(const struct found_frame *frame, uint64_t pointer)
{
    return pointer == frame->address ||
           range_contains(frame->state->type->promise, pointer - frame->address);
}

/// Whether a slot with any of some roles names another frame.
static inline bool frame_points_at(const struct found_frame *parent, unsigned roles,
                                   const struct found_frame *child)
{
    const struct frame_state *state = parent->state;
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].roles & roles &&
            (frame_is_named_by(child, parent->words[i]) ||
             frame_is_named_by(child, parent->words[i] + state->slots[i].addend)))
            return true;
    return false;
}

#endif
