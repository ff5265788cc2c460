#include "dialects/profiled/link_reader.h"

struct link_reader *link_reader_create(struct profiled_program *program)
{
    struct program *owner = program->catalog->program;
    struct link_reader *reader = calloc(1, sizeof *reader);
    if (!arena_check(&owner->arena, reader))
        return NULL;
    reader->program = program;
    reader->evaluator.memory.program = owner;
    reader->evaluator.memory.earlier = &program->evaluator.memory;
    reader->evaluator.threads = program->evaluator.threads;
    pthread_mutex_lock(&owner->lock);
    reader->allowed_steps = reader->evaluator.steps_left = program->evaluator.steps_left;
    pthread_mutex_unlock(&owner->lock);
    return reader;
}

void link_reader_destroy(struct link_reader *reader)
{
    if (!reader)
        return;
    struct profiled_program *program = reader->program;
    struct program *owner = program->catalog->program;
    struct evaluator *own = &reader->evaluator, *common = &program->evaluator;
    pthread_mutex_lock(&owner->lock);
    common->steps_left -= MIN(common->steps_left, reader->allowed_steps - own->steps_left);
    common->memory.has_missed |= own->memory.has_missed;
    VECTOR_EACH (hold, &reader->holds)
        arena_check(&owner->arena, vector_push(&program->holds, *hold));
    pthread_mutex_unlock(&owner->lock);
    evaluator_report_matches(own);
    page_cache_release(&own->memory);
    free(own->nodes.items);
    free(reader->holds.items);
    free(reader->stacked.items);
    free(reader);
}

void link_reader_learn_key(struct known_key *known, struct frame_family *family, uint64_t key)
{
    struct program *program = family->owner->catalog->program;
    pthread_mutex_lock(&program->lock);
    *known = (struct known_key){family, key, family_type(family, key)};
    pthread_mutex_unlock(&program->lock);
}
