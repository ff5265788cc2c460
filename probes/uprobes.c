#include "uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/// BPF_TRACE_UPROBE_MULTI, which libbpf 1.1 and the headers of its time lack. One such link holds
/// all sites of a file, comes off in one grace period, and takes no CAP_SYS_ADMIN.
#define UPROBE_MULTI ((enum bpf_attach_type)48)

/// Each takes a grace period of its own to come off, while the rest go on costing the target.
enum { MOST_SINGLE_SITES = 128 };

static int link_many(int program, const char *path, const struct ascope_probed_file *file, int pid)
{
    struct {
        uint32_t program, target, attach_type, link_flags;
        const char *path;
        const uint64_t *offsets, *semaphores, *cookies;
        uint32_t count, flags, pid, padding;
    } attributes = {program,
                    .attach_type = UPROBE_MULTI,
                    .path = path,
                    .offsets = file->offsets,
                    .cookies = file->cookies,
                    .count = file->count,
                    .pid = pid};
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof attributes);
}

/// A kernel that has such links refuses a folder as no file. The first that had them followed only
/// a process's main thread, and can be told by their not refusing a negative id.
static bool can_link_many(void)
{
    const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = UPROBE_MULTI);
    int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", nothing, 2, &options);
    if (program < 0)
        return false;
    const struct ascope_probed_file file = {.offsets = &(uint64_t){0}, .count = 1};
    bool can = link_many(program, "/", &file, 0) < 0 && errno == EBADF &&
               link_many(program, "/", &file, -1) < 0 && errno == EINVAL;
    close(program);
    return can;
}

void uprobes_init(struct uprobes *uprobes, struct bpf_program *program)
{
    *uprobes = (struct uprobes){program, !can_link_many()};
    if (!uprobes->are_single)
        bpf_program__set_expected_attach_type(program, UPROBE_MULTI);
}

static bool attach_file(struct uprobes *uprobes, const struct ascope_probed_file *file, int pid)
{
    // The descriptor reaches a file that has been deleted, or is in another mount namespace.
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file->descriptor);
    for (size_t i = 0; i < (uprobes->are_single ? file->count : 1); i++) {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = file->cookies[i]);
        struct uprobe_link link = {-1};
        if (uprobes->are_single)
            link.single = bpf_program__attach_uprobe_opts(uprobes->program, pid, path,
                                                          file->offsets[i], &options);
        else
            link.descriptor = link_many(bpf_program__fd(uprobes->program), path, file, pid);
        if (!link.single && link.descriptor < 0)
            return false;
        uprobes->links[uprobes->count++] = link;
    }
    return true;
}

bool uprobes_attach(struct uprobes *uprobes, const struct ascope_probe_plan *plan)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->file_count; i++)
        count += uprobes->are_single ? plan->files[i].count : 1;
    errno = E2BIG;
    bool is_attached = (!uprobes->are_single || count <= MOST_SINGLE_SITES) &&
                       (uprobes->links = calloc(count + 1, sizeof *uprobes->links));
    for (size_t i = 0; is_attached && i < plan->file_count; i++)
        is_attached = attach_file(uprobes, &plan->files[i], plan->pid);
    int cause = errno;
    if (!is_attached)
        uprobes_detach(uprobes);
    errno = cause;
    return is_attached;
}

void uprobes_detach(struct uprobes *uprobes)
{
    while (uprobes->count) {
        struct uprobe_link link = uprobes->links[--uprobes->count];
        if (link.single)
            bpf_link__destroy(link.single);
        else
            close(link.descriptor);
    }
    free(uprobes->links);
    uprobes->links = NULL;
}
