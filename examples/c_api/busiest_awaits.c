// Counts the tasks at each await, in any target that awaitscope reads.
//
//   cc busiest_awaits.c $(pkg-config --cflags --libs awaitscope) -o busiest_awaits
#include <awaitscope/report.h>
#include <awaitscope/source.h>
#include <stdlib.h>

static int print_counts(const struct ascope_snapshot *snapshot)
{
    size_t *counts = calloc(snapshot->site_count + 1, sizeof *counts);
    if (!counts)
        return EXIT_FAILURE;
    for (size_t i = 0; i < snapshot->task_count; i++) {
        // Frames are in pre-order, so the last one ends a branch. Its callers lead to user code.
        struct ascope_frame_tree tree = snapshot->tasks[i].frames;
        uint32_t frame = tree.count ? tree.first + tree.count - 1 : ASCOPE_NONE;
        while (frame != ASCOPE_NONE && snapshot->sites[snapshot->frames[frame].site].library)
            frame = snapshot->frames[frame].parent;
        if (frame != ASCOPE_NONE)
            counts[snapshot->frames[frame].site]++;
    }
    for (size_t i = 0; i < snapshot->site_count; i++) {
        const struct ascope_site *site = &snapshot->sites[i];
        if (!counts[i])
            continue;
        printf("%zu ", counts[i]);
        ascope_write_escaped(stdout, site->function ? site->function : "?");
        printf(":%u\n", site->line);
    }
    free(counts);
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
