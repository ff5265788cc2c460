// Counts the tasks at each await, the busiest first, in any target that awaitscope reads.
//
//   cc busiest_awaits.c $(pkg-config --cflags --libs awaitscope) -o busiest_awaits
#include <awaitscope/report.h>
#include <awaitscope/source.h>
#include <stdlib.h>

struct tally {
    const struct ascope_site *site;
    size_t tasks;
};

static int busiest_first(const void *left, const void *right)
{
    const struct tally *one = left, *other = right;
    return (one->tasks < other->tasks) - (one->tasks > other->tasks);
}

static int print_counts(const struct ascope_snapshot *snapshot)
{
    struct tally *tallies = calloc(snapshot->site_count + 1, sizeof *tallies);
    if (!tallies)
        return EXIT_FAILURE;
    for (size_t i = 0; i < snapshot->task_count; i++) {
        // Frames are in pre-order, so the last one ends a branch. Its callers lead to user code.
        struct ascope_frame_tree tree = snapshot->tasks[i].frames;
        uint32_t frame = tree.count ? tree.first + tree.count - 1 : ASCOPE_NONE;
        while (frame != ASCOPE_NONE && snapshot->sites[snapshot->frames[frame].site].library)
            frame = snapshot->frames[frame].parent;
        if (frame == ASCOPE_NONE)
            continue;
        uint32_t site = snapshot->frames[frame].site;
        tallies[site].site = &snapshot->sites[site];
        tallies[site].tasks++;
    }
    qsort(tallies, snapshot->site_count, sizeof *tallies, busiest_first);
    for (const struct tally *tally = tallies; tally->tasks; tally++) {
        printf("%zu ", tally->tasks);
        ascope_write_escaped(stdout, tally->site->function ? tally->site->function : "?");
        printf(":%u\n", tally->site->line);
    }
    free(tallies);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: busiest_awaits PID|FILE\n", stderr);
        return EXIT_FAILURE;
    }
    struct ascope_source *source = NULL;
    struct ascope_snapshot *snapshot = NULL;
    struct ascope_error *err = ascope_source_open(argv[1], NULL, &source);
    if (!err)
        err = ascope_source_capture(source, NULL, &snapshot);
    ascope_source_destroy(source);
    if (err) {
        ascope_write_escaped(stderr, err->cause);
        fputc('\n', stderr);
        ascope_error_destroy(err);
        return EXIT_FAILURE;
    }
    int status = print_counts(snapshot);
    ascope_snapshot_destroy(snapshot);
    return status;
}
