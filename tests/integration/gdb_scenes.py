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


def untimed(report):
    return re.sub(r"read in [\d,]+ .s", "", report)


def next_order(gdb):
    """The order that the thread notes next, by which the program says whose task it runs."""
    gdb("tbreak note thread " + gdb.value("$_thread"), "continue")
    return int(gdb.value("order"))


def orders_at_each_stop(gdb):
    """Runs to all_done(), and returns them with what the last `continue` printed."""
    orders = []
    gdb("tbreak all_done")
    while "all_done" not in (printed := gdb("continue")):
        orders.append(int(gdb.value("order")))
    return orders, printed
