/// The module with the eBPF programs, which `trace` and `doctor` load.
#ifndef INSPECTOR_CLI_PROBES_MODULE_H
#define INSPECTOR_CLI_PROBES_MODULE_H

#include <awaitscope/probes.h>

/// NULL if it cannot be loaded, and `problem` then says why.
const struct ascope_probe_operations *find_probes(const struct ascope_error **problem);

#endif
