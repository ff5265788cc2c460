"""Generated async C, against the same programs as plain C."""

from collections import Counter, defaultdict

import pytest

from async_c import CLANG_O0, CLANG_O2, GCC_O0, GCC_O2, output_of
from awaitscope_cli import dump
from lowering_generator import SWEPT, compare, write_programs
from subject_process import wait_until_asleep

PROGRAMS = 40


@pytest.mark.unsanitized
@pytest.mark.parametrize("index", range(len(SWEPT)), ids=map(str, SWEPT))
def test_output_is_that_of_plain_c(index, tmp_path):
    compare(range(index * PROGRAMS, (index + 1) * PROGRAMS), SWEPT[index], tmp_path)


def true_stops(program):
    """For each stop, its stack of (function, line) and each frame's visible locals."""
    stack, values = [], []
    for kind, *words in map(str.split, output_of(program).splitlines()):
        if kind == "frame":
            stack.append((words[0], int(words[1])))
            values.append(dict(word.split("=") for word in words[2:]))
        elif kind == "READY":
            yield tuple(stack), values
            stack, values = [], []


def dumped_stop(pid):
    wait_until_asleep(pid)
    (task,) = dump(pid, "--locals")["tasks"]
    (branch,) = task["branches"]
    leaf, *frames = (frame for frame in branch["frames"] if frame["kind"] != "native")
    assert leaf["function"] == "rest"
    values = [{local["name"]: local["value"] for local in frame["locals"]} for frame in frames]
    return tuple((frame["function"], frame["line"]) for frame in frames), values


def agrees(dumped, true, keeps_all):
    required = true.keys() if keeps_all else true.keys() & {"value", "amount", "count"}
    return required <= dumped.keys() and all(dumped[n] == true[n] for n in dumped.keys() & true)


@pytest.mark.parametrize(
    ("configuration", "first_seed", "keeps_all"),
    [(GCC_O0, 500, False), (GCC_O2, 510, True), (CLANG_O0, 520, True), (CLANG_O2, 530, False)],
    ids=str,
)
def test_dumps_show_the_true_stack_and_values_at_every_suspension(
    configuration, first_seed, keeps_all, start, tmp_path
):
    source = write_programs(range(first_seed, first_seed + 4), tmp_path)
    # C does not fix the order of some calls, so stops are matched by their stacks.
    truths = defaultdict(list)
    for stack, values in true_stops(configuration.compile_plainly(source, tmp_path, "-DSTAGED")):
        truths[stack].append(values)
    flags = ["-w", "-DSTAGED", *(["-DASCOPE_KEEP_LOCALS"] if keeps_all else [])]
    subject = start(configuration.lower(source, tmp_path, *flags))

    seen = Counter()
    while True:
        stack, values = dumped_stop(subject.pid)
        seen[stack] += 1
        assert any(
            all(agrees(*pair, keeps_all) for pair in zip(values, truth, strict=True))
            for truth in truths[stack]
        ), (stack, values, truths[stack])
        for (function, _), frame in zip(stack, values, strict=True):
            assert "witness" in frame or not function.startswith("program")
        if not subject.still_answers():
            break
    assert seen == {stack: len(stops) for stack, stops in truths.items()}
    assert seen.total() > 10
