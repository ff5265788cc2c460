// One of the many units of a large program: 50 coroutine types, and the DWARF of much library code.
// Copies of its object differ in the name of the namespace.
#include "task_types.h"

#include <fstream>
#include <future>
#include <map>
#include <regex>

namespace part000
{

template <int N>
NOINLINE Lazy<int> step(std::string name)
{
    std::map<std::string, int> seen{{name, N}};
    co_await stage::Park{};
    co_return seen[name];
}

template <int... N>
void start(int count, std::integer_sequence<int, N...>)
{
    ((N < count ? launch(step<N>("step")) : nullptr), ...);
}

bool is_listed(const std::string &pattern, const char *path)
{
    std::string line;
    std::getline(std::ifstream(path), line);
    return std::async([&] { return std::regex_search(line, std::regex(pattern)); }).get();
}

void start_tasks(int count)
{
    start(count, std::make_integer_sequence<int, 50>());
}

[[gnu::used, gnu::section("starters")]] void (*starter)(int) = start_tasks;

} // namespace part000
