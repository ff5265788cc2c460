/// awaitscope-cc: lowers the C files that have async code, and leaves all else to the compiler.
#include "base/files.h"
#include "driver/compile.h"
#include "driver/tools.h"

#include <stdlib.h>
#include <sys/stat.h>

static const char HELP[] =
    "Usage: awaitscope-cc [OPTION...] FILE...\n"
    "Compiles and links C like cc, with the async functions of <awaitscope/async.h>.\n"
    "\n"
    "  --cc=PROGRAM   the gcc or clang to use; by default $AWAITSCOPE_CC, or else cc\n"
    "  --emit-c       write the lowered source to standard output, or to the file after -o\n"
    "  --help         show this\n"
    "\n"
    "All other options are the compiler's.\n";

// Set for the tools that the driver runs.
static const char NESTING_VARIABLE[] = "AWAITSCOPE_CC_IS_RUNNING";

/// Standard input can be read only once.
static void keep_standard_input(struct driver *driver, struct argument *input)
{
    size_t size;
    const char *contents = read_file("-", &size);
    input->text = temporary_path("stdin");
    FILE *file = create_file(input->text);
    fputs("#line 1 \"<stdin>\"\n", file);
    fwrite(contents, 1, size, file);
    close_file(file, input->text);
    ADD_WORDS(&driver->installation.header_options, "-iquote", ".");
}

static bool is_same_file(const char *left, const char *right)
{
    struct stat a;
    struct stat b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static const char *output_for(const struct invocation *invocation, const struct argument *input)
{
    if (invocation->output && is_same_file(invocation->output, input->text))
        fail("input file '%s' is the same as output file", input->text);
    if (invocation->goal == GOAL_PROGRAM)
        return temporary_path(renamed(input->text, ".o"));
    if (invocation->output && invocation->input_count > 1 && invocation->goal != GOAL_SYNTAX)
        fail("cannot specify '-o' with '-c', '-S' or '--emit-c' and multiple files");
    if (invocation->goal == GOAL_LOWERED_C)
        return invocation->output ?: "-";
    return invocation->output
               ?: renamed(input->text, invocation->goal == GOAL_ASSEMBLY ? ".s" : ".o");
}

/// Replaces each input that has async code by its object, or drops it if nothing is to be linked.
static int lower_inputs(struct driver *driver)
{
    struct invocation *invocation = &driver->invocation;
    int status = 0;
    VECTOR_EACH (input, &invocation->arguments) {
        if (input->role != ROLE_INPUT || !c_language_of(input))
            continue;
        if (strcmp(input->text, "-") == 0)
            keep_standard_input(driver, input);
        struct async_source source = preprocess(driver, input);
        if (!source.has_async_code && invocation->goal != GOAL_LOWERED_C)
            continue;
        const char *output = output_for(invocation, input);
        status = compile_async(driver, &source, output) ?: status;
        *input = (struct argument){invocation->goal == GOAL_PROGRAM ? ROLE_INPUT : 0, output};
    }
    return status;
}

#ifdef __aarch64__
static const char OWN_TARGET[] = "#define __aarch64__ ";
#else
static const char OWN_TARGET[] = "#define __x86_64__ ";
#endif

/// A linker that meets our executor then says only that its format is wrong.
static void explain_other_target(const struct driver *driver)
{
    const char *macros = temporary_path("macros");
    string_list command = compiler_command(driver, ROLES_FOR_ANY_COMPILE);
    ADD_WORDS(&command, "-E", "-dM", "-x", "c", "/dev/null", "-o", macros);
    if (run_tool(command, temporary_path("macros.log")) == 0 &&
        !strstr(read_file(macros, &(size_t){0}), OWN_TARGET))
        fputs("awaitscope-cc: note: the executor that I link is not for this compiler's target\n"
              "  name the target's libawaitscope-executor.a and libawaitscope-hooks.a too\n",
              stderr);
}

/// The user's own command, with what is left of its inputs.
static int run_compiler(const struct driver *driver)
{
    const struct invocation *invocation = &driver->invocation;
    string_list command = compiler_command(driver, 0);
    const char *language = NULL;
    size_t input_count = 0;
    VECTOR_EACH (argument, &invocation->arguments) {
        if (argument->role == ROLE_INPUT && argument->language != language) {
            language = argument->language;
            ADD_WORDS(&command, "-x", language ?: "none");
        }
        input_count += argument->role == ROLE_INPUT;
        if (argument->role)
            ADD_WORDS(&command, argument->text, argument->value);
    }
    if (invocation->input_count && !input_count)
        return 0;

    if (input_count)
        VECTOR_EACH (word, &driver->installation.header_options)
            vector_push(&command, *word);
    // So that what -E writes can be compiled later.
    if (invocation->goal == GOAL_PREPROCESSED)
        ADD_WORDS(&command, "-DASCOPE_LOWERING");
    const struct argument *partial = find_option(invocation, "-r");
    bool links = input_count && invocation->goal == GOAL_PROGRAM && !(partial && !partial->text[2]);
    if (links) {
        // Archives add nothing to a program that has no async code. Exporting the executor lets a
        // library that is loaded later share it.
        ADD_WORDS(&command, "-Wl,--export-dynamic-symbol=ascope_*");
        VECTOR_EACH (library, &driver->installation.libraries)
            ADD_WORDS(&command, "-Xlinker", *library);
    }
    int status = run_tool(command, NULL);
    if (status && links)
        explain_other_target(driver);
    return status;
}

int main(int count, char **words)
{
    struct driver driver = {parse_arguments(count, words), find_installation()};
    if (driver.invocation.wants_help) {
        fputs(HELP, stdout);
        return 0;
    }
    if (getenv(NESTING_VARIABLE))
        fail("the compiler underneath is awaitscope-cc itself\n"
             "  choose gcc or clang with --cc=PROGRAM or AWAITSCOPE_CC");
    setenv(NESTING_VARIABLE, "1", 1);

    enum goal goal = driver.invocation.goal;
    if (goal == GOAL_LOWERED_C && !driver.invocation.input_count)
        fail("no input files");
    int status = goal == GOAL_PREPROCESSED ? 0 : lower_inputs(&driver);
    if (goal == GOAL_LOWERED_C || (status && goal == GOAL_PROGRAM))
        return status;
    return run_compiler(&driver) ?: status;
}
