// A program with debug info and not one coroutine.
#include "stage.h"

int main()
{
    stage::hold_still();
}
