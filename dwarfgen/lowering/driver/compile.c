#include "driver/compile.h"

#include "base/files.h"
#include "driver/references.h"
#include "driver/temporaries.h"
#include "driver/tools.h"

#include <sys/stat.h>
#include <unistd.h>

string_list compiler_command(const struct driver *driver, unsigned roles)
{
    string_list command = {0};
    VECTOR_EACH (word, &driver->invocation.compiler)
        vector_push(&command, *word);
    add_options(&command, &driver->invocation, roles);
    if (roles & ROLE_PREPROCESSOR)
        VECTOR_EACH (word, &driver->installation.header_options)
            vector_push(&command, *word);
    return command;
}

static const char *with_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(basename(path), '.') ?: strchr(path, '\0');
    return format("%.*s%s", (int)(dot - path), path, extension);
}

const char *renamed(const char *path, const char *extension)
{
    return with_extension(basename(path), extension);
}

struct async_source preprocess(const struct driver *driver, const struct argument *input)
{
    struct async_source source = {input, input->text};
    if (strcmp(c_language_of(input), "c") == 0) {
        source.preprocessed = temporary_path("preprocessed.i");
        string_list command = compiler_command(driver, ROLE_PREPROCESSOR | ROLES_FOR_ANY_COMPILE);
        ADD_WORDS(&command, "-DASCOPE_LOWERING", "-w", "-E", "-x", "c", input->text, "-o",
                  source.preprocessed);
        if (run_tool(command, "/dev/null") != 0)
            return source;
    }
    if (access(source.preprocessed, R_OK) != 0)
        return source;
    size_t size;
    const char *text = read_file(source.preprocessed, &size);
    source.has_async_code = strstr(text, "__ascope_") && strstr(text, "#pragma awaitscope");
    source.is_clang = strstr(text, "#pragma awaitscope clang");
    return source;
}

/// The compiler would name the file and its target after an output that it is not given here.
static void add_dependency_names(string_list *command, const struct invocation *invocation,
                                 const struct argument *input)
{
    if (!find_option(invocation, "-MD") && !find_option(invocation, "-MMD"))
        return;
    const char *target = invocation->output ?: renamed(input->text, ".o");
    if (!find_option(invocation, "-MF"))
        ADD_WORDS(command, "-MF", with_extension(target, ".d"));
    if (!find_option(invocation, "-MT") && !find_option(invocation, "-MQ"))
        ADD_WORDS(command, "-MQ", target);
}

static bool asks_for_warnings(const struct invocation *invocation)
{
    VECTOR_EACH (argument, &invocation->arguments)
        if (argument->role == ROLE_WARNING)
            return true;
    return false;
}

static pid_t start_check(const struct driver *driver, const struct async_source *source)
{
    const struct invocation *invocation = &driver->invocation;
    string_list command = compiler_command(driver, ROLE_PREPROCESSOR | ROLE_DEPENDENCIES |
                                                       ROLE_WARNING | ROLES_FOR_ANY_COMPILE);
    add_dependency_names(&command, invocation, source->input);
    if (source->is_clang)
        ADD_WORDS(&command, "-Qunused-arguments");
    // Many of GCC's warnings come from its optimizer.
    if (!source->is_clang && asks_for_warnings(invocation) && invocation->goal < GOAL_SYNTAX)
        ADD_WORDS(&command, "-fno-lto", "-S", "-o", "/dev/null");
    else
        ADD_WORDS(&command, "-fsyntax-only");
    ADD_WORDS(&command, "-x", "c", source->input->text);
    return start_tool(command, NULL);
}

static int lower(const struct driver *driver, const struct async_source *source,
                 const char *lowered, const char *description, const char *log)
{
    const struct invocation *invocation = &driver->invocation;
    string_list command = {0};
    ADD_WORDS(&command, driver->installation.lowerer,
              invocation->goal == GOAL_LOWERED_C ? "--for-people" : "--for-compiler",
              source->preprocessed, lowered, description ?: "",
              format("%s %s", source->input->text, invocation->output ?: ""));
    add_options(&command, invocation, ROLE_LAYOUT);
    return run_tool(command, log);
}

static int generate_code(const struct driver *driver, const struct async_source *source,
                         const char *lowered, const char *output, const char *log)
{
    string_list command = compiler_command(driver, ROLE_SIDE_OUTPUT | ROLES_FOR_ANY_COMPILE);
    // The description can be merged only with machine code.
    ADD_WORDS(&command, "-w", "-fno-lto");
    if (source->is_clang)
        ADD_WORDS(&command, "-fbracket-depth=4096");
    ADD_WORDS(&command, driver->invocation.goal == GOAL_ASSEMBLY ? "-S" : "-c", "-x", "cpp-output",
              lowered, "-o", output);
    return run_tool(command, log);
}

static void copy_file(const char *from, const char *to)
{
    size_t size;
    const char *contents = read_file(from, &size);
    write_file(to, contents, size);
}

/// An object of debug info alone would be dropped from an archive, and by --gc-sections.
static int merge_description(const struct driver *driver, const char *object,
                             const char *description, const char *log)
{
    struct stat status;
    if (stat(object, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    turn_pointers_into_references(object);
    hide_temporaries(object);
    const char *merged = temporary_path("merged.o");
    string_list command = compiler_command(driver, ROLE_TOOLCHAIN);
    ADD_WORDS(&command, "-r", "-nostdlib", "-no-pie", "-w", "-Wl,--build-id=none", object,
              description, "-o", merged);
    int result = run_tool(command, log);
    if (result == 0)
        copy_file(merged, object);
    return result;
}

static bool wants_description(const struct invocation *invocation)
{
    const struct argument *debug = find_option(invocation, "-g");
    return invocation->goal <= GOAL_OBJECT && !(debug && strcmp(debug->text, "-g0") == 0);
}

int compile_async(const struct driver *driver, const struct async_source *source,
                  const char *output)
{
    enum goal goal = driver->invocation.goal;
    const char *log = temporary_path("log");
    const char *lowered = temporary_path("lowered.i");
    const char *description =
        wants_description(&driver->invocation) ? temporary_path("frames.o") : NULL;
    pid_t check = source->preprocessed != source->input->text ? start_check(driver, source) : 0;

    int status = lower(driver, source, lowered, description, log);
    if (goal < GOAL_SYNTAX) {
        set_unfinished_output(output);
        status = status ?: generate_code(driver, source, lowered, output, log);
    }
    if (description)
        status = status ?: merge_description(driver, output, description, log);

    // If the program is wrong as ordinary C, whatever else was said only repeats that.
    int verdict = check ? wait_for_tool(check) : 0;
    if (verdict == 0)
        show_log(log);
    if (verdict || status)
        return verdict ?: status;
    if (goal == GOAL_LOWERED_C)
        copy_file(lowered, output);
    set_unfinished_output(NULL);
    return 0;
}
