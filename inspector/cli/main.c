#include "own_commands.h"
#include "terminal_host.h"

#include <argp.h>
#include <string.h>

__attribute__((visibility("default"))) const char *argp_program_version =
    "awaitscope " AWAITSCOPE_VERSION;

extern const struct own_command top_command, save_command, diff_command, serve_command,
    trace_command, doctor_command, gdb_command;
static const struct own_command *const own_commands[] = {
    &top_command,   &save_command,   &diff_command, &serve_command,
    &trace_command, &doctor_command, &gdb_command};

enum { OWN_COUNT = sizeof own_commands / sizeof *own_commands };

static const struct own_command *find_own_command(const char *name)
{
    for (size_t i = 0; i < OWN_COUNT; i++)
        if (!strcmp(own_commands[i]->name, name))
            return own_commands[i];
    return NULL;
}

static const struct command *find_report_command(const char *name)
{
    const struct command *command = report_commands;
    while (command->name && strcmp(command->name, name) != 0)
        command++;
    return command->name ? command : NULL;
}

/// Leaves in the input the index of the command's name. What follows that is the command's.
static error_t parse_command(int key, char *word, struct argp_state *state)
{
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP | ARGP_HELP_EXIT_ERR);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (!find_report_command(word) && !find_own_command(word))
        argp_error(state, "there is no command \"%s\"", word);
    *(int *)state->input = state->next - 1;
    state->next = state->argc;
    return 0;
}

static struct argp_option list_command(const char *name, const char *summary)
{
    return (struct argp_option){name, .flags = OPTION_DOC | OPTION_NO_USAGE, .doc = summary};
}

int main(int argc, char **argv)
{
    struct command_host host = terminal_host();
    size_t count = 0;
    while (report_commands[count].name)
        count++;
    struct argp_option listing[count + OWN_COUNT + 3], *row = listing;
    *row++ = (struct argp_option){.doc = "Commands:", .group = 1};
    for (size_t i = 0; i < count; i++)
        *row++ = list_command(report_commands[i].name, report_commands[i].summary);
    for (size_t i = 0; i < OWN_COUNT; i++)
        *row++ = list_command(own_commands[i]->name, own_commands[i]->summary);
    *row++ = (struct argp_option){.doc = "Options:", .group = -1};
    *row = (struct argp_option){0};
    const struct argp parser = {
        .options = listing,
        .parser = parse_command,
        .args_doc = "COMMAND TARGET\ngdb [ARGUMENT...]",
        .doc = "Async backtraces of a running program or a core file.\v"
               "TARGET is a process id, or the path of a core, a saved snapshot or a JVM's heap "
               "dump. `awaitscope COMMAND --help` lists a command's options.",
    };
    int first = 0;
    argp_err_exit_status = EXIT_CANNOT;
    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &first))
        return EXIT_CANNOT;
    const struct own_command *own = find_own_command(argv[first]);
    if (!own)
        return command_run(find_report_command(argv[first]), &host, argc - first, argv + first);
    // argp calls the program by its first argument.
    char name[64];
    snprintf(name, sizeof name, "%s %s", host.name, own->name);
    argv[first] = name;
    return own->run(&host, argc - first, argv + first);
}
