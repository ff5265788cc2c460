#include "commands.h"

#include <argp.h>
#include <awaitscope/report.h>
#include <string.h>

__attribute__((visibility("default"))) const char *argp_program_version =
    "awaitscope " AWAITSCOPE_VERSION;

static const struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"dump", "Print every task's backtrace, identical ones grouped", run_dump},
    {"tree", "Print who awaits whom, from the roots down", run_tree},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

void print_problem(const char *label, const struct ascope_error *problem)
{
    fprintf(stderr, "awaitscope: %s", label);
    ascope_write_escaped(stderr, problem->cause);
    if (problem->remedy) {
        fputs("\n  ", stderr);
        ascope_write_escaped(stderr, problem->remedy);
    }
    fputc('\n', stderr);
}

int fail(struct ascope_error *error)
{
    print_problem("", error);
    ascope_error_destroy(error);
    return EXIT_CANNOT;
}

static error_t parse_command(int key, char *word, struct argp_state *state)
{
    if (key == ARGP_KEY_NO_ARGS)
        argp_state_help(state, stderr, ARGP_HELP_STD_HELP | ARGP_HELP_EXIT_ERR);
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    for (const struct command *command = commands; command < commands + COMMAND_COUNT; command++) {
        if (strcmp(command->name, word) != 0)
            continue;
        char name[32];
        snprintf(name, sizeof name, "awaitscope %s", command->name);
        char **arguments = &state->argv[state->next - 1];
        arguments[0] = name;
        *(int *)state->input = command->run(state->argc - state->next + 1, arguments);
        arguments[0] = word;
        state->next = state->argc;
        return 0;
    }
    argp_error(state, "there is no command \"%s\"", word);
    return EINVAL;
}

int main(int argc, char **argv)
{
    struct argp_option listing[COMMAND_COUNT + 3] = {{.doc = "Commands:", .group = 1}};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        listing[i + 1] = (struct argp_option){.name = commands[i].name,
                                              .flags = OPTION_DOC | OPTION_NO_USAGE,
                                              .doc = commands[i].summary};
    listing[COMMAND_COUNT + 1] = (struct argp_option){.doc = "Options:", .group = -1};
    const struct argp parser = {
        .options = listing,
        .parser = parse_command,
        .args_doc = "COMMAND TARGET",
        .doc = "Async backtraces of a running program or a core file.\v"
               "TARGET is a process id or the path of a core. `awaitscope COMMAND --help` lists a "
               "command's options.",
    };
    int status = EXIT_CANNOT;
    argp_err_exit_status = EXIT_CANNOT;
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &status);
    return status;
}
