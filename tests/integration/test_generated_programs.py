"""Await lines in random programs, against what the programs themselves report."""

import pytest

from line_accuracy import score_build
from toolchains import CLANG_14, CLANG_19, CLANG_NEWEST, GCC_12, GCC_NEWEST, Build

SEEDS = [1, 2, 3]

# Programs whose optimized code misleads:
#   902   Clang 14 gives the awaits of an `if` and its `else` one state. GCC dissolves the block of
#         one statement's awaiter in a block that has other awaits.
#   904   An address stands beside a frame's size.
#   1005  Clang numbers an await that follows a handler ahead of one in the `try` block.
#   1007  Clang 14 gives one state to an await and to a round of an unrolled loop.
#   1020  Clang resumes a state in code without a line, inside another's await_resume().
#   1035  GCC leaves a line on only the second of two awaits in one expression.
#   1037  GCC merges the await_resume() of two types.
#   1074  Clang puts the next await's line on a jump to code that the two share.
#   1091  Clang leaves no line on the yield_value() of two yields.
MISLEADING_SEEDS = {
    GCC_12: [904, 1035, 1037],
    GCC_NEWEST: [902, 904],
    CLANG_14: [902, 1007],
    CLANG_19: [904, 1005, 1020, 1091],
    CLANG_NEWEST: [904, 1005, 1074],
}


def assert_nothing_is_wrong(score):
    assert score.wrong_stacks == []
    assert [str(site) for site in score.wrong] == []
    assert score.wrong_awaiters == set()


def assert_accurate(score):
    assert_nothing_is_wrong(score)
    assert score.known_share >= 0.97, "\n".join(map(str, score.unknown))


def test_no_line_is_wrong_and_nearly_all_are_known(build):
    assert_accurate(score_build(build, SEEDS))


@pytest.mark.parametrize("capture", ["gcore", "kernel_core"], indirect=True)
def test_cores_are_as_accurate(build, capture):
    assert_accurate(score_build(build, SEEDS, capture))


@pytest.mark.parametrize("optimized", [Build(each, "O2") for each in MISLEADING_SEEDS], ids=str)
def test_merged_and_reordered_awaits_are_not_misread(optimized):
    seeds = MISLEADING_SEEDS[optimized.toolchain]
    # The share of known lines is promised for programs at large, not for the worst that were found.
    assert_accurate(score_build(optimized, SEEDS + seeds))
    assert_nothing_is_wrong(score_build(optimized, seeds, with_source=False))


def test_no_line_is_wrong_without_the_source(build):
    assert_nothing_is_wrong(score_build(build, SEEDS, with_source=False))
