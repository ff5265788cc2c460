#include "target/core_notes.h"

#include <signal.h>
#include <sys/procfs.h>

struct note {
    const char *bytes;
    size_t size;
};

static bool is_fatal(int signal)
{
    // gcore records the signal with which gdb stopped a healthy program.
    return signal > 0 && signal != SIGSTOP && signal != SIGINT && signal != SIGTSTP;
}

static bool read_thread(struct ascope_target *target, struct note note)
{
    // All that comes before the registers is the same on every 64-bit architecture.
    const size_t head = offsetof(struct elf_prstatus, pr_reg);
    struct elf_prstatus status;
    if (note.size < head + target->architecture->kernel_count * sizeof(uint64_t))
        return true;
    memcpy(&status, note.bytes, head);
    // The thread that took the signal comes first.
    if (!target->threads.count && is_fatal(status.pr_cursig))
        target->crash.signal = status.pr_cursig;
    return vector_push(&target->threads,
                       {.id = status.pr_pid,
                        .registers = registers_from_kernel(target->architecture, note.bytes + head),
                        .system_call = -1});
}

static void read_fault_address(struct ascope_target *target, struct note note)
{
    siginfo_t info;
    if (note.size < sizeof info || target->threads.count != 1)
        return;
    memcpy(&info, note.bytes, sizeof info);
    bool is_fault = info.si_signo == SIGSEGV || info.si_signo == SIGBUS;
    if (is_fault && info.si_code > 0 && info.si_code != SI_KERNEL) {
        target->crash.has_address = true;
        target->crash.address = (uintptr_t)info.si_addr;
    }
}

static void read_identity(struct ascope_target *target, struct note note)
{
    struct elf_prpsinfo info;
    if (note.size < sizeof info)
        return;
    memcpy(&info, note.bytes, sizeof info);
    target->pid = info.pr_pid;
    // Anyone can write this, so it counts only in a file of root's, as systemd-coredump makes them.
    if (!target->user) {
        target->user = info.pr_uid;
        target->group = info.pr_gid;
    }
}

static bool read_file_mappings(struct ascope_target *target, struct note note)
{
    struct {
        uint64_t count, page_size;
    } header;
    struct {
        uint64_t start, end, page;
    } entry;
    if (note.size < sizeof header)
        return true;
    memcpy(&header, note.bytes, sizeof header);
    if (header.count > (note.size - sizeof header) / sizeof entry)
        return true;

    const char *end = note.bytes + note.size;
    const char *path = note.bytes + sizeof header + header.count * sizeof entry;
    for (size_t i = 0; i < header.count && memchr(path, 0, end - path); i++) {
        memcpy(&entry, note.bytes + sizeof header + i * sizeof entry, sizeof entry);
        struct mapping mapping = {.range = {entry.start, entry.end},
                                  .file_offset = entry.page * header.page_size,
                                  .path = arena_string(&target->arena, path)};
        if (!mapping.path || !vector_push(&target->mappings, mapping))
            return false;
        path += strlen(path) + 1;
    }
    return true;
}

bool core_read_notes(struct ascope_target *target, Elf *elf, const GElf_Phdr *segment)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
    GElf_Nhdr header;
    size_t name_at, body_at;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &header, &name_at, &body_at));) {
        const char *bytes = data->d_buf;
        if (header.n_namesz != sizeof "CORE" || memcmp(bytes + name_at, "CORE", sizeof "CORE") != 0)
            continue;
        struct note note = {bytes + body_at, header.n_descsz};
        if (header.n_type == NT_PRSTATUS && !read_thread(target, note))
            return false;
        if (header.n_type == NT_FILE && !read_file_mappings(target, note))
            return false;
        if (header.n_type == NT_SIGINFO)
            read_fault_address(target, note);
        if (header.n_type == NT_PRPSINFO)
            read_identity(target, note);
        if (header.n_type == NT_AUXV)
            target_parse_auxv(target, note.bytes, note.size);
    }
    return true;
}
