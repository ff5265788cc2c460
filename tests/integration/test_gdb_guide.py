"""The transcripts of docs/gdb.md are true."""

import os
import re
import subprocess

import pytest

from awaitscope_cli import AWAITSCOPE
from toolchains import REPOSITORY

pytest_plugins = ["gdb_fixtures"]
GUIDE = (REPOSITORY / "docs" / "gdb.md").read_text()
# What differs from run to run, or with the C++ library.
VARYING = r"0x[0-9a-f]{6,}|pid \d+|read in [\d,]+ .s|\d+ scheduler"


def exchanges():
    """Each command with its prompt, and the lines that the guide shows of its output."""
    transcript = "".join(re.findall(r"```console\n(.*?)```", GUIDE, re.DOTALL))
    for prompt, command, output in re.findall(
        r"^(\$|\(gdb\)) (.*)\n((?:(?!\$ |\(gdb\) ).*\n)*)", transcript, re.MULTILINE
    ):
        yield prompt, command, [line for line in output.splitlines() if line != "..."]


def steady(line):
    return re.sub(VARYING, "_", line)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Where the guide's programs have been built."""
    folder = tmp_path_factory.mktemp("guide")
    (folder / "tests").symlink_to(REPOSITORY / "tests")
    environment = {**os.environ, "PATH": f"{AWAITSCOPE.parent}:{os.environ['PATH']}"}
    for prompt, command, _ in exchanges():
        if prompt == "$" and not command.startswith("awaitscope gdb"):
            subprocess.run(command.split(), cwd=folder, env=environment, check=True)
    return folder


def test_the_transcripts(launch_gdb, folder):
    compared = 0
    for prompt, command, shown in exchanges():
        if command.startswith("awaitscope gdb"):
            gdb = launch_gdb(folder / command.split()[-1])
        elif prompt == "(gdb)":
            printed = gdb(command)
            remaining = map(steady, printed.splitlines())
            for line in shown:
                assert steady(line) in remaining, (command, line, printed)
            compared += len(shown)
    assert compared > 30


def test_the_reference_has_every_command(gdb):
    commands = set(gdb("complete async ").splitlines())
    assert set(re.findall(r"`(async [a-z]+)", GUIDE)) == commands


@pytest.mark.unsanitized
def test_the_line_for_gdbinit_names_what_is_installed(tmp_path):
    (path,) = re.findall(r"^source /usr/local(\S+)$", GUIDE, re.MULTILINE)
    subprocess.run(["cmake", "--install", AWAITSCOPE.parent, "--prefix", tmp_path], check=True)
    (tmp_path / ".gdbinit").write_text(f"source {tmp_path}{path}\n")
    command = ["gdb", "-batch", "-ex", "help async dump"]
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    assert "Usage: async dump" in subprocess.check_output(command, env=environment, text=True)
