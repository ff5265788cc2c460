// The process lives on in another thread, and its own id names a zombie.
#include "task_types.h"

pthread_t main_thread;

Detached survivor()
{
    co_await stage::Park{}; // @survivor
}

int main()
{
    survivor();
    main_thread = pthread_self();
    stage::start_thread([] {
        stage::settle();
        pthread_join(main_thread, nullptr);
        stage::hold_still();
    });
    pthread_exit(nullptr);
}
