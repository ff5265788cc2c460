/// `api_calls FEATURE FILE TARGET [--profile PROFILE]`: what a program that links libawaitscope
/// does for a feature. FILE is the snapshot that `save` writes, or that `diff` starts from.
#include <awaitscope/comparison.h>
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

static struct ascope_snapshot *capture(const char *target, const char *profile,
                                       struct ascope_capture_options options)
{
    const char *paths[] = {profile, NULL};
    struct ascope_source *source;
    struct ascope_snapshot *snapshot;
    check(ascope_source_open(target, &(struct ascope_source_options){.profile_paths = paths},
                             &source));
    check(ascope_source_capture(source, &options, &snapshot));
    ascope_source_destroy(source);
    return snapshot;
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 6)
        errx(EXIT_FAILURE, "usage: api_calls FEATURE FILE TARGET [--profile PROFILE]");
    const char *feature = argv[1], *file = argv[2];
    bool saves = !strcmp(feature, "save");
    struct ascope_capture_options options = {.locals = !strcmp(feature, "locals"),
                                             .causes = saves || !strcmp(feature, "why")};
    struct ascope_snapshot *snapshot = capture(argv[3], argc == 6 ? argv[5] : NULL, options);
    const struct ascope_format *text;
    check(ascope_format_find("text", &text));
    if (saves)
        check(ascope_snapshot_save(snapshot, (struct ascope_save_options){0}, file));
    if (!strcmp(feature, "tree"))
        check(ascope_report(snapshot, text, &(struct ascope_report_options){ASCOPE_VIEW_TREE},
                            stdout));
    if (!strcmp(feature, "diff")) {
        struct ascope_snapshot *before = capture(file, NULL, options);
        check(ascope_report_changes(before, snapshot, text, &(struct ascope_report_options){0},
                                    stdout));
        ascope_snapshot_destroy(before);
    }
    ascope_snapshot_destroy(snapshot);
    return EXIT_SUCCESS;
}
