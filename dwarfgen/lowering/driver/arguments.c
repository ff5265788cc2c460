#include "driver/arguments.h"

#include "base/files.h"

#include <fnmatch.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>

static const char COMPILER_OPTION[] = "--cc=";

static const char OPTIONS_WITH_VALUES[] =
    "-o -x -I -D -U -A -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix "
    "-iwithprefixbefore -isysroot -imultilib -MF -MT -MQ -MJ -L -l -T -u -z -e -B -Xlinker "
    "-Xassembler -Xpreprocessor -Xclang -mllvm -target --sysroot --param -aux-info -dumpbase "
    "-dumpbase-ext -dumpdir -specs -wrapper --serialize-diagnostics";

/// The first that matches counts.
static const struct {
    const char *pattern;
    enum role role;
} ROLES[] = {
    {"-@(c|S|E|M|MM|fsyntax-only|-emit-c)", ROLE_GOAL},
    {"-o*", ROLE_OUTPUT},
    {"-@(M*|Wp,-M*)", ROLE_DEPENDENCIES},
    {"-@(I*|D*|U*|A*|i*|Wp,*|Xpreprocessor|undef|nostdinc|H|C|CC|P|d[DMNIU])", ROLE_PREPROCESSOR},
    {"-@(l*|L*|T*|u|z|e|Wl,*|Xlinker|s|r|shared*|static*|pie|no-pie|rdynamic|nostdlib|"
     "nostartfiles|nodefaultlibs|fuse-ld=*|-ld-path=*|-rtlib=*|rtlib=*)",
     ROLE_LINKER},
    {"-@(Wa,*|Wno-*)", ROLE_OTHER},
    {"-@(W*|pedantic*|fanalyzer)", ROLE_WARNING},
    {"-@(B*|target|-target=*|-sysroot*|-gcc-toolchain=*|m64)", ROLE_TOOLCHAIN},
    {"-@(g*|-coverage|ftest-coverage|fstack-usage|fdump-*|save-temps*|ftime-*|fopt-info*|v)",
     ROLE_SIDE_OUTPUT},
    {"-@(f?(no-)@(short-wchar|signed-char|unsigned-char|ms-extensions)|"
     "mms-bitfields|mlong-double-*|mavx|mavx2|mavx512f)",
     ROLE_LAYOUT},
};

static const struct {
    const char *option;
    enum goal goal;
} GOALS[] = {
    {"-c", GOAL_OBJECT},          {"-S", GOAL_ASSEMBLY},     {"-fsyntax-only", GOAL_SYNTAX},
    {"--emit-c", GOAL_LOWERED_C}, {"-E", GOAL_PREPROCESSED}, {"-M", GOAL_PREPROCESSED},
    {"-MM", GOAL_PREPROCESSED},
};

static enum role role_of(const char *word)
{
    if (word[0] != '-' || !word[1])
        return ROLE_INPUT;
    for (size_t i = 0; i < sizeof ROLES / sizeof *ROLES; i++)
        if (fnmatch(ROLES[i].pattern, word, FNM_EXTMATCH) == 0)
            return ROLES[i].role;
    return ROLE_OTHER;
}

/// CC is not consulted: under make, that is awaitscope-cc itself.
static string_list split_compiler(const char *choice)
{
    string_list words = {0};
    char **split = buildargv(choice && *choice ? choice : "cc");
    for (char **word = split; *word; word++)
        vector_push(&words, format("%s", *word));
    freeargv(split);
    return words;
}

/// Replaces each @FILE by the words in it.
static string_list expand_words(int count, char **words)
{
    char **given = words;
    expandargv(&count, &words);
    string_list expanded = {0};
    for (int i = 1; i < count; i++)
        vector_push(&expanded, format("%s", words[i]));
    if (words != given)
        freeargv(words);
    return expanded;
}

struct invocation parse_arguments(int count, char **words)
{
    struct invocation invocation = {0};
    const char *compiler = getenv("AWAITSCOPE_CC");
    const char *language = NULL;
    string_list expanded = expand_words(count, words);
    VECTOR_EACH (word, &expanded) {
        struct argument argument = {role_of(*word), *word, .language = language};
        if (is_one_of(*word, OPTIONS_WITH_VALUES)) {
            if (word == &vector_last(&expanded))
                fail("missing argument to '%s'", *word);
            argument.value = *++word;
        }

        if (starts_with(argument.text, COMPILER_OPTION)) {
            compiler = argument.text + strlen(COMPILER_OPTION);
            continue;
        }
        if (starts_with(argument.text, "-x")) {
            language = argument.value ?: argument.text + 2;
            language = strcmp(language, "none") == 0 ? NULL : language;
            continue;
        }
        for (size_t i = 0; i < sizeof GOALS / sizeof *GOALS; i++)
            if (strcmp(argument.text, GOALS[i].option) == 0)
                invocation.goal = MAX(invocation.goal, GOALS[i].goal);
        if (argument.role == ROLE_OUTPUT)
            invocation.output = argument.value ?: argument.text + 2;
        invocation.input_count += argument.role == ROLE_INPUT;
        invocation.wants_help |= strcmp(argument.text, "--help") == 0;
        vector_push(&invocation.arguments, argument);
    }
    invocation.compiler = split_compiler(compiler);
    return invocation;
}

const struct argument *find_option(const struct invocation *invocation, const char *prefix)
{
    const struct argument *found = NULL;
    VECTOR_EACH (argument, &invocation->arguments)
        if (argument->role != ROLE_INPUT && starts_with(argument->text, prefix))
            found = argument;
    return found;
}

void add_options(string_list *command, const struct invocation *invocation, unsigned roles)
{
    VECTOR_EACH (argument, &invocation->arguments) {
        if (!(argument->role & roles))
            continue;
        vector_push(command, argument->text);
        if (argument->value)
            vector_push(command, argument->value);
    }
}

const char *c_language_of(const struct argument *input)
{
    if (input->language)
        return is_one_of(input->language, "c cpp-output") ? input->language : NULL;
    const char *extension = strrchr(input->text, '.') ?: "";
    return strcmp(extension, ".c") == 0 ? "c" : strcmp(extension, ".i") == 0 ? "cpp-output" : NULL;
}
