/// `awaitscope doctor`.
#include "own_commands.h"
#include "reading_options.h"
#include "tool_checks.h"

#include <errno.h>
#include <string.h>

#define SUMMARY "Check what works on this machine and with a target"

struct doctor {
    const struct command_host *host;
    const char *target; ///< or NULL
    struct ascope_source_options reading;
    bool is_json;
    const char *section;
    size_t check_count;
    bool has_failed;
};

enum key { KEY_FORMAT = 256 };

static const struct argp_option option_list[] = {
    {"format", KEY_FORMAT, "FORMAT", .doc = "text (the default) or json"},
    {0},
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type
static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct doctor *doctor = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &doctor->reading;
    else if (key == ARGP_KEY_ARG && !doctor->target)
        doctor->target = text;
    else if (key == KEY_FORMAT && (!strcasecmp(text, "text") || !strcasecmp(text, "json")))
        doctor->is_json = !strcasecmp(text, "json");
    else if (key == KEY_FORMAT)
        argp_error(state, "the format is text or json");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void start_section(struct doctor *doctor, const char *name, const char *heading,
                          const char *operand)
{
    FILE *out = doctor->host->out;
    if (!doctor->is_json) {
        fprintf(out, "%s%s", doctor->section ? "\n" : "", heading);
        ascope_write_escaped(out, operand);
        fputc('\n', out);
    }
    doctor->section = name;
}

static void print_check(void *context, const struct ascope_check *check)
{
    struct doctor *doctor = context;
    FILE *out = doctor->host->out;
    doctor->has_failed |= check->verdict == ASCOPE_FAILS;
    if (doctor->is_json) {
        fputs(doctor->check_count++ ? ",\n  " : "\n  ", out);
        doctor->has_failed |= !ascope_check_write_json(out, check, doctor->section);
    } else {
        ascope_check_write_text(out, check, doctor->host->colour);
    }
    fflush(out);
}

static void print_failure(struct doctor *doctor, const char *subject, struct ascope_error *error)
{
    print_check(doctor, &(struct ascope_check){ASCOPE_FAILS, subject, error->cause, error->remedy});
    ascope_error_destroy(error);
}

static void check_target(struct doctor *doctor, const struct ascope_check_listener *listener)
{
    start_section(doctor, "target", "Target ", doctor->target);
    struct ascope_source *source = NULL;
    struct ascope_error *err = ascope_source_open(doctor->target, &doctor->reading, &source);
    if (err)
        print_failure(doctor, "access", err);
    else
        ascope_check_source(source, listener);
    ascope_source_destroy(source);
}

static void check_profiles_alone(struct doctor *doctor)
{
    struct ascope_profiles *profiles;
    struct ascope_error *err = ascope_profiles_load(doctor->reading.profile_paths, &profiles);
    if (err)
        print_failure(doctor, "profiles", err);
    else
        print_check(doctor,
                    &(struct ascope_check){ASCOPE_WORKS, "profiles",
                                           "they are well formed; a target would try them"});
    ascope_profiles_destroy(profiles);
}

static void check_all(struct doctor *doctor)
{
    const struct ascope_check_listener listener = {print_check, doctor};
    if (doctor->is_json)
        fputs("{\"schema\": 1, \"checks\": [", doctor->host->out);
    start_section(doctor, "machine", "This machine", "");
    ascope_check_machine(&listener);
    check_tracing(&listener);
    check_gdb(&listener);
    if (doctor->target)
        check_target(doctor, &listener);
    else if (doctor->reading.profile_paths)
        check_profiles_alone(doctor);
    if (doctor->is_json)
        fputs("]}\n", doctor->host->out);
}

static int run(const struct command_host *host, int argc, char **argv)
{
    const struct argp parser = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "[TARGET]",
        .doc = SUMMARY ".\vThe exit status is 2 if a check has failed, and 0 if all are ok "
                       "or only limited.",
        .children = (const struct argp_child[]){{&reading_parser}, {0}},
    };
    struct doctor doctor = {host};
    doctor.has_failed = argp_parse(&parser, argc, argv, 0, NULL, &doctor);
    if (!doctor.has_failed)
        check_all(&doctor);
    reading_options_deinit(&doctor.reading);
    if (fflush(host->out) || ferror(host->out))
        doctor.has_failed = !command_refuse(host, "check the disk or the pipe",
                                            "cannot write the report: %s", strerror(errno));
    return doctor.has_failed ? EXIT_CANNOT : 0;
}

const struct own_command doctor_command = {"doctor", SUMMARY, run};
