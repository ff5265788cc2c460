"""What the tests of the gdb extension know of their subjects, and expect of its output."""

import re

from marks import Place, marked_place
from toolchains import CLANG_19, CLANG_BUILD, GCC_12, GCC_BUILD, Build

GCC_DEBUG, CLANG_DEBUG = Build(GCC_12, "O0"), Build(CLANG_19, "O0")
BUILDS = [GCC_DEBUG, GCC_BUILD, CLANG_DEBUG, CLANG_BUILD]
CHOSEN = 7
PARKED = "price@price-parks < Till::checkout@checkout-prices < serve@serve-waits"


def at(mark):
    """In the form of Gdb.place()."""
    return marked_place(mark)[1:]


def async_stack(printed):
    """The frames that `async bt` printed, in the form of marked_stack()."""
    rows = re.findall(r"^#\d+ +(\S+) at (\S+):(\d+)", printed, re.MULTILINE)
    return tuple(Place(function, file, int(line)) for function, file, line in rows)


def assert_one_line(printed, *words):
    assert printed.count("\n") == 1, printed
    for word in words:
        assert word in printed
