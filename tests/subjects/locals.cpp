// Locals of every kind. Each is used after the await, so that it has to live in the frame.
#include "task_types.h"

#include <cstdint>
#include <string>

using stage::Park;

template <class... T>
ALWAYS_INLINE void use(T &...values)
{
    (stage::use(values), ...);
}

enum class Colour { red, green, blue };
enum Level { low = 1, high = 7 };

struct Point {
    int x;
    int y;
};

struct Segment {
    Point from;
    Point to;
};

int pointee;

Detached scalars(int parameter)
{
    int negative = -1207;
    uint64_t largest = UINT64_MAX;
    short narrow = -3;
    bool yes = true;
    bool no = false;
    double ratio = 2.5;
    Colour colour = Colour::blue;
    Level level = high;
    int *pointer = &pointee;
    int like_gcc_1_2 = 12;
    use(parameter, negative, largest, narrow, yes, no, ratio, colour, level, pointer, like_gcc_1_2);
    co_await Park{};
    use(parameter, negative, largest, narrow, yes, no, ratio, colour, level, pointer, like_gcc_1_2);
}

Detached aggregates()
{
    Point point{1, 2};
    Segment segment{{1, 2}, {3, 4}};
    int array[3] = {1, 2, 3};
    std::vector<int> numbers(array, array + 3);
    std::vector<int> none;
    std::vector<Point> points(2, point);
    use(point, segment, array, numbers, none, points);
    co_await Park{};
    use(point, segment, array, numbers, none, points);
}

Detached strings(std::string parameter)
{
    std::string empty;
    std::string brief = "sku-7";
    std::string lengthy = "too long for the small-string buffer";
    std::vector<std::string> words(2, brief);
    use(parameter, empty, brief, lengthy, words);
    co_await Park{};
    use(parameter, empty, brief, lengthy, words);
}

Detached other_containers()
{
    std::wstring wide = L"wide \u00e9";
    std::u16string halves = u"a \U0001F600 too long for the small-string buffer";
    std::vector<bool> bits(3, true);
    bits[1] = false;
    use(wide, halves, bits);
    co_await Park{};
    use(wide, halves, bits);
}

Detached early_binding()
{
    int number = 1;
    use(number);
    co_await Park{};
    auto [first, second] = std::pair(number, 2);
    use(first, second);
    co_await Park{};
    use(first, second);
}

Detached scopes()
{
    int outer = 1;
    {
        int ended = 2;
        use(outer, ended);
        co_await Park{};
        use(ended);
    }
    for (int round = 3; round < 5; round++) {
        int inner = 4;
        use(round, inner);
        co_await Park{};
        use(round, inner);
    }
    int later = 5;
    use(later);
    co_await Park{};
    use(outer, later);
}

Detached shadowing()
{
    int name = 1;
    use(name);
    {
        int name = 2;
        use(name);
        co_await Park{};
        use(name);
    }
    use(name);
}

Detached huge()
{
    std::string text(1000000, 'x');
    std::vector<int> numbers(1000000, 7);
    int array[5000] = {};
    use(text, numbers, array);
    co_await Park{};
    use(text, numbers, array);
}

Detached unprintable()
{
    std::string text = "a\x1b[31m\n\"\xff\x07z";
    use(text);
    co_await Park{};
    use(text);
}

/// Nothing needs `spent` after the await, so Clang gives it no place in the frame.
Detached droppable(int seed)
{
    int spent = seed * 3;
    stage::report("spent", spent);
    co_await Park{};
}

NOINLINE int opaque(int number)
{
    use(number);
    return number;
}

ALWAYS_INLINE void bump(int &number)
{
    number++;
}

/// Clang describes no parameter after the first suspension, and keeps the old values of the last
/// two.
NOINLINE Lazy<> parameters(const int fixed, int plain, int scaled, int bumped)
{
    scaled *= opaque(3);
    bump(bumped);
    co_await Park{};
    co_await Park{};
    stage::report("sum", fixed + scaled + opaque(plain) + bumped);
}

int main(int argc, char **)
{
    stage::report("pointee", &pointee);
    scalars(42);
    aggregates();
    strings("by value");
    other_containers();
    early_binding();
    scopes();
    stage::take_last_parked().resume();
    shadowing();
    huge();
    unprintable();
    droppable(argc + 10);
    launch(parameters(argc + 6, argc + 7, argc + 9, argc + 19));
    stage::take_last_parked().resume();
    stage::hold_still();
}
