#include "debuginfo/debug_server.h"

#include "base/clock.h"
#include "base/error.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>

/// The library's own default is 90 s, three times over, for each file.
enum { USUAL_PATIENCE_SECONDS = 10 };

#define CLIENT_FUNCTIONS(F) F(begin) F(end) F(find_debuginfo) F(find_executable) F(set_progressfn)

struct client_library {
#define DECLARE(name) typeof(debuginfod_##name) *(name);
    CLIENT_FUNCTIONS(DECLARE)
#undef DECLARE
};

struct transfer {
    const struct ascope_file_search *search;
    long patience_seconds;
    long received;
    uint64_t last_advance;
    bool has_stalled;
};

/// The callback would need the library's own accessor to get at its user data.
static _Thread_local struct transfer *current_transfer;

static bool load_library(struct client_library *library)
{
    void *handle = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
    bool is_whole = handle;
#define FIND(name) is_whole = is_whole && (library->name = dlsym(handle, "debuginfod_" #name));
    CLIENT_FUNCTIONS(FIND)
#undef FIND
    return is_whole;
}

static struct ascope_error *loading_error(void)
{
    return error_format(ASCOPE_SYSTEM, "install libdebuginfod, or unset DEBUGINFOD_URLS",
                        "cannot ask debuginfod: %s", dlerror());
}

bool debug_server_is_set(void)
{
    const char *servers = secure_getenv(DEBUGINFOD_URLS_ENV_VAR);
    return servers && servers[strspn(servers, " ")];
}

struct ascope_error *debug_server_check_client(void)
{
    return load_library(&(struct client_library){0}) ? NULL : loading_error();
}

static void report(const struct ascope_file_search *search, const char *stage, double fraction)
{
    if (search->progress)
        search->progress(search->progress_context, stage, fraction);
}

static int watch_transfer(debuginfod_client *client, long received, long total)
{
    (void)client;
    struct transfer *transfer = current_transfer;
    // Until a server has answered, `received` counts the rounds of waiting and `total` is 0.
    if (total > 0 && received != transfer->received) {
        transfer->received = received;
        transfer->last_advance = clock_now();
        report(transfer->search, "downloading from debuginfod", (double)received / (double)total);
    }
    transfer->has_stalled |=
        (clock_now() - transfer->last_advance) / SECOND >= (uint64_t)transfer->patience_seconds;
    return transfer->has_stalled;
}

static long patience_seconds(void)
{
    const char *setting = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
    long seconds = setting && *setting ? strtol(setting, NULL, 10) : USUAL_PATIENCE_SECONDS;
    return seconds > 0 ? seconds : LONG_MAX;
}

static int give_up(struct program *program, struct ascope_error *warning)
{
    program->has_given_up_server = true;
    program_warn(program, warning);
    return -1;
}

int debug_server_fetch(struct program *program, enum download kind, const struct build_id *id,
                       const char *path)
{
    if (!debug_server_is_set() || !*id->hex || program->has_given_up_server)
        return -1;
    struct client_library library;
    if (!load_library(&library))
        return give_up(program, loading_error());
    debuginfod_client *client = library.begin();
    if (!client)
        return give_up(program, error_no_memory());

    struct transfer transfer = {&program->target->search, patience_seconds(), -1, clock_now()};
    current_transfer = &transfer;
    library.set_progressfn(client, watch_transfer);
    report(transfer.search, "asking debuginfod", 0);
    int file = (kind == DOWNLOAD_PROGRAM ? library.find_executable : library.find_debuginfo)(
        client, (const unsigned char *)id->hex, 0, NULL);
    library.end(client);
    current_transfer = NULL;
    report(transfer.search, "reading debug info", 0);
    if (file >= 0)
        return file;
    if (transfer.has_stalled || file == -ETIME)
        return give_up(program,
                       error_format(ASCOPE_NO_DEBUG_INFO,
                                    "try again, raise DEBUGINFOD_TIMEOUT, or unset DEBUGINFOD_URLS",
                                    "debuginfod timed out after %ld s when asked about %s",
                                    transfer.patience_seconds, path));
    return file == -ENOENT
               ? -1
               : give_up(program,
                         error_format(ASCOPE_NO_DEBUG_INFO,
                                      "check the servers in DEBUGINFOD_URLS, or unset it",
                                      "cannot ask debuginfod about %s: %s", path, strerror(-file)));
}
