/// awaitscope-dwarfgen: a frame description in YAML or JSON becomes a linkable object.
#include "reader.h"
#include "vocabulary.h"

#include <argp.h>
#include <ctype.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FORMAT_VERSION = 1 };
enum { VERSION, MACHINE, SOURCE, DIRECTORY, ANCHOR, TYPES, COROUTINES };
static const char *const KEYS[] = {"version", "machine", "file",       "directory",
                                   "anchor",  "types",   "coroutines", NULL};

/// In the order of enum ascope_dwarfgen_machine, from ASCOPE_DWARFGEN_X86_64 on.
static const char *const MACHINES[] = {"x86-64", "aarch64", NULL};

struct arguments {
    const char *input, *output;
    enum ascope_dwarfgen_machine machine;
    bool only_check;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    switch (key) {
    case 'o':
        arguments->output = value;
        return 0;
    case 'c':
        arguments->only_check = true;
        return 0;
    case 'm':
        if (!MACHINES[find_word(MACHINES, value)])
            argp_error(state, "unknown machine \"%s\": use x86-64 or aarch64", value);
        arguments->machine = ASCOPE_DWARFGEN_X86_64 + find_word(MACHINES, value);
        return 0;
    case ARGP_KEY_ARG:
        if (arguments->input)
            argp_error(state, "give one description at a time");
        arguments->input = value;
        return 0;
    case ARGP_KEY_END:
        if (!arguments->input)
            argp_error(state, "name a description");
        if (!arguments->output == !arguments->only_check)
            argp_error(state, "give either -o OBJECT or --check");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct arguments parse_arguments(int argc, char **argv)
{
    static const struct argp_option OPTIONS[] = {
        {"output", 'o', "OBJECT", 0, "Write the object here"},
        {"machine", 'm', "NAME", 0, "x86-64 or aarch64, whatever the description says"},
        {"check", 'c', NULL, 0, "Only check the description"},
        {0},
    };
    static const struct argp PARSER = {
        OPTIONS, parse_option, "FILE -o OBJECT",
        "Turns a description of coroutine frames, in YAML or JSON, into an object with DWARF to "
        "link into your program.\vA FILE of - is standard input. The format is in "
        "docs/reference/frame-descriptions.md."};
    argp_program_version = "awaitscope-dwarfgen " AWAITSCOPE_VERSION;
    argp_err_exit_status = EXIT_TROUBLE;
    struct arguments arguments = {0};
    argp_parse(&PARSER, argc, argv, 0, NULL, &arguments);
    return arguments;
}

void reader_check(const struct reader *reader)
{
    const struct ascope_dwarfgen_error *error = ascope_dwarfgen_first_error(reader->gen);
    if (error)
        document_refuse(reader->document,
                        (struct mark){error->origin >> 32, (uint32_t)error->origin}, "%s%s%s",
                        error->place, *error->place ? ": " : "", error->cause);
}

static void read_input(struct document *document, const struct arguments *arguments)
{
    bool is_standard_input = !strcmp(arguments->input, "-");
    document->path = is_standard_input ? "<stdin>" : arguments->input;
    FILE *file = is_standard_input ? stdin : fopen(arguments->input, "r");
    struct stat input, output;
    if (!file || fstat(fileno(file), &input) != 0)
        document_refuse(document, (struct mark){0}, "%m");
    if (arguments->output && S_ISREG(input.st_mode) && stat(arguments->output, &output) == 0 &&
        input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        document_refuse(document, (struct mark){0},
                        "the object would replace the description: give -o another path");
    document_read(document, file);
    fclose(file);
}

static const char *source_directory(struct document *document, const char *given)
{
    if (given && *given == '/')
        return given;
    char *folder =
        realpath(dirname(document_copy(document, document->path, strlen(document->path))), NULL);
    if (!folder)
        document_refuse(document, (struct mark){0}, "cannot find its folder: %m");
    char *path = document_allocate(document, strlen(folder) + strlen(given ?: "") + sizeof "/");
    sprintf(path, "%s%s%s", folder, given ? "/" : "", given ?: "");
    free(folder);
    return path;
}

static const char *default_anchor(struct document *document, const char *file_name)
{
    static const char PREFIX[] = "ascope_frames_";
    char *anchor = document_allocate(document, sizeof PREFIX + strlen(file_name));
    char *end = stpcpy(anchor, PREFIX);
    for (const char *next = file_name; *next && *next != '.'; next++)
        *end++ = isalnum((unsigned char)*next) ? *next : '_';
    return anchor;
}

/// The version is read ahead of the other keys, which a later version may have added.
static void check_version(const struct document *document)
{
    if (document->root->kind != NODE_MAPPING)
        return;
    for (const struct node *key = document->root->first; key; key = key->next->next) {
        if (key->kind != NODE_SCALAR || find_word(KEYS, key->text) != VERSION)
            continue;
        const char *version = node_text(document, key->next, "the version");
        if (parse_integer(document, key->next->mark, version, false) != FORMAT_VERSION)
            document_refuse(document, key->next->mark,
                            "the description is of version %s, and this program reads version %d",
                            version, FORMAT_VERSION);
    }
}

static void read_description(struct reader *reader, enum ascope_dwarfgen_machine machine)
{
    struct document *document = reader->document;
    check_version(document);
    struct record record;
    record_read(&record, document, document->root, "the description", KEYS);
    record_require(&record, 1 << VERSION | 1 << COROUTINES);
    enum ascope_dwarfgen_machine described =
        record.values[MACHINE] ? ASCOPE_DWARFGEN_X86_64 + record_word(&record, MACHINE, MACHINES)
                               : HOST_MACHINE;
    reader->machine = machine ?: described;

    const char *slash = strrchr(document->path, '/');
    const char *file_name = slash ? slash + 1 : document->path;
    struct ascope_dwarfgen_options options = {
        .struct_size = sizeof options,
        .name = file_name,
        .directory = source_directory(document, record_text(&record, DIRECTORY)),
        .anchor = record_text(&record, ANCHOR) ?: default_anchor(document, file_name),
        .machine = reader->machine,
    };
    reader->gen = ascope_dwarfgen_create(&options);
    read_definitions(reader, record_items(&record, TYPES), record_items(&record, COROUTINES),
                     record_text(&record, SOURCE));
}

int main(int argc, char **argv)
{
    struct arguments arguments = parse_arguments(argc, argv);
    struct document document = {0};
    read_input(&document, &arguments);

    struct reader reader = {.document = &document};
    read_description(&reader, arguments.machine);
    dwarfgen_pool_deinit(&document.pool);
    if (arguments.only_check ? ascope_dwarfgen_check(reader.gen)
                             : ascope_dwarfgen_write_object(reader.gen, arguments.output))
        reader_check(&reader);
    ascope_dwarfgen_destroy(reader.gen);
    return 0;
}
