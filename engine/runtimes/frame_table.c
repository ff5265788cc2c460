#include "runtimes/frame_table.h"

enum { MILESTONE_STEP = 32, NEIGHBOURHOOD = 4 };

void frame_table_init(struct frame_table *table, struct catalog *catalog)
{
    *table = (struct frame_table){.catalog = catalog};
    for (size_t i = 0; i < MAX_JOBS; i++)
        table->decoders[i].catalog = catalog;
}

void frame_table_deinit(struct frame_table *table)
{
    for (size_t i = 0; i < MAX_JOBS; i++) {
        arena_deinit(&table->decoders[i].words);
        chunk_trail_deinit(&table->trails[i]);
        free(table->decoders[i].overflow.items);
        free(table->signs[i].caches.items);
        free(table->signs[i].spare.items);
    }
    free(table->frames.items);
    free(table->milestones.items);
}

bool frame_table_has_failed(const struct frame_table *table)
{
    bool failed = table->catalog->program->arena.failed;
    for (size_t i = 0; i < MAX_JOBS; i++)
        failed |= table->decoders[i].words.failed || table->signs[i].has_failed;
    return failed;
}

void frame_table_compact(struct frame_table *table)
{
    size_t kept = 0;
    table->milestones.count = 0;
    VECTOR_EACH (frame, &table->frames) {
        if (frame->is_gone)
            continue;
        if (kept % MILESTONE_STEP == 0 &&
            !arena_check(&table->catalog->program->arena,
                         vector_push(&table->milestones, frame->address)))
            break;
        if (frame != &table->frames.items[kept])
            table->frames.items[kept] = *frame;
        kept++;
    }
    table->frames.count = kept;
}

struct found_frame *frame_table_floor(const struct frame_table *table, uint64_t address,
                                      const struct found_frame *near)
{
    // Frames that were created one after another usually lie side by side.
    struct found_frame *frames = table->frames.items;
    size_t count = table->frames.count;
    size_t index = near ? (size_t)(near - frames) : 0;
    size_t first = index - MIN(index, NEIGHBOURHOOD);
    size_t end = index + NEIGHBOURHOOD;
    if (end >= count || address < frames[first].address || address >= frames[end].address) {
        const uint64_t *milestone = vector_floor(&table->milestones, address);
        if (!milestone)
            return table->milestones.count ? NULL : vector_floor(&table->frames, address);
        first = (milestone - table->milestones.items) * MILESTONE_STEP;
        end = MIN(first + MILESTONE_STEP, count);
    }
    return keyed_floor(frames + first, end - first, sizeof *frames, address);
}

struct found_frame *frame_table_find(const struct frame_table *table, uint64_t address,
                                     const struct found_frame *near)
{
    struct found_frame *frame = address ? frame_table_floor(table, address, near) : NULL;
    return frame && !frame->is_gone && frame_is_named_by(frame, address) ? frame : NULL;
}

/// The start of a frame that reaches past the bytes at hand.
static const uint8_t *read_more(struct frame_decoder *decoder, uint64_t address, size_t size)
{
    return arena_check(&decoder->words, vector_reserve(&decoder->overflow, size)) &&
                   target_read(decoder->catalog->program->target, address, decoder->overflow.items,
                               size)
               ? decoder->overflow.items
               : NULL;
}

struct frame_state *frame_decode(struct frame_decoder *decoder, const struct signature *signature,
                                 uint64_t address, const uint8_t *bytes, size_t size,
                                 uint64_t words[MAX_SLOTS])
{
    struct frame_type *type = signature->type;
    catalog_describe(decoder->catalog, type);
    bool is_finished = !load_word(bytes);
    size_t needed = type->state_offset + type->state_size;
    if (needed > size && !(bytes = read_more(decoder, address, size = needed)))
        return NULL;
    struct frame_state *state =
        catalog_state(decoder->catalog, type,
                      load_unsigned(bytes + type->state_offset, type->state_size), is_finished);
    if (!state || state->is_destroyed ||
        (state->span > size && !(bytes = read_more(decoder, address, state->span))))
        return NULL;
    for (uint32_t i = 0; i < state->slot_count; i++)
        // An atomic word often keeps flags beside a handle.
        words[i] = load_word(bytes + state->slots[i].offset) &
                   ((state->slots[i].roles & (SLOT_UPWARD | SLOT_HANDLE)) == SLOT_UPWARD
                        ? -(uint64_t)WORD_SIZE
                        : UINT64_MAX);
    return state;
}

bool frame_read_anew(struct frame_table *table, struct found_frame *frame)
{
    uint8_t header[2 * WORD_SIZE];
    const struct signature *signature =
        target_read(table->catalog->program->target, frame->address, header, sizeof header)
            ? catalog_match(table->catalog, load_word(header), load_word(header + WORD_SIZE))
            : NULL;
    frame->state = signature ? frame_decode(&table->decoders[0], signature, frame->address, header,
                                            sizeof header, frame->words)
                             : NULL;
    return frame->state && frame_is_active(frame);
}
