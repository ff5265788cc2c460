// A shared library whose coroutines both await and are awaited by those of the program.
#include "plugin.h"

namespace plugin
{
static Lazy<> dispatch(Lazy<> (*callback)())
{
    co_await callback(); // @plugin::dispatch
}

Lazy<> serve(Lazy<> (*callback)())
{
    co_await dispatch(callback); // @plugin::serve
}
} // namespace plugin
