/// Loads the kernel side, attaches it to one process, and reads what it has gathered.
#include "clock_events.h"
#include "refusals.h"
#include "uprobes.h"

#include <awaitscope/probes.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <tasks.skel.h>
#include <unistd.h>

struct ascope_probes {
    const struct ascope_probe_plan *plan;
    struct tasks_bpf *skeleton;
    struct ascope_layout_tables passed; ///< how much of the plan's the kernel has
    struct ring_buffer *events, *samples;
    void (*take_event)(void *context, const struct ascope_ring_event *event);
    void (*take_sample)(void *context, const struct ascope_cpu_sample *sample);
    void *context;
    uint64_t attachments;
    struct refusal refusal;
    struct clock_events clocks;
    struct uprobes uprobes;
};

static int pass_event_on(void *context, void *event, size_t size)
{
    (void)size;
    const struct ascope_probes *probes = context;
    probes->take_event(probes->context, event);
    return 0;
}

static int pass_sample_on(void *context, void *sample, size_t size)
{
    (void)size;
    const struct ascope_probes *probes = context;
    probes->take_sample(probes->context, sample);
    return 0;
}

static void fill_by_index(const struct bpf_map *map, const void *items, size_t first, size_t end)
{
    for (uint32_t i = first; i < end; i++)
        bpf_map_update_elem(bpf_map__fd(map), &i,
                            (const char *)items + i * bpf_map__value_size(map), BPF_ANY);
}

/// Each item is a word for its key, and one for its value.
static void fill_by_key(const struct bpf_map *map, const void *items, size_t first, size_t end)
{
    const uint64_t(*pairs)[2] = items;
    for (size_t i = first; i < end; i++)
        bpf_map_update_elem(bpf_map__fd(map), &pairs[i][0], &pairs[i][1], BPF_ANY);
}

/// In an order that lets nothing lead to what is still to come.
static void update(struct ascope_probes *probes)
{
    const struct ascope_layout_tables *all = &probes->plan->tables, *passed = &probes->passed;
    const struct tasks_bpf *skeleton = probes->skeleton;
    fill_by_index(skeleton->maps.types, all->types, passed->type_count, all->type_count);
    fill_by_index(skeleton->maps.rules, all->rules, passed->rule_count, all->rule_count);
    fill_by_key(skeleton->maps.states, all->states, passed->state_count, all->state_count);
    fill_by_key(skeleton->maps.keys, all->keys, passed->key_count, all->key_count);
    probes->passed = *all;
}

/// Each processor takes free entries of an LRU map in batches, and entries in use are evicted once
/// the batches have used the map up.
static bool allow_for_hoarding(struct bpf_object *object)
{
    enum { BATCH = 128 };
    uint32_t hoarded = BATCH * sysconf(_SC_NPROCESSORS_ONLN);
    for (struct bpf_map *map = NULL; (map = bpf_object__next_map(object, map));)
        if (bpf_map__type(map) == BPF_MAP_TYPE_LRU_HASH &&
            bpf_map__set_max_entries(map, bpf_map__max_entries(map) + hoarded))
            return false;
    return true;
}

static bool configure(struct ascope_probes *probes)
{
    const struct ascope_probe_plan *plan = probes->plan;
    struct tasks_bpf *skeleton = probes->skeleton;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/ns/pid", plan->pid);
    struct stat own, target;
    if (stat("/proc/self/ns/pid", &own))
        return false;
    // A process whose main thread has ended shows none.
    if (stat(path, &target))
        target = own;
    typeof(skeleton->rodata) settings = skeleton->rodata;
    settings->own_namespace = (struct ascope_namespace){own.st_dev, own.st_ino};
    settings->target_namespace = (struct ascope_namespace){target.st_dev, target.st_ino};
    settings->has_hooks = plan->has_hooks;
    settings->aggregates = plan->aggregates;
    settings->streams = plan->streams;
    settings->has_resumed_types = plan->has_resumed_types;
    settings->rings = plan->rings;
    settings->program_start = plan->program_start;
    settings->program_end = plan->program_end;
    uprobes_init(&probes->uprobes, skeleton->progs.on_site);
    // A plan with nothing in it asks whether probes can be had at all.
    bpf_program__set_autoload(skeleton->progs.on_site, plan->file_count || !plan->samples);
    bpf_program__set_autoload(skeleton->progs.on_sample, plan->samples);
    if (!allow_for_hoarding(skeleton->obj))
        return false;
    if (plan->samples)
        return !bpf_map__set_max_entries(skeleton->maps.samplings, libbpf_num_possible_cpus());
    return !bpf_map__set_max_entries(skeleton->maps.samples, getpagesize());
}

static bool load_skeleton(struct ascope_probes *probes)
{
    struct tasks_bpf *skeleton = probes->skeleton = tasks_bpf__open();
    if (!skeleton || !configure(probes) || tasks_bpf__load(skeleton))
        return false;
    update(probes);
    probes->events =
        ring_buffer__new(bpf_map__fd(skeleton->maps.events), pass_event_on, probes, NULL);
    probes->samples =
        ring_buffer__new(bpf_map__fd(skeleton->maps.samples), pass_sample_on, probes, NULL);
    return probes->events && probes->samples;
}

static const struct ascope_error *load(const struct ascope_probe_plan *plan,
                                       struct ascope_probes **result)
{
    static const struct ascope_error no_memory = {ASCOPE_NO_MEMORY, "out of memory"};
    struct ascope_probes *probes = *result = calloc(1, sizeof *probes);
    if (!probes)
        return &no_memory;
    probes->plan = plan;
    libbpf_set_print(NULL);
    return load_skeleton(probes) ? NULL : refusal_to_load(&probes->refusal, errno);
}

static void detach(struct ascope_probes *probes)
{
    if (probes->uprobes.count)
        __atomic_store_n(&probes->skeleton->bss->attachment, 0, __ATOMIC_SEQ_CST);
    uprobes_detach(&probes->uprobes);
}

static const struct ascope_error *attach(struct ascope_probes *probes)
{
    if (!uprobes_attach(&probes->uprobes, probes->plan))
        return refusal_to_attach(&probes->refusal, errno, probes->uprobes.are_single);
    __atomic_store_n(&probes->skeleton->bss->attachment, ++probes->attachments, __ATOMIC_SEQ_CST);
    return NULL;
}

static const struct ascope_error *sample(struct ascope_probes *probes, const int *threads,
                                         size_t count, uint64_t period)
{
    clock_events_close(&probes->clocks);
    return clock_events_open(&probes->clocks, threads, count, period,
                             bpf_program__fd(probes->skeleton->progs.on_sample))
               ? NULL
               : refusal_to_sample(&probes->refusal, errno);
}

static struct ascope_probe_counts count(const struct ascope_probes *probes)
{
    return probes->skeleton->bss->counts;
}

static void drain(struct ascope_probes *probes,
                  void (*take)(void *context, const struct ascope_ring_event *event), void *context)
{
    probes->take_event = take;
    probes->context = context;
    ring_buffer__consume(probes->events);
}

static void drain_samples(struct ascope_probes *probes,
                          void (*take)(void *context, const struct ascope_cpu_sample *sample),
                          void *context)
{
    probes->take_sample = take;
    probes->context = context;
    ring_buffer__consume(probes->samples);
}

static void read_map(struct ascope_probes *probes, enum ascope_probe_map which,
                     void (*take)(void *context, const void *key, const void *value), void *context)
{
    const struct bpf_map *maps[] = {[ASCOPE_MAP_TREES] = probes->skeleton->maps.trees,
                                    [ASCOPE_MAP_TOTALS] = probes->skeleton->maps.totals,
                                    [ASCOPE_MAP_TASKS] = probes->skeleton->maps.tasks,
                                    [ASCOPE_MAP_WANTED] = probes->skeleton->maps.wanted};
    int map = bpf_map__fd(maps[which]);
    // The largest of each.
    struct ascope_probed_place key;
    struct ascope_probed_tree value;
    for (const void *last = NULL; !bpf_map_get_next_key(map, last, &key); last = &key)
        if (!bpf_map_lookup_elem(map, &key, &value))
            take(context, &key, &value);
}

static void destroy(struct ascope_probes *probes)
{
    if (!probes)
        return;
    detach(probes);
    clock_events_close(&probes->clocks);
    ring_buffer__free(probes->events);
    ring_buffer__free(probes->samples);
    tasks_bpf__destroy(probes->skeleton);
    free(probes);
}

__attribute__((visibility("default")))
const struct ascope_probe_operations ascope_probe_operations = {
    load, update, attach, detach, sample, count, drain, drain_samples, read_map, destroy};
