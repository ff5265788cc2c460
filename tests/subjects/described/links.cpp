// Frames that are linked by each of the rules, soundly or not.
#include "described/frames.h"
#include "stage.h"

#include <algorithm>
#include <random>

#define SET_UP(name, ...) (stage::Scenario{#name, [] { __VA_ARGS__; }})

namespace
{

constexpr int DEPTH = 1'000'000;

struct Node {
    Node *next;
    const Leaf *item = new Leaf;
};

Node *make_list(int length, bool is_circular)
{
    Node *last = new Node{nullptr}, *first = last;
    while (--length)
        first = new Node{first};
    last->next = is_circular ? first : nullptr;
    return first;
}

const Leaf *make_collected()
{
    struct Object {
        const void *header = &leaf_key;
        Leaf leaf{.key = nullptr};
    };
    return &(new Object)->leaf;
}

Middle *make_slice(uintptr_t count, uintptr_t claimed)
{
    auto **futures = new const void *[2 * count];
    for (uintptr_t i = 0; i < count; i++) {
        futures[2 * i] = &leaf_key;
        futures[2 * i + 1] = new Leaf;
    }
    return new Middle(Middle::HAS_SLICE, reinterpret_cast<void *>(claimed), futures);
}

/// The frames lie in no order, so that each is a read of its own or shares one by chance.
void spawn_scattered()
{
    std::vector<Leaf *> leaves(10'000);
    std::ranges::generate(leaves, [] { return new Leaf; });
    std::ranges::shuffle(leaves, std::mt19937(1));
    for (size_t i = 0; i < leaves.size(); i++) {
        leaves[i]->number = static_cast<int>(i + 1);
        spawn_parked(new Middle(Middle::POINTS, leaves[i]));
    }
}

void spawn_deep(Middle::State link)
{
    Middle *frame = new Middle(Middle::WAITS);
    for (int i = 1; i < DEPTH; i++)
        frame = new Middle(link, frame);
    spawn_parked(frame);
}

void spawn_cyclic(Middle::State link)
{
    Middle *last = new Middle(link), *second = new Middle(link, last);
    last->words[0] = second;
    spawn_parked(new Middle(link, second));
}

void spawn_returning()
{
    Leaf *leaf = new Leaf{.state = Leaf::IS_DONE};
    ascope_task_record *task = spawn(new Middle(Middle::POINTS, leaf));
    ascope_hook_run(task);
    ascope_hook_resume(task, leaf);
}

const void *const WILD = reinterpret_cast<void *>(0x1234'5678'9000);

} // namespace

int main(int argc, char **argv)
{
    stage::play(
        argc, argv,
        {
            SET_UP(embedded, spawn_parked(new Middle(Middle::EMBEDS, Leaf{}))),
            SET_UP(pointer, spawn_parked(new Middle(Middle::POINTS, new Leaf))),
            SET_UP(null, spawn_parked(new Middle(Middle::POINTS))),
            SET_UP(future, spawn_parked(new Middle(Middle::HAS_FUTURE, &leaf_key, new Leaf))),
            SET_UP(any, spawn_parked(new Middle(Middle::POINTS_AT_ANY, new Leaf))),
            SET_UP(collected,
                   spawn_parked(new Middle(Middle::POINTS_AT_COLLECTED, make_collected()))),
            SET_UP(array, spawn_parked(new Middle(Middle::HAS_ARRAY, new Leaf,
                                                  new Leaf{.state = Leaf::STARTS}))),
            SET_UP(slice, spawn_parked(make_slice(50'000, 50'000))),
            SET_UP(list, spawn_parked(new Middle(Middle::HAS_LIST, make_list(3, false)))),
            SET_UP(ring, spawn_parked(new Middle(Middle::HAS_LIST, make_list(5'000, true)))),
            SET_UP(race, spawn_parked(new Middle(Middle::RACES, new Leaf{.state = Leaf::IS_DONE},
                                                 new Leaf))),
            SET_UP(owned, spawn_parked(new Middle(Middle::OWNS, Leaf{.state = Leaf::YIELDS}))),
            SET_UP(upward, spawn_parked(new Middle(
                               Middle::HAS_PARENT,
                               new Middle(Middle::HAS_PARENT, new Middle(Middle::POINTS, WILD))))),
            SET_UP(first_word, ascope_hook_spawn(new Leaf, nullptr, nullptr)),
            SET_UP(twins, spawn_parked(new Leaf{.key = &twins_key})),
            SET_UP(unknown_state, spawn_parked(new Middle(Middle::State(14)))),
            SET_UP(returning, spawn_returning()),
            SET_UP(scattered, spawn_scattered()),
            SET_UP(deep, spawn_deep(Middle::POINTS_AT_ANY)),
            SET_UP(deep_upward, spawn_deep(Middle::HAS_PARENT)),
            SET_UP(cycle, spawn_cyclic(Middle::POINTS_AT_ANY)),
            SET_UP(cycle_upward, spawn_cyclic(Middle::HAS_PARENT)),
            SET_UP(wild_pointer, spawn_parked(new Middle(Middle::POINTS, WILD))),
            SET_UP(wild_key, spawn_parked(new Middle(Middle::HAS_FUTURE, WILD, new Leaf))),
            SET_UP(wild_count, spawn_parked(make_slice(1, UINT32_MAX))),
            SET_UP(wild_root, ascope_hook_spawn(WILD, &leaf_key, nullptr)),
        });
}
