// Three tasks in two stacks, whose functions and waits have names that mean something in SVG, in
// folded stacks and on terminals.
#include "described/frames.h"
#include "stage.h"

asm(".pushsection .data\n"
    "\"<script>alert(1)</script>;&amp;\": .quad 0\n"
    ".type \"<script>alert(1)</script>;&amp;\", @object\n"
    ".size \"<script>alert(1)</script>;&amp;\", 8\n"
    ".set hostile_type, . - 8\n"
    ".popsection");
extern "C" char hostile_type;

int main()
{
    static const char reason[] = "]]><img src=x onerror=alert(2)>;\n\33[31m\xff\xef\xbf\xbf\"";
    for (int i = 0; i < 2; i++) {
        ascope_task_record *task = spawn(new Middle(Middle::POINTS, new Leaf));
        ascope_hook_park(task, ASCOPE_WAIT_REASON, uintptr_t(reason));
    }
    ascope_task_record *task = ascope_hook_spawn(new Leaf, &hostile_type, nullptr);
    ascope_hook_set_name(task, reason);
    ascope_hook_park(task, ASCOPE_WAIT_READABLE, 0);
    stage::hold_still();
}
