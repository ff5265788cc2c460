#include "refusals.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_capability(unsigned capability)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability) ||
           sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN);
}

static const struct ascope_error *refuse(struct refusal *refusal, enum ascope_error_code code,
                                         const char *cause, const char *detail, const char *remedy)
{
    snprintf(refusal->cause, sizeof refusal->cause, "%s%s", cause, detail);
    refusal->error = (struct ascope_error){code, refusal->cause, remedy};
    return &refusal->error;
}

static const struct ascope_error *refuse_permission(struct refusal *refusal)
{
    bool has_bpf = has_capability(CAP_BPF), has_perfmon = has_capability(CAP_PERFMON);
    if (has_bpf && has_perfmon)
        return refuse(refusal, ASCOPE_NOT_PERMITTED, "eBPF is forbidden here, even with ",
                      "CAP_BPF and CAP_PERFMON",
                      "run outside the user namespace or container, or let its seccomp profile "
                      "allow bpf(); a kernel in lockdown also forbids it");
    return refuse(refusal, ASCOPE_NOT_PERMITTED, "eBPF probes need ",
                  has_bpf       ? "CAP_PERFMON"
                  : has_perfmon ? "CAP_BPF"
                                : "CAP_BPF and CAP_PERFMON",
                  "run with sudo, or `setcap cap_bpf,cap_perfmon,cap_sys_ptrace+ep` on awaitscope");
}

const struct ascope_error *refusal_to_load(struct refusal *refusal, int number)
{
    if (number == EPERM || !has_capability(CAP_BPF) || !has_capability(CAP_PERFMON))
        return refuse_permission(refusal);
    return refuse(refusal, ASCOPE_UNSUPPORTED,
                  "the kernel would not load the eBPF probes: ", strerror(number),
                  "use Linux 6.1 or later, with CONFIG_BPF_SYSCALL and CONFIG_DEBUG_INFO_BTF");
}

const struct ascope_error *refusal_to_attach(struct refusal *refusal, int number, bool are_single)
{
    bool is_forbidden = number == EPERM || number == EACCES;
    if (are_single && number == E2BIG)
        return refuse(refusal, ASCOPE_UNSUPPORTED, "this kernel takes uprobes off one by one, ",
                      "and the program would need too many", "use Linux 6.6 or later");
    if (are_single && is_forbidden && !has_capability(CAP_SYS_ADMIN))
        return refuse(refusal, ASCOPE_NOT_PERMITTED, "uprobes on this kernel need ",
                      "CAP_SYS_ADMIN", "run with sudo, or use Linux 6.6 or later");
    if (is_forbidden)
        return refuse_permission(refusal);
    return refuse(refusal, ASCOPE_UNSUPPORTED,
                  "the kernel would not attach uprobes: ", strerror(number),
                  "use a kernel with CONFIG_UPROBE_EVENTS, and mount /sys");
}

const struct ascope_error *refusal_to_sample(struct refusal *refusal, int number)
{
    bool is_forbidden = number == EPERM || number == EACCES;
    return refuse(refusal, is_forbidden ? ASCOPE_NOT_PERMITTED : ASCOPE_UNSUPPORTED,
                  "the kernel would not open perf events: ", strerror(number),
                  number == EMFILE ? "raise `ulimit -n` above the number of the process's threads"
                  : is_forbidden
                      ? "run with sudo, and let any seccomp profile allow perf_event_open()"
                      : "use a kernel with CONFIG_PERF_EVENTS");
}
