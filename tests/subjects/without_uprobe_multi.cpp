// Preloaded, it answers as Linux before 6.6 does to a request for a link of many uprobes.
#include <cerrno>
#include <dlfcn.h>
#include <linux/bpf.h>
#include <sys/syscall.h>

extern "C" long syscall(long number, long a, long b, long c, long d, long e, long f)
{
    constexpr unsigned uprobe_multi = 48;
    if (number == SYS_bpf && int(a) == BPF_LINK_CREATE &&
        reinterpret_cast<bpf_attr *>(b)->link_create.attach_type == uprobe_multi) {
        errno = EINVAL;
        return -1;
    }
    return reinterpret_cast<decltype(&syscall)>(dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e,
                                                                             f);
}
