"""The source file settles lines that the binary has lost, but only if it is the one compiled."""

import os
import shutil

import pytest

from awaitscope_cli import dump
from marks import marked_place
from toolchains import CLANG_BUILD, SUBJECTS

TRUE_LINES = {marked_place(f"steps@{step}-step").line for step in ("first", "second", "third")}


@pytest.fixture
def source(tmp_path):
    return shutil.copy(SUBJECTS / "alike_awaits.cpp", tmp_path / "alike_awaits.cpp")


@pytest.fixture
def subject(start, source):
    return start(CLANG_BUILD.compile(source))


def lines(subject):
    return {stack["frames"][0]["line"] for stack in dump(subject.pid)["stacks"]}


def test_merged_awaits_get_their_lines(subject):
    assert lines(subject) == TRUE_LINES


def delete(source):
    source.unlink()


def edit_later(source):
    source.write_text(source.read_text().replace("// @first-step", "\n\n\n"))
    os.utime(source, (2**32, 2**32))


def replace_with_older(source):
    source.write_text("\n" + source.read_text())
    os.utime(source, (0, 0))


@pytest.mark.parametrize("spoil", [delete, edit_later, replace_with_older])
def test_another_version_of_the_source_is_not_believed(subject, source, spoil):
    spoil(source)
    found = lines(subject)
    assert None in found
    assert found - {None} <= TRUE_LINES
