"""Times whole commands on C++20 programs against Go's in-process goroutine profile."""

import sys

from asio_flavours import STANDALONE
from measuring import (
    FEW,
    HERE,
    MANY,
    MOST,
    VARIANTS,
    Goal,
    Measurement,
    core_of,
    judge,
    measure,
    print_heading,
    running,
)
from toolchains import CLANG_BUILD, GCC_BUILD, Build

MAX_RATIO_TO_GO = 0.5
MAX_GROWTH = MOST / MANY
MAX_BYTES_A_FRAME = 200


def scaling_goals(many: Measurement, most: Measurement) -> list[Goal]:
    return [
        Goal(f"{many.label}, time against Go's at {MANY:,}", many.ratio_to_go, MAX_RATIO_TO_GO),
        Goal(f"{most.label}, growth to {MOST:,}", most.seconds / many.seconds, MAX_GROWTH),
        Goal(f"{most.label}, bytes a frame at {MOST:,}", most.bytes_a_frame, MAX_BYTES_A_FRAME),
    ]


def measure_build(build: Build) -> list[Goal]:
    name = build.toolchain.name
    program = build.compile(HERE / "parked_tasks.cpp")
    live, cores = {}, {}
    for tasks in (FEW, MANY, MOST):
        with running(program, tasks) as subject:
            live[tasks] = measure(name, tasks, subject.pid)
            for arguments in VARIANTS if tasks == MANY else []:
                measure(name, tasks, subject.pid, arguments)
            cores[tasks] = measure(name, tasks, core_of(subject))

    with running(program, MANY, "busy") as subject:
        measure(f"{name}, a busy thread", MANY, subject.pid)
    with running(build.compile(HERE / "asio_tasks.cpp", *STANDALONE.flags()), MANY) as subject:
        measure(f"{name}, Asio", MANY, subject.pid)

    longest_pause = max(measurement.pause_ms or 0 for measurement in live.values())
    return [
        *scaling_goals(live[MANY], live[MOST]),
        *scaling_goals(cores[MANY], cores[MOST]),
        Goal(f"{name}: pause in ms", longest_pause, 0),
    ]


if __name__ == "__main__":
    print_heading()
    sys.exit(judge([goal for build in (GCC_BUILD, CLANG_BUILD) for goal in measure_build(build)]))
