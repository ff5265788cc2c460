#include "runtimes/chunk_trail.h"

void chunk_trail_deinit(struct chunk_trail *trail)
{
    free(trail->runs.items);
    free(trail->heads.items);
    *trail = (struct chunk_trail){0};
}

void chunk_trail_follow(struct chunk_trail *trail, const struct read_request *read, size_t own,
                        uint64_t frame, size_t limit)
{
    uint64_t chunk = trail->next;
    size_t count = trail->heads.count;
    uint64_t previous_size = count ? chunk_size(trail->heads.items[count - 1]) : 0;
    trail->next = 0;
    if (chunk < read->address) {
        chunk = frame - CHUNK_HEADER_SIZE;
        previous_size = 0;
        if (frame < read->address + CHUNK_HEADER_SIZE || frame % CHUNK_HEADER_SIZE ||
            !vector_push(&trail->runs, {chunk, count}))
            return;
    }
    if (count >= limit || !vector_reserve(&trail->heads, count + own / SMALLEST_CHUNK + 1))
        return;

    uint32_t *heads = trail->heads.items;
    while (chunk - read->address + CHUNK_HEADER_SIZE <= own) {
        const uint8_t *header = (const uint8_t *)read->buffer + (chunk - read->address);
        uint64_t head = load_word(header + WORD_SIZE);
        if (head < SMALLEST_CHUNK || head > UINT32_MAX ||
            (!(head & PREVIOUS_IN_USE) && previous_size && load_word(header) != previous_size)) {
            chunk = 0;
            break;
        }
        heads[count++] = head;
        previous_size = chunk_size(head);
        chunk += previous_size;
    }
    trail->heads.count = count;
    trail->next = chunk;
}
