/// Chunks in the thread caches and fast bins look in use, but free() has written over the words
/// that the scan goes by. The header just before a frame proves nothing: it survives when the
/// chunk is merged with a neighbour. Only a walk from the start of the heap finds the real ones.
#include "runtimes/allocators/glibc_heap.h"

#include "base/clock.h"
#include "debuginfo/symbols.h"
#include "runtimes/allocators/heap.h"
#include "target/gather.h"

enum {
    ARENA_HEAP_SIZE = 64 << 20,    // and alignment, of the heaps of all arenas but the main one
    SMALLEST_ARENA_HEAP = 8 << 20, // the same, where they are made of huge pages
    WINDOW_BYTES = 128 << 10,
    LONGEST_PREAMBLE = 64 << 10, // before the first chunk: an arena, or a static program's TLS
    CONVINCING_CHUNKS = 16,
    MOST_ATTEMPTS = 8,
};

struct heap {
    struct range range;
    uint64_t end_field; ///< the word that says where it ends now
    bool is_main;
};

struct walk {
    struct frame_table *table;
    struct ascope_target *target;
    struct heap heap;
    struct range window;
    uint8_t *buffer;
    /// The heads of the trail's run that the walk is on, from that of the chunk after the last
    /// read.
    const uint32_t *noted;
    const uint32_t *noted_end;
    uint64_t next_run; ///< no run starts before this
    bool has_trails;
};

static uint64_t fill_window(struct walk *walk, uint64_t chunk)
{
    // After a large chunk the next is likely to be large too, and only its header is needed.
    size_t size = chunk - walk->window.end > WINDOW_BYTES / 16 ? PAGE_BYTES / 4 : WINDOW_BYTES;
    const struct extent *extent = target_extent_at(walk->target, chunk);
    size = extent ? MIN(size, extent->range.end - chunk) : CHUNK_HEADER_SIZE;
    bool is_read = size >= CHUNK_HEADER_SIZE && (extent ? target_read : target_read_touched)(
                                                    walk->target, chunk, walk->buffer, size);
    walk->window = (struct range){chunk, is_read ? chunk + (size & -CHUNK_HEADER_SIZE) : chunk};
    return is_read ? load_word(walk->buffer + WORD_SIZE) : 0;
}

/// A chunk's size and flags; 0 if that cannot be read.
static inline uint64_t read_head(struct walk *walk, uint64_t chunk)
{
    return range_contains(walk->window, chunk)
               ? load_word(walk->buffer + (chunk - walk->window.start) + WORD_SIZE)
               : fill_window(walk, chunk);
}

static uint64_t read_previous_size(const struct walk *walk, uint64_t chunk)
{
    return load_word(walk->buffer + (chunk - walk->window.start));
}

/// Whether a chunk that reaches the end of the heap as we knew it is the last. A running target
/// may have moved that end.
static bool is_top(const struct walk *walk, uint64_t end)
{
    uint64_t now = 0;
    if (end != walk->heap.range.end && walk->target->motion &&
        target_read_touched(walk->target, walk->heap.end_field, &now, sizeof now) &&
        !walk->heap.is_main)
        now += walk->heap.range.start;
    return end == walk->heap.range.end || end == now;
}

/// Takes up the run that starts at a chunk, if there is one, and finds the next.
static void seek_run(struct walk *walk, uint64_t chunk)
{
    walk->next_run = UINT64_MAX;
    for (size_t i = 0; walk->has_trails && i < MAX_JOBS; i++) {
        const struct chunk_trail *trail = &walk->table->trails[i];
        const struct chunk_run *run = vector_floor(&trail->runs, chunk);
        const struct chunk_run *later = run ? run + 1 : trail->runs.items;
        bool has_later = trail->runs.count && later <= vector_last(&trail->runs);
        size_t end = has_later ? later->first : trail->heads.count;
        if (has_later)
            walk->next_run = MIN(walk->next_run, later->start);
        if (run && run->start == chunk && run->first < end) {
            walk->noted = trail->heads.items + run->first + 1;
            walk->noted_end = trail->heads.items + end;
        }
    }
}

enum chunk_kind { CHUNK_BROKEN, CHUNK_IN_USE, CHUNK_FREE, CHUNK_TOP };

/// Whether a chunk is in use is recorded in the next one, whose head replaces `head`.
__attribute__((always_inline)) static inline enum chunk_kind step(struct walk *walk, uint64_t chunk,
                                                                  uint64_t *head, uint64_t *next)
{
    uint64_t size = chunk_size(*head);
    uint64_t forbidden =
        CHUNK_FLAGS & ~PREVIOUS_IN_USE & ~(walk->heap.is_main ? 0 : IN_OTHER_ARENA);
    *next = chunk + size;
    // A heap that its arena has outgrown ends in two headers with no blocks.
    if (!walk->heap.is_main && size < SMALLEST_CHUNK &&
        walk->heap.range.end - chunk <= 2UL * SMALLEST_CHUNK)
        return CHUNK_TOP;
    if (size < SMALLEST_CHUNK || *head & forbidden || *next < chunk)
        return CHUNK_BROKEN;
    if (*next >= walk->heap.range.end) {
        if (is_top(walk, *next))
            return CHUNK_TOP;
        if (!walk->target->motion || *next >= walk->heap.range.end + ARENA_HEAP_SIZE)
            return CHUNK_BROKEN;
    }
    if (walk->noted < walk->noted_end) {
        *head = *walk->noted++;
        return *head & PREVIOUS_IN_USE ? CHUNK_IN_USE : CHUNK_FREE;
    }
    *head = read_head(walk, *next);
    if (*next >= walk->next_run)
        seek_run(walk, *next);
    // A running target may have changed the chunk since the trail passed it.
    if (walk->noted < walk->noted_end && chunk_size(walk->noted[-1]) != chunk_size(*head))
        walk->noted_end = walk->noted;
    if (*head & PREVIOUS_IN_USE)
        return CHUNK_IN_USE;
    if (*head && read_previous_size(walk, *next) == size)
        return CHUNK_FREE;
    return is_top(walk, *next) ? CHUNK_TOP : CHUNK_BROKEN;
}

static bool starts_chain(struct walk *walk, uint64_t chunk)
{
    uint64_t head = read_head(walk, chunk);
    if (!(head & PREVIOUS_IN_USE))
        return false;
    for (int i = 0; i < CONVINCING_CHUNKS; i++) {
        if (chunk_size(head) > walk->heap.range.end - chunk && !walk->target->motion)
            return false;
        enum chunk_kind kind = step(walk, chunk, &head, &chunk);
        if (kind == CHUNK_BROKEN || kind == CHUNK_TOP)
            return kind == CHUNK_TOP;
    }
    return true;
}

/// What comes before it differs between releases of glibc, so it is found by trying.
static uint64_t find_first_chunk(struct walk *walk)
{
    struct range heap = walk->heap.range;
    for (uint64_t chunk = roundup(heap.start, CHUNK_HEADER_SIZE);
         chunk < MIN(heap.end, heap.start + LONGEST_PREAMBLE); chunk += CHUNK_HEADER_SIZE) {
        if (!target_extent_at(walk->target, chunk))
            continue;
        uint64_t size = chunk_size(read_head(walk, chunk));
        if (size <= heap.end - chunk && starts_chain(walk, chunk))
            return chunk;
    }
    return 0;
}

static bool fits_chunk(const struct frame_type *type, uint64_t size)
{
    // DWARF may round a size up by a word. A chunk is left whole where splitting leaves too little.
    uint64_t needed = MAX(SMALLEST_CHUNK, roundup(type->extent, CHUNK_HEADER_SIZE));
    bool is_exact = type->release == RELEASE_TO_HEAP && type->size;
    return size >= needed && (!is_exact || size <= needed + 2UL * SMALLEST_CHUNK);
}

/// Walks from a chunk until it has passed `end`, and far enough beyond to trust the way. Returns
/// the first frame that it could not vouch for.
static struct found_frame *walk_from(struct walk *walk, uint64_t chunk, struct found_frame *frame,
                                     struct found_frame *end)
{
    uint64_t head = read_head(walk, chunk);
    walk->next_run = 0;
    struct found_frame *trusted = frame, *pending = frame;
    for (unsigned count = 1, beyond = 0; beyond < CONVINCING_CHUNKS; count++) {
        uint64_t next;
        enum chunk_kind kind = step(walk, chunk, &head, &next);
        if (kind == CHUNK_BROKEN)
            return trusted;
        for (; frame < end && (kind == CHUNK_TOP || frame->address < next + WORD_SIZE); frame++) {
            bool is_own = frame->address == chunk + CHUNK_HEADER_SIZE &&
                          fits_chunk(frame->state->type, next - chunk);
            frame->block = kind != CHUNK_IN_USE ? BLOCK_FREE : is_own ? BLOCK_OWN : BLOCK_INSIDE;
        }
        if (kind == CHUNK_TOP)
            break;
        if (count % CONVINCING_CHUNKS == 0) {
            trusted = pending;
            pending = frame;
        }
        beyond += frame == end;
        chunk = next;
    }
    return end;
}

static void classify_heap(struct walk *walk, struct heap heap)
{
    struct frame_table *table = walk->table;
    struct found_frame *before = vector_floor(&table->frames, heap.range.start - 1);
    struct found_frame *first = before ? before + 1 : table->frames.items;
    struct found_frame *last = vector_floor(&table->frames, heap.range.end - 1);
    if (!last || last < first)
        return;
    walk->heap = heap;

    // A walk that a running target broke, by changing chunks under it, is made again.
    struct found_frame *unvouched = first;
    for (int attempt = 0; unvouched <= last && attempt < (walk->target->motion ? MOST_ATTEMPTS : 1);
         attempt++) {
        if (attempt)
            clock_sleep(attempt * 200 * MICROSECOND);
        walk->window = (struct range){0};
        walk->noted_end = walk->noted;
        walk->next_run = UINT64_MAX;
        walk->has_trails = !attempt;
        uint64_t chunk = find_first_chunk(walk);
        unvouched = chunk ? walk_from(walk, chunk, first, last + 1) : first;
    }
    for (; unvouched <= last; unvouched++)
        unvouched->block = BLOCK_UNKNOWN;
}

/// The main arena's heap ends at the program break, and starts after the program's own data.
static bool find_main_heap(const struct module *libc, struct heap *heap)
{
    const struct program *program = libc->program;
    const struct ascope_target *target = program->target;
    struct symbol symbol;
    uint64_t end;
    if (!module_find_symbol(libc, "__curbrk", &symbol) ||
        !target_read_touched(program->target, symbol.range.start, &end, sizeof end))
        return false;
    // A running target may have moved the break since its mappings were listed.
    const struct mapping *mapping = vector_floor(&target->mappings, end - 1);
    if (!mapping || mapping->path || !mapping->writable)
        return false;
    while (mapping > target->mappings.items && mapping[-1].range.end == mapping->range.start &&
           !mapping[-1].path && mapping[-1].writable)
        mapping--;
    uint64_t start = mapping->range.start;
    if (range_contains(program->main->range, start))
        start = program->main->range.end;
    *heap = (struct heap){{start, end}, symbol.range.start, true};
    return start < end;
}

static bool read_arena_heap(struct ascope_target *target, uint64_t start, uint64_t most,
                            struct heap *heap)
{
    struct {
        uint64_t arena, previous, size, accessible;
    } info;
    if (!target_extent_at(target, start) || !target_read(target, start, &info, sizeof info))
        return false;
    *heap = (struct heap){{start, start + info.size}, start + offsetof(typeof(info), size)};
    uint64_t arena_offset = info.arena % most;
    return arena_offset >= sizeof info && arena_offset <= 2 * sizeof info &&
           info.previous % most == 0 && info.size && info.size % PAGE_BYTES == 0 &&
           info.size <= info.accessible && info.accessible <= most;
}

static bool find_arena_heap_around(struct ascope_target *target, uint64_t address,
                                   struct heap *heap)
{
    const uint64_t sizes[] = {ARENA_HEAP_SIZE, SMALLEST_ARENA_HEAP};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (read_arena_heap(target, address & -sizes[i], sizes[i], heap) &&
            range_contains(heap->range, address))
            return true;
    return false;
}

struct strays {
    VECTOR(struct found_frame *) frames;
};

static struct range locate_header(void *context, size_t index)
{
    uint64_t address = ((struct strays *)context)->frames.items[index]->address;
    return (struct range){address - CHUNK_HEADER_SIZE, address};
}

static void judge_header(void *context, size_t index, const uint8_t *bytes)
{
    struct found_frame *frame = ((struct strays *)context)->frames.items[index];
    uint64_t head = bytes ? load_word(bytes + WORD_SIZE) : 0;
    uint64_t size = chunk_size(head);
    if ((head & CHUNK_FLAGS) == IS_MAPPED && frame->address % PAGE_BYTES == CHUNK_HEADER_SIZE &&
        size % PAGE_BYTES == 0 && size > frame->state->type->extent)
        frame->block = BLOCK_OWN;
    else if (!(head & CHUNK_FLAGS & ~PREVIOUS_IN_USE & ~IN_OTHER_ARENA) && size < ARENA_HEAP_SIZE &&
             fits_chunk(frame->state->type, size))
        frame->block = BLOCK_UNKNOWN;
}

bool glibc_classify_frames(struct frame_table *table)
{
    struct program *program = table->catalog->program;
    const struct module *libc = table->heap_module;
    AUTO_FREE uint8_t *buffer = aligned_alloc(PAGE_BYTES, WINDOW_BYTES);
    if (!arena_check(&program->arena, buffer))
        return false;

    struct walk walk = {.table = table, .target = program->target, .buffer = buffer};
    struct heap main_heap = {0}, heap;
    if (find_main_heap(libc, &heap))
        classify_heap(&walk, main_heap = heap);
    AUTO_VECTOR struct strays strays = {0};
    uint64_t tried = 0;
    VECTOR_EACH (frame, &table->frames) {
        uint64_t start = frame->address & -(uint64_t)SMALLEST_ARENA_HEAP;
        if (!range_contains(main_heap.range, frame->address) && start != tried &&
            find_arena_heap_around(walk.target, tried = start, &heap))
            classify_heap(&walk, heap);
        if (range_contains(main_heap.range, frame->address) ||
            range_contains(walk.heap.range, frame->address)) {
            uint64_t end = range_contains(main_heap.range, frame->address) ? main_heap.range.end
                                                                           : walk.heap.range.end;
            frame = vector_floor(&table->frames, end - 1);
            continue;
        }
        frame->block = BLOCK_OUTSIDE;
        if (frame->address % CHUNK_HEADER_SIZE == 0 && !frame->is_elided)
            arena_check(&program->arena, vector_push(&strays.frames, frame));
    }
    // Large blocks are mapped one by one, and so is more of the main heap if the break cannot move.
    struct gather gather = {strays.frames.count, locate_header, judge_header, &strays};
    arena_check(&program->arena, !target_gather(program->target, &gather));
    for (size_t i = 0; i < MAX_JOBS; i++)
        chunk_trail_deinit(&table->trails[i]);
    return true;
}

static bool list_heap(struct walk *walk, struct heap heap, heap_block_list *blocks,
                      struct arena *arena)
{
    walk->heap = heap;
    uint64_t chunk = find_first_chunk(walk), next;
    uint64_t head = chunk ? read_head(walk, chunk) : 0;
    for (enum chunk_kind kind = CHUNK_FREE; kind != CHUNK_TOP; chunk = next) {
        kind = step(walk, chunk, &head, &next);
        uint64_t end = kind == CHUNK_TOP ? heap.range.end : next + WORD_SIZE;
        if (kind == CHUNK_BROKEN ||
            !arena_check(arena, vector_push(blocks, {{chunk + CHUNK_HEADER_SIZE, end},
                                                     kind != CHUNK_IN_USE})))
            return false;
    }
    return true;
}

bool glibc_list_blocks(struct program *program, heap_block_list *blocks)
{
    const struct module *libc = heap_find_glibc(program);
    AUTO_FREE uint8_t *buffer = aligned_alloc(PAGE_BYTES, WINDOW_BYTES);
    struct walk walk = {.target = program->target, .buffer = buffer, .next_run = UINT64_MAX};
    struct heap heap;
    if (!arena_check(&program->arena, buffer) || !libc ||
        (find_main_heap(libc, &heap) && !list_heap(&walk, heap, blocks, &program->arena)))
        return false;
    VECTOR_EACH (extent, &walk.target->extents)
        for (uint64_t start = roundup(extent->range.start, SMALLEST_ARENA_HEAP);
             extent->writable && range_contains(extent->range, start); start += SMALLEST_ARENA_HEAP)
            if (find_arena_heap_around(walk.target, start, &heap) && heap.range.start == start &&
                !list_heap(&walk, heap, blocks, &program->arena))
                return false;
    return arena_check(&program->arena, vector_sort_by_key(blocks));
}
