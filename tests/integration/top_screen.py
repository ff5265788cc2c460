"""Replaces the README's screen of `top` with one of the example shop in its deadlock."""

import re
import tempfile
from pathlib import Path

from async_c import GCC_O2
from subject_process import Subject
from tmux_terminal import Terminal
from toolchains import REPOSITORY

BLOCK = re.compile(r"(?<=^\$ awaitscope top PID\n).*?(?=^```)", re.MULTILINE | re.DOTALL)


def readme_screen() -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = GCC_O2.lower(REPOSITORY / "examples/async_c/shop.c", folder)
        with (
            Subject(program, "--deadlock", directory=folder) as shop,
            Terminal(folder, 96, 24) as terminal,
        ):
            shop.wait_for_greeting()
            terminal.run_top(shop.pid).wait_for("19 wait behind them", "▁▁")
            return terminal.press("Down").wait_for("the oldest of 19", "held by", "q quit")


if __name__ == "__main__":
    readme = REPOSITORY / "README.md"
    text, count = BLOCK.subn(lambda _: readme_screen(), readme.read_text())
    if count != 1:
        raise SystemExit("README.md needs one block that starts with `$ awaitscope top PID`")
    readme.write_text(text)
