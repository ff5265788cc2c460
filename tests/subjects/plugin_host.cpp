// A chain of awaits that passes through a shared library.
#include "plugin.h"

namespace host
{
Lazy<> callback()
{
    co_await stage::Park{}; // @host::callback
}

Lazy<> root()
{
    co_await plugin::serve(callback); // @host::root
}
} // namespace host

int main()
{
    launch(host::root());
    launch(host::root());
    stage::hold_still();
}
