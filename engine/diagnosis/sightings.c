/// Knowing the parties of a cause again in a later capture, and counting how often they were there.
#include "base/bytes.h"
#include "diagnosis/findings.h"

#include <libiberty/hashtab.h>

/// Sites have other numbers in another capture.
static uint64_t hash_site(uint64_t hash, const struct ascope_site *site)
{
    return mix_hash(hash, (uint64_t)htab_hash_string(site->function) << 32 | site->line);
}

static uint64_t identify(const struct findings *findings, const struct involvement *party)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    const struct ascope_thread *thread = thread_of_node(findings, party->node);
    uint64_t identity = findings->cause.kind;
    if (thread)
        return mix_hash(
            mix_hash(identity, thread->id),
            thread->wanted == ASCOPE_NONE ? 0 : snapshot->resources[thread->wanted].address);
    if (party->node == ASCOPE_NONE)
        return party->site == ASCOPE_NONE ? mix_hash(identity, findings->cause.distinction)
                                          : hash_site(identity, &snapshot->sites[party->site]);
    const struct ascope_task *task = &snapshot->tasks[party->node];
    identity = mix_hash(mix_hash(identity, task->id),
                        task->thread == ASCOPE_NONE ? 0 : snapshot->threads[task->thread].id);
    for (uint32_t i = task->frames.first; i < task->frames.first + task->frames.count; i++) {
        const struct ascope_site *site = &snapshot->sites[snapshot->frames[i].site];
        if (site->kind < ASCOPE_SITE_RUNNING)
            identity = hash_site(mix_hash(identity, snapshot->frames[i].address), site);
    }
    return identity;
}

static uint32_t count_sightings(const struct findings *findings, const struct involvement *party,
                                uint64_t identity)
{
    const struct ascope_snapshot *snapshot = findings->snapshot;
    const struct ascope_task_details *details =
        party->node < snapshot->task_count ? snapshot->tasks[party->node].details : NULL;
    bool has_run =
        details && details->age_ms >= 0 && details->age_ms < findings->inquiry->elapsed_ms;
    return has_run ? 0 : word_map_get(&findings->inquiry->sightings, identity);
}

bool findings_establish(struct findings *findings)
{
    struct cause *cause = &findings->cause;
    if (!cause->sightings_needed)
        return true;
    size_t first = findings->inquiry->suspects.count;
    uint32_t least = UINT32_MAX;
    EACH_PARTY (party, cause) {
        uint64_t identity = identify(findings, party);
        uint32_t sightings = count_sightings(findings, party, identity);
        least = MIN(least, sightings);
        arena_check(
            findings->arena,
            vector_push(&findings->inquiry->suspects,
                        {identity, party->node < findings->snapshot->task_count ? party->node
                                                                                : ASCOPE_NONE}));
    }
    bool is_enough = least >= cause->sightings_needed;
    // One that is established stays so for as long as others keep the inquiry going.
    for (size_t i = first; i < findings->inquiry->suspects.count; i++) {
        findings->inquiry->suspects.items[i].sightings = least + 1;
        findings->inquiry->suspects.items[i].is_established = is_enough;
    }
    return is_enough;
}
