"""Lowered programs compute what they would with `async` and `await` defined away."""

import pytest

from async_c import ASYNC_SUBJECTS, GCC_O2, ORDINARY, OTHER_COMPILERS, SANITIZED, output_of
from toolchains import REPOSITORY


@pytest.mark.unsanitized
@pytest.mark.parametrize("configuration", [*ORDINARY, *SANITIZED, *OTHER_COMPILERS], ids=str)
@pytest.mark.parametrize("subject", ["expressions", "control_flow", "declarations", "escapes"])
def test_output_is_that_of_plain_c(subject, configuration, tmp_path):
    source = ASYNC_SUBJECTS / f"{subject}.c"
    expected = output_of(configuration.compile_plainly(source, tmp_path, "-lm"))
    assert output_of(configuration.lower(source, tmp_path, "-w", "-lm")) == expected


def test_the_first_example_runs(tmp_path):
    program = GCC_O2.lower(REPOSITORY / "examples/async_c/hello.c", tmp_path)
    assert output_of(program) == "5\n"
