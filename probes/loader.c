/// Loads the kernel side, attaches it to one process, and reads what it has gathered.
#include "refusals.h"

#include <awaitscope/probes.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <tasks.skel.h>
#include <unistd.h>

/// BPF_TRACE_UPROBE_MULTI, which libbpf 1.1 and the headers of its time lack. One such link holds
/// all sites of a file, comes off in one grace period, and takes no CAP_SYS_ADMIN.
enum { UPROBE_MULTI = 48 };

struct uprobe_multi_attributes {
    uint32_t program, target, attach_type, link_flags;
    const char *path;
    const uint64_t *offsets, *semaphores, *cookies;
    uint32_t count, flags, pid, padding;
};

struct ascope_probes {
    const struct ascope_probe_plan *plan;
    struct tasks_bpf *skeleton;
    struct ring_buffer *stream;
    void (*take)(void *context, const struct ascope_ring_event *event);
    void *context;
    uint64_t attachments;
    struct refusal refusal;
    size_t link_count;
    int links[];
};

static int pass_on(void *context, void *event, size_t size)
{
    (void)size;
    const struct ascope_probes *probes = context;
    probes->take(probes->context, event);
    return 0;
}

static bool fill_array(const struct bpf_map *map, const void *items, size_t count)
{
    bool fits = true;
    for (uint32_t i = 0; fits && i < count; i++)
        fits = !bpf_map_update_elem(bpf_map__fd(map), &i,
                                    (const char *)items + i * bpf_map__value_size(map), BPF_ANY);
    return fits;
}

/// Each item is a word for its key, and one for its value.
static bool fill_hash(const struct bpf_map *map, const void *items, size_t count)
{
    bool fits = true;
    for (const uint64_t *item = items; fits && count--; item += 2)
        fits = !bpf_map_update_elem(bpf_map__fd(map), item, item + 1, BPF_ANY);
    return fits;
}

static bool load_skeleton(struct ascope_probes *probes)
{
    const struct ascope_probe_plan *plan = probes->plan;
    struct tasks_bpf *skeleton = probes->skeleton = tasks_bpf__open();
    struct stat namespace;
    if (!skeleton || stat("/proc/self/ns/pid", &namespace))
        return false;
    skeleton->rodata->namespace_device = namespace.st_dev;
    skeleton->rodata->namespace_inode = namespace.st_ino;
    skeleton->rodata->aggregates = plan->aggregates;
    skeleton->rodata->streams = plan->streams;
    bpf_program__set_expected_attach_type(skeleton->progs.on_site,
                                          (enum bpf_attach_type)UPROBE_MULTI);
    // No map may be empty.
    bpf_map__set_max_entries(skeleton->maps.types, plan->type_count + 1);
    bpf_map__set_max_entries(skeleton->maps.rules, plan->rule_count + 1);
    bpf_map__set_max_entries(skeleton->maps.states, plan->state_count + 1);
    bpf_map__set_max_entries(skeleton->maps.keys, plan->key_count + 1);
    return !tasks_bpf__load(skeleton) &&
           fill_array(skeleton->maps.types, plan->types, plan->type_count) &&
           fill_array(skeleton->maps.rules, plan->rules, plan->rule_count) &&
           fill_hash(skeleton->maps.states, plan->states, plan->state_count) &&
           fill_hash(skeleton->maps.keys, plan->keys, plan->key_count) &&
           (probes->stream =
                ring_buffer__new(bpf_map__fd(skeleton->maps.events), pass_on, probes, NULL));
}

static const struct ascope_error *load(const struct ascope_probe_plan *plan,
                                       struct ascope_probes **result)
{
    static const struct ascope_error no_memory = {ASCOPE_NO_MEMORY, "out of memory"};
    struct ascope_probes *probes = *result =
        calloc(1, sizeof *probes + plan->file_count * sizeof *probes->links);
    if (!probes)
        return &no_memory;
    probes->plan = plan;
    libbpf_set_print(NULL);
    return load_skeleton(probes) ? NULL : refusal_to_load(&probes->refusal, errno);
}

static void detach(struct ascope_probes *probes)
{
    if (probes->link_count)
        __atomic_store_n(&probes->skeleton->bss->attachment, 0, __ATOMIC_SEQ_CST);
    while (probes->link_count)
        close(probes->links[--probes->link_count]);
}

static const struct ascope_error *attach(struct ascope_probes *probes)
{
    const struct ascope_probe_plan *plan = probes->plan;
    for (size_t i = 0; i < plan->file_count; i++) {
        // The descriptor reaches a file that has been deleted, or is in another mount namespace.
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", plan->files[i].descriptor);
        struct uprobe_multi_attributes attributes = {
            .program = bpf_program__fd(probes->skeleton->progs.on_site),
            .attach_type = UPROBE_MULTI,
            .path = path,
            .offsets = plan->files[i].offsets,
            .cookies = plan->files[i].cookies,
            .count = plan->files[i].count,
            .pid = plan->pid,
        };
        int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes);
        if (link < 0) {
            const struct ascope_error *err = refusal_to_attach(&probes->refusal, errno);
            detach(probes);
            return err;
        }
        probes->links[probes->link_count++] = link;
    }
    __atomic_store_n(&probes->skeleton->bss->attachment, ++probes->attachments, __ATOMIC_SEQ_CST);
    return NULL;
}

static struct ascope_probe_counts count(const struct ascope_probes *probes)
{
    return (struct ascope_probe_counts){
        __atomic_load_n(&probes->skeleton->bss->hits, __ATOMIC_RELAXED),
        __atomic_load_n(&probes->skeleton->bss->lost, __ATOMIC_RELAXED)};
}

static void drain(struct ascope_probes *probes,
                  void (*take)(void *context, const struct ascope_ring_event *event), void *context)
{
    probes->take = take;
    probes->context = context;
    ring_buffer__consume(probes->stream);
}

static void read_map(struct ascope_probes *probes, enum ascope_probe_map which,
                     void (*take)(void *context, const void *key, const void *value), void *context)
{
    const struct bpf_map *maps[] = {[ASCOPE_MAP_TREES] = probes->skeleton->maps.trees,
                                    [ASCOPE_MAP_TOTALS] = probes->skeleton->maps.totals,
                                    [ASCOPE_MAP_TASKS] = probes->skeleton->maps.tasks};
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
    ring_buffer__free(probes->stream);
    tasks_bpf__destroy(probes->skeleton);
    free(probes);
}

__attribute__((visibility("default")))
const struct ascope_probe_operations ascope_probe_operations = {load,  attach,   detach, count,
                                                                drain, read_map, destroy};
