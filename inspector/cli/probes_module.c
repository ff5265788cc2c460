#include "probes_module.h"

#include "own_files.h"

const struct ascope_probe_operations *find_probes(const struct ascope_error **problem)
{
#ifdef __x86_64__
    static struct ascope_error error = {ASCOPE_NOT_FOUND,
                                        .remedy = "install libbpf, and all of awaitscope"};
    *problem = &error;
    return load_own_module("probes", "probes.so", "ascope_probe_operations", &error.cause);
#else
    static const struct ascope_error error = {ASCOPE_UNSUPPORTED,
                                              "the eBPF probes are for x86-64 alone",
                                              "on this machine, use `awaitscope top` or `diff`"};
    *problem = &error;
    return NULL;
#endif
}
