// Calls every hook with the trap flag set, and holds still after each instruction of the program's
// own code. It reports the last step that it has completed.
#include "described/frames.h"
#include "stage.h"

#include <csignal>
#include <ucontext.h>

extern "C" char __executable_start, etext;

namespace
{

constexpr long TRAP_FLAG = 0x100;

const char *volatile completed = "start";
volatile bool is_stepping;
int gate, stock;

/// The trap can fall inside malloc(), so this keeps to system calls.
void pause_for_test()
{
    char line[64] = "step ";
    std::strcat(std::strcat(line, completed), "\nREADY\n");
    if (write(STDOUT_FILENO, line, std::strlen(line)) < 0 || read(STDIN_FILENO, line, 1) != 1)
        _exit(0);
}

void on_trap(int, siginfo_t *, void *context)
{
    greg_t *registers = static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
    const char *code = reinterpret_cast<char *>(registers[REG_RIP]);
    registers[REG_EFL] =
        is_stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
    if (is_stepping && code >= &__executable_start && code < &etext)
        pause_for_test();
}

template <class Body>
void step(const char *name, Body body)
{
    is_stepping = true;
    asm volatile("int3" ::: "memory");
    body();
    asm volatile("" ::: "memory");
    is_stepping = false;
    completed = name;
    pause_for_test();
}

} // namespace

int main()
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    struct sigaction action = {};
    action.sa_sigaction = on_trap;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGTRAP, &action, nullptr);
    pause_for_test();

    static Leaf inner, moved{.state = Leaf::YIELDS}, childs;
    static Middle outer(Middle::POINTS, &inner);
    static ascope_task_record *task, *child;
    static ascope_queue_record *first, *second;
    static ascope_resource_record *resource;
    static ascope_hold_record *hold;
    static const ascope_wait_item two[] = {{ASCOPE_WAIT_READABLE, 3},
                                           {ASCOPE_WAIT_EVENT, uintptr_t(&gate)}};
    static const ascope_wait_item other_two[] = {{ASCOPE_WAIT_WRITABLE, 4}, {ASCOPE_WAIT_TASK, 2}};

    step("spawn", [] { task = spawn(&outer); });
    step("name", [] { ascope_hook_set_name(task, "first"); });
    step("rename", [] { ascope_hook_set_name(task, "second"); });
    step("context", [] { ascope_hook_set_context(task, "user", "ann"); });
    step("more-context", [] { ascope_hook_set_context(task, "request", "7"); });
    step("queue", [] { first = ascope_hook_queue_create("global"); });
    step("other-queue", [] { second = ascope_hook_queue_create("local"); });
    step("enqueue", [] { ascope_hook_enqueue(task, first, ASCOPE_QUEUE_BACK); });
    step("steal", [] { ascope_hook_enqueue(task, second, ASCOPE_QUEUE_BACK); });
    step("run", [] { ascope_hook_run(task); });
    step("resume", [] { ascope_hook_resume(task, &inner); });
    step("spawn-child", [] { child = spawn(&childs); });
    step("change-context", [] { ascope_hook_set_context(task, "user", "bob"); });
    step("enqueue-child", [] { ascope_hook_enqueue(child, second, ASCOPE_QUEUE_BACK); });
    step("yield", [] { ascope_hook_enqueue(task, second, ASCOPE_QUEUE_FRONT); });
    step("run-again", [] { ascope_hook_run(task); });
    step("hold", [] { hold = ascope_hook_hold(child, ASCOPE_WAIT_MUTEX, &stock, 1, nullptr); });
    step("park", [] { ascope_hook_park(task, ASCOPE_WAIT_MUTEX, uintptr_t(&stock)); });
    step("resource", [] { resource = ascope_hook_resource_create(&stock, "shelf", 1); });
    step("let-go", [] { ascope_hook_let_go(hold); });
    step("end-resource", [] { ascope_hook_resource_destroy(resource); });
    step("wake", [] { ascope_hook_wake(task); });
    step("run-woken", [] { ascope_hook_run(task); });
    step("park-any", [] { ascope_hook_park_any(task, two, 2); });
    step("park-all", [] { ascope_hook_park_all(task, other_two, 2); });
    step("run-last", [] { ascope_hook_run(task); });
    step("reuse-list", [] { ascope_hook_park_any(task, two, 2); });
    step("move", [] { ascope_hook_move(task, &moved, &leaf_key); });
    step("finish", [] { ascope_hook_finish(task); });
    step("release", [] { ascope_hook_release(task); });
    step("reuse-record", [] { task = spawn(&outer); });
    step("end-queue", [] { ascope_hook_queue_destroy(first); });
}
