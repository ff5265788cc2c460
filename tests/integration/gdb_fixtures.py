"""A pytest plugin that starts gdb."""

import contextlib

import pytest

from gdb_session import GDBS, Gdb


@pytest.fixture(params=GDBS)
def launch_gdb(request, tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(
            Gdb(request.param, *arguments, directory=tmp_path)
        )


@pytest.fixture
def gdb(launch_gdb):
    return launch_gdb()


def pytest_itemcollected(item):
    """A gdb that was not built with the sanitizers cannot load an engine that was."""
    if "launch_gdb" in item.fixturenames:
        item.add_marker("unsanitized")
