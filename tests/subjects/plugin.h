// What the shared library `plugin.cpp` offers to `plugin_host.cpp`.
#pragma once

#include "task_types.h"

namespace plugin
{
Lazy<> serve(Lazy<> (*callback)());
} // namespace plugin
