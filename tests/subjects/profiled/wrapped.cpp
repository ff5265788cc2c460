/// State machines behind the standard library's wrappers.
#include "../hand_lowered/stage.h"

#include <atomic>
#include <memory>

namespace app
{

struct Machine {
    std::atomic<int> line;
    int number;
};

struct Job : Machine {
    std::unique_ptr<Job> child;
    std::shared_ptr<Job> shared_child;

    explicit Job(int own) { run(own); }

    void run(int own)
    {
        number = own;
        line = __LINE__; // @run
    }
};

std::atomic<Job *> first;

} // namespace app

int main()
{
    app::Job *job = app::first = new app::Job(1);
    job->child = std::make_unique<app::Job>(2);
    job->child->shared_child = std::make_shared<app::Job>(3);
    hold_still();
}
