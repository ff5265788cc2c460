#include "runtimes/allocators/chunk_trail.h"

#include "runtimes/frame_table.h"

enum {
    LARGEST_NOTED = 64 << 20, // a wrong guess that leads further would pass over too much
    LARGEST_STRETCH = 1 << 30,
    SEARCHED_BYTES = 8 << 10,
    PLAUSIBLE_CHUNKS = 4,
};

void chunk_trail_deinit(struct chunk_trail *trail)
{
    free(trail->runs.items);
    free(trail->heads.items);
    *trail = (struct chunk_trail){0};
}

static inline bool is_sound(const uint8_t *header, uint64_t previous_size)
{
    uint64_t head = load_word(header + WORD_SIZE);
    return head - SMALLEST_CHUNK < LARGEST_NOTED &&
           !(head & CHUNK_FLAGS & ~(PREVIOUS_IN_USE | IN_OTHER_ARENA)) &&
           (head & PREVIOUS_IN_USE || !previous_size || load_word(header) == previous_size);
}

/// Where a few chunks seem to follow one another, or 0.
static uint64_t guess_chunk(const struct read_request *read, size_t own)
{
    const uint8_t *bytes = read->buffer;
    for (size_t first = -read->address % CHUNK_HEADER_SIZE; first < MIN(own, SEARCHED_BYTES);
         first += CHUNK_HEADER_SIZE) {
        size_t at = first, size = 0, count = 0;
        for (; at + CHUNK_HEADER_SIZE <= own && is_sound(bytes + at, size); at += size) {
            size = chunk_size(load_word(bytes + at + WORD_SIZE));
            if (++count == PLAUSIBLE_CHUNKS)
                return read->address + first;
        }
    }
    return 0;
}

/// Sets `next`, or returns false.
static bool take_up(struct chunk_trail *trail, const struct read_request *read, size_t own,
                    uint64_t frame)
{
    bool is_lost = trail->next < read->address;
    if (is_lost) {
        bool has_header =
            frame >= read->address + CHUNK_HEADER_SIZE && !(frame % CHUNK_HEADER_SIZE);
        trail->next = has_header ? frame - CHUNK_HEADER_SIZE : guess_chunk(read, own);
    }
    // The walk can join a run only at its start, and a wrong guess often leads to real chunks.
    if (trail->next && (is_lost || trail->is_guess)) {
        if (trail->runs.count && vector_last(&trail->runs)->start == trail->next)
            trail->runs.count--;
        if (!vector_push(&trail->runs, {trail->next, trail->heads.count}))
            trail->next = 0;
    }
    trail->is_guess = is_lost;
    return trail->next;
}

void chunk_trail_follow(struct chunk_trail *trail, const struct read_request *read, size_t own,
                        const struct found_frame *frames, size_t earlier, size_t frame_count)
{
    if (!take_up(trail, read, own, frame_count > earlier ? frames[earlier].address : 0) ||
        !vector_reserve(&trail->heads, trail->heads.count + own / SMALLEST_CHUNK + 1)) {
        trail->next = 0;
        return;
    }
    uint32_t *heads = trail->heads.items;
    size_t count = trail->heads.count, first = vector_last(&trail->runs)->first;
    size_t passed = trail->passed_frames, bare = trail->bare_heads;
    uint64_t chunk = trail->next, size = count > first ? chunk_size(heads[count - 1]) : 0;
    for (; chunk - read->address + CHUNK_HEADER_SIZE <= own; chunk += size) {
        const uint8_t *header = (const uint8_t *)read->buffer + (chunk - read->address);
        if (!is_sound(header, size)) {
            chunk = 0;
            break;
        }
        bare = count > first + 1 ? bare + 1 : 0;
        for (; passed < frame_count && frames[passed].address < chunk + WORD_SIZE; passed++)
            bare = 0;
        if (bare > 1 && heads[count - 2] < LARGEST_STRETCH) {
            count--;
            heads[count - 1] = (heads[count - 1] + size) | (heads[count] & IN_OTHER_ARENA);
        }
        heads[count++] = load_word(header + WORD_SIZE);
        size = chunk_size(load_word(header + WORD_SIZE));
    }
    trail->heads.count = count;
    trail->next = chunk;
    trail->passed_frames = passed;
    trail->bare_heads = bare;
}
