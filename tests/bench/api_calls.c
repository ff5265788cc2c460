/// `api_calls FEATURE TARGET [FILE]`: what a program that links libawaitscope does for a feature.
/// It prints the number of tasks.
#include <awaitscope/report.h>
#include <awaitscope/saved.h>
#include <awaitscope/source.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

static void check(struct ascope_error *error)
{
    if (error)
        errx(EXIT_FAILURE, "%s", error->cause);
}

static struct ascope_snapshot *capture(const char *target, struct ascope_capture_options options)
{
    struct ascope_source *source;
    struct ascope_snapshot *snapshot;
    check(ascope_source_open(target, NULL, &source));
    check(ascope_source_capture(source, &options, &snapshot));
    ascope_source_destroy(source);
    return snapshot;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(EXIT_FAILURE, "usage: api_calls FEATURE TARGET [FILE]");
    const char *feature = argv[1];
    bool saves = !strcmp(feature, "save");
    struct ascope_capture_options options = {.locals = !strcmp(feature, "locals"),
                                             .causes = saves || !strcmp(feature, "why")};
    struct ascope_snapshot *snapshot = capture(argv[2], options);
    if (saves)
        check(ascope_snapshot_save(snapshot, (struct ascope_save_options){0}, argv[3]));
    if (!strcmp(feature, "tree")) {
        const struct ascope_format *text;
        check(ascope_format_find("text", &text));
        check(ascope_report(snapshot, text, &(struct ascope_report_options){ASCOPE_VIEW_TREE},
                            stdout));
    }
    printf("%zu\n", snapshot->task_count);
    ascope_snapshot_destroy(snapshot);
    return EXIT_SUCCESS;
}
