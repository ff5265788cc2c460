#include "target/privileges.h"

#include "base/cleanup.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>

const char *kernel_setting(const char *name, char *buffer, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/sys/kernel/%s", name);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || !fgets(buffer, (int)size, file))
        return "";
    buffer[strcspn(buffer, "\n")] = 0;
    return buffer;
}

int yama_ptrace_scope(void)
{
    char text[8];
    return (int)strtol(kernel_setting("yama/ptrace_scope", text, sizeof text), NULL, 10);
}

bool has_ptrace_capability(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return sets[CAP_TO_INDEX(CAP_SYS_PTRACE)].effective & CAP_TO_MASK(CAP_SYS_PTRACE);
}
