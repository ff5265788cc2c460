#include "base/text.h"
#include "checkup/verdicts.h"
#include "debuginfo/debug_server.h"
#include "debuginfo/split_units.h"
#include "target/archive_library.h"
#include "target/perf_sample.h"
#include "target/privileges.h"
#include "target/process.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/uio.h>

static void check_permissions(const struct ascope_check_listener *listener)
{
    const char *subject = "permissions";
    const char *remedy = "run with sudo, or grant CAP_SYS_PTRACE (in Docker: --cap-add SYS_PTRACE)";
    int scope = yama_ptrace_scope();
    if (scope >= 3)
        check_report(listener, ASCOPE_LIMITED, subject,
                     "read cores; only a reboot can lower that setting",
                     "kernel.yama.ptrace_scope is %d, so no process can be read", scope);
    else if (has_ptrace_capability())
        check_passes(listener, subject, "CAP_SYS_PTRACE lets any process be read");
    else if (scope)
        check_report(listener, ASCOPE_LIMITED, subject, remedy,
                     "kernel.yama.ptrace_scope is %d, so %s can be read", scope,
                     scope == 1 ? "only processes that allow it" : "no process");
    else
        check_report(listener, ASCOPE_LIMITED, subject, remedy,
                     "only the processes of user %u can be read", geteuid());
}

static void check_reading(const struct ascope_check_listener *listener)
{
    const char *subject = "reading memory";
    char from = 1, to = 0;
    AUTO_CLOSE int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    if (pagemap < 0)
        check_report(listener, ASCOPE_LIMITED, subject,
                     "mount /proc, of a kernel with CONFIG_PROC_PAGE_MONITOR",
                     "only cores can be read: /proc/self/pagemap: %m");
    else if (process_vm_readv(getpid(), &(struct iovec){&to, 1}, 1, &(struct iovec){&from, 1}, 1,
                              0) != 1)
        check_report(listener, ASCOPE_LIMITED, subject, "allow it in the seccomp profile",
                     "it is slower, since process_vm_readv fails: %m");
    else if (!pagemap_can_be_scanned(pagemap))
        check_report(listener, ASCOPE_LIMITED, subject, "use Linux 6.7 or later",
                     "large untouched mappings are slower to pass over without PAGEMAP_SCAN");
    else
        check_passes(listener, subject, "process_vm_readv and PAGEMAP_SCAN work");
}

static void check_sampling(const struct ascope_check_listener *listener)
{
    const char *subject = "busy threads";
    struct perf_sampler sampler;
    bool works = perf_sampler_init(&sampler, gettid());
    int cause = errno;
    perf_sampler_deinit(&sampler);
    if (works)
        check_passes(listener, subject, "perf events sample them without a pause");
    else
        check_report(listener, ASCOPE_LIMITED, subject,
                     "grant CAP_PERFMON, or set kernel.perf_event_paranoid to 2",
                     "each is paused for a moment, since perf events fail: %s", strerror(cause));
}

static void check_cores(const struct ascope_check_listener *listener)
{
    const char *subject = "crashes";
    char buffer[256];
    const char *pattern = kernel_setting("core_pattern", buffer, sizeof buffer);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_CORE, &limit);
    if (text_contains(pattern, "systemd-coredump"))
        check_passes(listener, subject, "cores go to /var/lib/systemd/coredump");
    else if (*pattern == '|' || *pattern == '@')
        check_passes(listener, subject, "cores are handed to %s", pattern + 1);
    else if (limit.rlim_cur != RLIM_INFINITY)
        check_report(listener, ASCOPE_LIMITED, subject,
                     "run `ulimit -c unlimited` before you start them",
                     "programs that are started from here %s",
                     limit.rlim_cur ? "may leave truncated cores" : "leave no core");
    else
        check_passes(listener, subject, "cores are written to %s", pattern);
}

static void check_compression(const struct ascope_check_listener *listener)
{
    const char *subject = "compressed files";
    struct ascope_error *err = archive_library_load(&(struct archive_library){0});
    if (err)
        check_report_error(listener, ASCOPE_LIMITED, subject, err);
    else
        check_passes(listener, subject, "libarchive is installed");
}

static void check_split_dwarf(const struct ascope_check_listener *listener)
{
    const char *subject = "split DWARF";
    if (libdw_reads_packages())
        check_passes(listener, subject, "libdw %s reads .dwo and .dwp files", libdw_version());
    else
        check_report(listener, ASCOPE_LIMITED, subject, "install elfutils 0.191 or later",
                     "libdw %s reads .dwo files, but no .dwp", libdw_version());
}

static void check_debuginfod(const struct ascope_check_listener *listener)
{
    const char *subject = "debuginfod";
    struct ascope_error *err = debug_server_is_set() ? debug_server_check_client() : NULL;
    // A URL may have a password in it.
    if (err)
        check_report_error(listener, ASCOPE_LIMITED, subject, err);
    else
        check_passes(listener, subject, "%s",
                     debug_server_is_set() ? "missing files are sought at DEBUGINFOD_URLS"
                                           : "no server is asked, as DEBUGINFOD_URLS is not set");
}

void ascope_check_machine(const struct ascope_check_listener *listener)
{
    check_permissions(listener);
    check_reading(listener);
    check_sampling(listener);
    check_cores(listener);
    check_compression(listener);
    check_split_dwarf(listener);
    check_debuginfod(listener);
}
