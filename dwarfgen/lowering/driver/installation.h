/// Where the driver's own files are, in a build folder or installed, found from its own path.
#ifndef LOWERING_DRIVER_INSTALLATION_H
#define LOWERING_DRIVER_INSTALLATION_H

#include "base/memory.h"

struct installation {
    const char *lowerer;
    string_list header_options;
    string_list libraries;
};

struct installation find_installation(void);

#endif
