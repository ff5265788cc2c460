"""Times whole commands on a tokio program against Go's in-process goroutine profile."""

import sys

from measuring import (
    FEW,
    MANY,
    MOST,
    VARIANTS,
    Goal,
    core_of,
    judge,
    measure,
    print_heading,
    running,
)
from rust_builds import RELEASE

MAX_RATIO_TO_GO = 1.0
MAX_GROWTH = MOST / MANY


def measure_tokio() -> list[Goal]:
    program = RELEASE.compile()
    live, cores = {}, {}
    for tasks in (FEW, MANY, MOST):
        with running(program, tasks) as subject:
            live[tasks] = measure("tokio", tasks, subject.pid)
            for arguments in VARIANTS if tasks == MANY else []:
                measure("tokio", tasks, subject.pid, arguments)
            cores[tasks] = measure("tokio", tasks, core_of(subject))

    goals = [Goal("tokio: pause in ms", max(m.pause_ms or 0 for m in live.values()), 0)]
    for results in (live, cores):
        many, most = results[MANY], results[MOST]
        goals += [
            Goal(f"{many.label}, time against Go's at {MANY:,}", many.ratio_to_go, MAX_RATIO_TO_GO),
            Goal(f"{most.label}, growth to {MOST:,}", most.seconds / many.seconds, MAX_GROWTH),
        ]
    return goals


if __name__ == "__main__":
    print_heading()
    sys.exit(judge(measure_tokio()))
