/// Opening a live process, and reading its memory and files.
#include "target/process.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "target/privileges.h"
#include "target/proc_maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/uio.h>

ssize_t process_read_file(const struct process *process, char *buffer, size_t size,
                          const char *format, ...)
{
    char name[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    AUTO_CLOSE int file = openat(process->directory, name, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : read(file, buffer, size - 1);
    buffer[MAX(length, 0)] = 0;
    return length;
}

static struct ascope_error *permission_error(const struct process *process)
{
    int pid = process->target.pid, scope = yama_ptrace_scope();
    if (scope >= 3)
        return error_format(ASCOPE_NOT_PERMITTED, "make it leave a core, and dump that",
                            "cannot read process %d: kernel.yama.ptrace_scope is %d", pid, scope);
    if (has_ptrace_capability())
        return error_format(ASCOPE_NOT_PERMITTED,
                            "run as root outside any container, and check SELinux or AppArmor",
                            "cannot read process %d: permission denied, even with CAP_SYS_PTRACE",
                            pid);
    const char *remedy = "run with sudo, or grant CAP_SYS_PTRACE";
    char status[4096];
    process_read_file(process, status, sizeof status, "status");
    const char *line = strstr(status, "\nUid:");
    uid_t owner = line ? strtoul(line + strlen("\nUid:"), NULL, 10) : geteuid();
    if (owner != geteuid())
        return error_format(ASCOPE_NOT_PERMITTED, remedy,
                            "cannot read process %d: permission denied, as it belongs to user %u",
                            pid, owner);
    if (scope)
        return error_format(ASCOPE_NOT_PERMITTED, remedy,
                            "cannot read process %d: kernel.yama.ptrace_scope is %d", pid, scope);
    return error_format(ASCOPE_NOT_PERMITTED, remedy,
                        "cannot read process %d: permission denied, as it is undumpable or has "
                        "privileges that we lack",
                        pid);
}

struct ascope_error *process_error(const struct process *process)
{
    int pid = process->target.pid;
    if (errno == ENOMEM)
        return error_no_memory();
    if (errno == EACCES || errno == EPERM)
        return permission_error(process);
    if (errno != ENOENT && errno != ESRCH)
        return error_format(ASCOPE_SYSTEM, "take a core with `gcore`, and dump that",
                            "cannot read process %d: %m", pid);
    if (process->directory < 0)
        return error_format(ASCOPE_NOT_FOUND, "find the program's process id with `pgrep NAME`",
                            "there is no process %d", pid);
    return error_format(ASCOPE_NOT_FOUND, "if it left a core, dump that",
                        "process %d has exited, or is a kernel thread", pid);
}

static bool read_touched(struct ascope_target *target, uint64_t address, void *buffer, size_t size)
{
    return pread(((struct process *)target)->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

/// Reads the leading pieces that the process has to itself, and returns how many it read whole.
static size_t read_exclusive(int pid, const struct piece *pieces, size_t count)
{
    struct iovec local[MAX_PIECES], remote[MAX_PIECES];
    size_t used = 0;
    for (; used < count && pieces[used].extent->source == PAGES_EXCLUSIVE; used++) {
        local[used] = (struct iovec){pieces[used].buffer, pieces[used].size};
        remote[used] = (struct iovec){(void *)(uintptr_t)pieces[used].address, pieces[used].size};
    }
    ssize_t copied = used ? process_vm_readv(pid, local, used, remote, used, 0) : 0;
    size_t whole = 0;
    for (; whole < used && copied >= (ssize_t)pieces[whole].size; whole++)
        copied -= (ssize_t)pieces[whole].size;
    return whole;
}

static void read_process(struct ascope_target *target, const struct piece *pieces, size_t count)
{
    const struct process *process = (struct process *)target;
    for (const struct piece *piece = pieces, *end = pieces + count; piece < end; piece++) {
        if (!target->motion) {
            uint64_t offset = piece->extent->source + (piece->address - piece->extent->range.start);
            memcpy(piece->buffer, process->image + offset, piece->size);
            continue;
        }
        piece += read_exclusive(process->reader, piece, end - piece);
        if (piece == end)
            break;
        if (!read_touched(target, piece->address, piece->buffer, piece->size))
            *piece->failed = true;
    }
}

static int open_mapped_file(struct ascope_target *target, const struct mapping *mapping)
{
    // The first two reach a file that has been deleted or replaced; the first needs privilege.
    int reader = ((struct process *)target)->reader;
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, reader,
             mapping->range.start, mapping->range.end);
    int file = open_regular_file(path);
    if (file >= 0)
        return file;
    const struct mapping *program = target_mapping_at(target, target->entry_point);
    snprintf(path, sizeof path, "/proc/%d/exe", reader);
    if (program && text_equals(program->path, mapping->path) &&
        (file = open_regular_file(path)) >= 0)
        return file;
    // Paths are those of the process's mount namespace, but take no account of a chroot.
    file = target->root ? open_under_root(target->root, mapping->path) : -1;
    return file < 0 ? open_regular_file(mapping->path) : file;
}

/// Constants that hold pointers differ from their file. They lie just before its writable data.
static bool may_be_relocated(const struct ascope_target *target, const struct mapping *mapping)
{
    return !mapping->shared && mapping != vector_last(&target->mappings) && mapping[1].writable &&
           text_equals(mapping->path, mapping[1].path);
}

/// The first page of a program or a library has the build id that its file must have.
static struct mapping part_to_read(const struct ascope_target *target,
                                   const struct mapping *mapping)
{
    struct mapping part = *mapping;
    bool starts_file = part.path && !part.file_offset && !part.shared && !part.is_guard;
    if (!mapping->writable && !may_be_relocated(target, mapping))
        part.range.end = MIN(part.range.end, part.range.start + (starts_file ? PAGE_BYTES : 0));
    return part;
}

struct ascope_error *process_list_memory(struct process *process)
{
    struct ascope_target *target = &process->target;
    target->mappings.count = 0;
    target->extents.count = 0;

    AUTO_CLOSE int pagemap = openat(process->directory, "pagemap", O_RDONLY | O_CLOEXEC);
    if (pagemap < 0)
        return process_error(process);
    AUTO_FCLOSE FILE *maps = fdopen(openat(process->directory, "maps", O_RDONLY | O_CLOEXEC), "r");
    if (!maps)
        return process_error(process);
    AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;)
        if (!target_add_mapping(target, line))
            return error_no_memory();
    if (!target->mappings.count) {
        errno = ESRCH;
        return process_error(process);
    }

    // The list is read in parts, so a mapping that grows meanwhile can appear twice.
    uint64_t listed_to = 0;
    VECTOR_EACH (mapping, &target->mappings) {
        mapping->range.start = MAX(mapping->range.start, listed_to);
        listed_to = mapping->range.end = MAX(mapping->range.end, listed_to);
        struct mapping wanted = part_to_read(target, mapping);
        if (!mapping_is_device(mapping) && !process_list_resident(process, pagemap, &wanted))
            return process_error(process);
    }
    return NULL;
}

static struct ascope_error *refresh(struct ascope_target *target)
{
    struct process *process = (struct process *)target;
    process->cpu_time = clock_read(process->cpu_clock);
    return process_list_memory(process);
}

static struct ascope_error *check_alive(struct ascope_target *target)
{
    // The file stands for the address space that it was opened on, and is empty once that is gone.
    const struct process *process = (struct process *)target;
    if (pread(process->memory, &(char){0}, 1, 0))
        return NULL;
    return error_format(ASCOPE_NOT_FOUND, "try again; if it left a core, dump that",
                        "%s exited, or ran another program, while it was read", target->label);
}

/// The NSpid line has a thread's id in each namespace from ours down. Returns the last of several,
/// or else 0.
static int parse_inner_id(const char *status)
{
    const char *line = strstr(status, "\nNSpid:\t");
    const char *ids = line ? line + strlen("\nNSpid:\t") : "";
    const char *last = memrchr(ids, '\t', strcspn(ids, "\n"));
    return last ? (int)strtol(last, NULL, 10) : 0;
}

int process_inner_id(const struct ascope_target *target, int id)
{
    const struct process *process = (const struct process *)target;
    if (!process->is_nested)
        return 0;
    char text[4096];
    process_read_file(process, text, sizeof text, "task/%d/status", id);
    int inner_id = parse_inner_id(text);
    return inner_id ? inner_id : -1;
}

static void destroy_process(struct ascope_target *target)
{
    struct process *process = (struct process *)target;
    close_pointee(&process->directory);
    close_pointee(&process->memory);
    free(process->watched.items);
    free(process->image);
}

static const struct target_operations process_operations = {
    .read = read_process,
    .open_file = open_mapped_file,
    .destroy = destroy_process,
};

static const struct motion_operations process_motion = {
    .refresh = refresh,
    .sample_threads = process_sample_threads,
    .inner_id = process_inner_id,
    .complete_registers = process_complete_registers,
    .has_rested = process_has_rested,
    .check_alive = check_alive,
    .watch_threads = process_watch_threads,
    .have_threads_advanced = process_have_threads_advanced,
    .read_touched = read_touched,
    .freeze = process_freeze,
};

/// False, with errno set, if the thread has no memory or we may not read it.
static bool open_thread(struct process *process, int id)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", id);
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return false;
    close_pointee(&process->directory);
    process->directory = directory;
    process->reader = id;
    process->memory = openat(directory, "mem", O_RDONLY | O_CLOEXEC);
    return process->memory >= 0;
}

static bool has_our(const struct process *process, const char *name)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/%s", name);
    struct stat ours, its;
    return !stat(path, &ours) && !fstatat(process->directory, name, &its, 0) &&
           ours.st_dev == its.st_dev && ours.st_ino == its.st_ino;
}

static struct ascope_error *attach(struct process *process)
{
    struct ascope_target *target = &process->target;
    bool is_open = open_thread(process, target->pid);
    AUTO_VECTOR thread_ids others = {0};
    if (!is_open && errno == ESRCH) {
        ascope_error_destroy(process_list_threads(process, &others));
        errno = ESRCH;
    }
    for (size_t i = 0; i < others.count && !is_open; i++)
        is_open = open_thread(process, others.items[i]);
    char text[4096];
    if (!is_open || process_read_file(process, text, sizeof text, "status") < 0)
        return process_error(process);

    struct stat owner = {0};
    fstat(process->directory, &owner);
    target->user = owner.st_uid;
    target->group = owner.st_gid;
    process->is_nested = parse_inner_id(text);
    // A thread's id stands for its process.
    const char *group = strstr(text, "\nTgid:");
    if (group)
        target->pid = (int)strtol(group + strlen("\nTgid:"), NULL, 10);
    errno = clock_getcpuclockid(target->pid, &process->cpu_clock);
    ssize_t auxv_size = errno ? -1 : process_read_file(process, text, sizeof text, "auxv");
    if (auxv_size < 0)
        return process_error(process);
    // The kernel fills it in last.
    if ((size_t)auxv_size < WORD_SIZE || !load_word((const uint8_t *)text))
        return error_format(ASCOPE_NOT_FOUND, "try again",
                            "process %d is exiting, or starting another program", target->pid);
    target_parse_auxv(target, text, auxv_size);

    // Ours is the same image, and reading the target's could fault its pages in.
    target->vdso_image = (void *)getauxval(AT_SYSINFO_EHDR);
    target->label = arena_format(&target->arena, "process %d", target->pid);
    if (!has_our(process, "root") || !has_our(process, "ns/mnt"))
        target->root = arena_format(&target->arena, "/proc/%d/root", process->reader);
    return target->arena.failed ? error_no_memory() : NULL;
}

struct ascope_error *ascope_target_open_process(int pid, struct ascope_target **target)
{
    struct process *process = malloc(sizeof *process);
    if (!process)
        return error_no_memory();
    *process = (struct process){
        .target = {.operations = &process_operations,
                   .motion = &process_motion,
                   .architecture = HOST_ARCHITECTURE,
                   .pid = pid,
                   .is_live = true},
        .directory = -1,
        .memory = -1,
    };
    struct ascope_error *err = attach(process);
    if (err) {
        ascope_target_destroy(&process->target);
        return err;
    }
    *target = &process->target;
    return NULL;
}
