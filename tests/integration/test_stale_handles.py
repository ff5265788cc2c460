"""What earlier calls have left on a stack hides no lost wake-up."""

import pytest

from awaitscope_cli import why
from toolchains import GCC_BUILD


@pytest.mark.parametrize(("arguments", "kinds"), [((), ["lost-wakeup"]), (("kept",), [])])
def test_copies_of_a_handle_in_the_c_library_s_frames_keep_nothing_alive(start, arguments, kinds):
    subject = start(GCC_BUILD.compile("stale_handle.cpp"), *arguments)
    assert [finding["kind"] for finding in why(subject.pid)] == kinds
    assert [finding["kind"] for finding in why(subject.gcore())] == kinds
