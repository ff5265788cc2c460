#include "output_file.h"

#include "report_options.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return path && other && !stat(path, &a) && !stat(other, &b) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool is_among(const char *path, const char *const *list)
{
    for (; list && *list; list++)
        if (is_same_file(path, *list))
            return true;
    return false;
}

bool output_spares_inputs(const struct command_host *host, const struct report_request *request)
{
    const char *path = request->output;
    bool is_input = is_same_file(path, request->target) ||
                    is_same_file(path, request->reading.executable) ||
                    is_among(path, request->reading.profile_paths) || is_among(path, host->inputs);
    for (size_t i = 0; i < request->later_count; i++)
        is_input |= is_same_file(path, request->later_targets[i]);
    return !is_input || command_refuse(host, "give the output a name of its own",
                                       "-o names a file that is being read");
}

bool output_may_replace(const struct command_host *host, const char *path)
{
    struct stat status;
    bool is_regular = path && !stat(path, &status) && S_ISREG(status.st_mode);
    int descriptor = is_regular ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return true;
    char magic[SELFMAG];
    bool is_elf = read(descriptor, magic, SELFMAG) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
    close(descriptor);
    return !is_elf ||
           command_refuse(host, "give the output a name of its own",
                          "-o would replace %s, which is a program, a library or a core", path);
}

static bool complain(const struct output_file *file)
{
    return command_refuse(file->host, "choose a place with room, where you may write",
                          "cannot write %s: %m", file->name);
}

static FILE *open_draft(struct output_file *file, const char *path, const struct stat *existing,
                        bool is_private)
{
    file->final_path = existing ? realpath(path, NULL) : strdup(path);
    if (!file->final_path || asprintf(&file->draft_path, "%s.XXXXXX", file->final_path) < 0) {
        file->draft_path = NULL;
        return NULL;
    }
    int descriptor = mkostemp(file->draft_path, O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    mode_t mask = umask(0);
    umask(mask);
    if (!is_private)
        fchmod(descriptor, existing ? existing->st_mode & 0777 : 0666 & ~mask);
    return fdopen(descriptor, "w");
}

bool output_file_open(struct output_file *file, const struct command_host *host, const char *path,
                      bool is_private)
{
    *file = (struct output_file){host, host->out, path ? path : "the output"};
    if (!output_may_replace(host, path))
        return false;
    struct stat status;
    bool exists = path && !stat(path, &status);
    if (exists && (!S_ISREG(status.st_mode) || !strncmp(path, "/dev/std", strlen("/dev/std"))))
        file->stream = fopen(path, "we");
    else if (path)
        file->stream = open_draft(file, path, exists ? &status : NULL, is_private);
    if (file->stream) {
        if (path)
            setvbuf(file->stream, file->buffer, _IOFBF, sizeof file->buffer);
        __fsetlocking(file->stream, FSETLOCKING_BYCALLER);
        return true;
    }
    complain(file);
    free(file->final_path);
    free(file->draft_path);
    return false;
}

int output_file_close(struct output_file *file, struct ascope_error *err)
{
    bool keep = !err, is_written = !ferror(file->stream);
    is_written &= !(file->stream == file->host->out ? fflush : fclose)(file->stream);
    if (keep && (!is_written || (file->draft_path && rename(file->draft_path, file->final_path))))
        keep = complain(file);
    if (!keep && file->draft_path)
        unlink(file->draft_path);
    free(file->final_path);
    free(file->draft_path);
    return err ? command_fail(file->host, err) : keep ? EXIT_SUCCESS : EXIT_CANNOT;
}
