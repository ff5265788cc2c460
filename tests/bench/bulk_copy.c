/// `bulk_copy PID|FILE`: copies a process's resident writable memory, or a file, through one
/// reused buffer, and prints the seconds that took. No scan on one thread can take less.
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 64, PRESENT_BIT = 63 };

static char buffer[PAGES * PAGE];

static void copy_range(pid_t pid, int page_map, uint64_t start, uint64_t end)
{
    for (; start < end; start += sizeof buffer) {
        uint64_t entries[PAGES];
        ssize_t size = pread(page_map, entries, MIN(PAGES, (end - start) / PAGE) * sizeof *entries,
                             start / PAGE * sizeof *entries);
        if (size < 0)
            err(EXIT_FAILURE, "pagemap");
        struct iovec runs[PAGES];
        size_t count = 0;
        for (size_t i = 0; i < size / sizeof *entries; i++) {
            if (!(entries[i] >> PRESENT_BIT))
                continue;
            if (!count || !(entries[i - 1] >> PRESENT_BIT))
                runs[count++] = (struct iovec){(void *)(start + i * PAGE)};
            runs[count - 1].iov_len += PAGE;
        }
        struct iovec local = {buffer, sizeof buffer};
        if (count && process_vm_readv(pid, &local, 1, runs, count, 0) < 0)
            err(EXIT_FAILURE, "process_vm_readv");
    }
}

static void copy_process(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/pagemap", pid);
    int page_map = open(path, O_RDONLY);
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "r");
    if (page_map < 0 || !maps)
        err(EXIT_FAILURE, "%s", path);
    uint64_t start, end;
    char rights[5];
    while (fscanf(maps, "%" SCNx64 "-%" SCNx64 " %4s%*[^\n]", &start, &end, rights) == 3)
        if (rights[1] == 'w')
            copy_range(pid, page_map, start, end);
    fclose(maps);
}

static void copy_file(const char *path)
{
    int file = open(path, O_RDONLY);
    if (file < 0)
        err(EXIT_FAILURE, "%s", path);
    // A core has holes for what was never touched.
    for (off_t at = 0; (at = lseek(file, at, SEEK_DATA)) >= 0;) {
        for (off_t end = lseek(file, at, SEEK_HOLE), size; at < end; at += size)
            if ((size = pread(file, buffer, MIN((off_t)sizeof buffer, end - at), at)) <= 0)
                err(EXIT_FAILURE, "%s", path);
    }
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(EXIT_FAILURE, "usage: bulk_copy PID|FILE");
    char *rest;
    pid_t pid = (pid_t)strtol(argv[1], &rest, 10);
    double start = seconds();
    if (*rest)
        copy_file(argv[1]);
    else
        copy_process(pid);
    printf("%f\n", seconds() - start);
    return EXIT_SUCCESS;
}
