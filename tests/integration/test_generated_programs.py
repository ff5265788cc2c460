"""Await lines in random programs, against what the programs themselves report."""

import pytest

from line_accuracy import score_build

SEEDS = [1, 2, 3]


def assert_accurate(score):
    assert score.wrong_stacks == []
    assert [str(site) for site in score.wrong] == []
    assert score.known_share >= 0.97, "\n".join(map(str, score.unknown))


def test_no_line_is_wrong_and_nearly_all_are_known(build):
    assert_accurate(score_build(build, SEEDS))


@pytest.mark.parametrize("capture", ["gcore", "kernel_core"], indirect=True)
def test_cores_are_as_accurate(build, capture):
    assert_accurate(score_build(build, SEEDS, capture))


def test_no_line_is_wrong_without_the_source(build):
    score = score_build(build, SEEDS, with_source=False)
    assert score.wrong_stacks == []
    assert [str(site) for site in score.wrong] == []
