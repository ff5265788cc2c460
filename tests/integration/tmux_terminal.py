"""A shell in a tmux of its own, which is typed at and whose screen is read."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from awaitscope_cli import AWAITSCOPE
from subject_process import PATIENCE_SECONDS
from toolchains import require_program

PROMPT = "ready>"
POLL_SECONDS = 0.02


class Terminal:
    """The shell runs in `directory`, until the end of a `with` block."""

    def __init__(self, directory: Path, width: int = 80, height: int = 24) -> None:
        self.directory = directory
        self._command = [require_program("tmux"), "-u", "-f", os.devnull, "-S", "tmux.socket"]
        shell = ["env", f"PS1={PROMPT} ", "TERM=tmux-256color", "HISTFILE=", "bash", "--norc"]
        self.tmux("new-session", "-d", "-x", width, "-y", height, *shell, "--noediting")
        self.wait_for(PROMPT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tmux("kill-server")

    def tmux(self, *arguments: object) -> str:
        unwanted = ("TMUX", "NO_COLOR", "LC_ALL", "LC_CTYPE")
        kept = {name: value for name, value in os.environ.items() if name not in unwanted}
        return subprocess.check_output(
            [*self._command, *map(str, arguments)],
            cwd=self.directory,
            env={**kept, "LANG": "C.UTF-8"},
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )

    def ask(self, variable: str) -> str:
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def screen(self, *, with_colours: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if with_colours else []))

    def wait_until(self, condition: Callable[[str], object], what: str) -> str:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition(screen := self.screen()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the screen never showed {what}:\n{screen}")
            time.sleep(POLL_SECONDS)
        return screen

    def wait_for(self, *texts: str) -> str:
        return self.wait_until(lambda screen: all(text in screen for text in texts), str(texts))

    def press(self, *keys: str) -> Self:
        """Takes tmux's names for keys."""
        self.tmux("send-keys", *keys)
        return self

    def type(self, text: str) -> Self:
        return self.press("-l", "--", text)

    def click(self, x: int, y: int, button: int = 0) -> Self:
        """Sends what the program has asked a mouse to. The wheel is the buttons 64 and 65."""
        if self.ask("mouse_sgr_flag") == "1":
            press, release = (f"\33[<{button};{x + 1};{y + 1}{end}" for end in "Mm")
        else:
            press, release = (f"\33[M{32 + code:c}{33 + x:c}{33 + y:c}" for code in (button, 3))
        return self.type(press if button else press + release)

    def resize(self, width: int, height: int) -> Self:
        self.tmux("resize-window", "-x", width, "-y", height)
        return self

    def run_top(self, *arguments: object, **environment: str) -> Self:
        settings = [f"{name}={value}" for name, value in environment.items()]
        words = ["env", *settings, AWAITSCOPE, "top", *arguments]
        return self.type(shlex.join(map(str, words)) + "\n")

    def job(self) -> int:
        """The id of the one process that the shell has started."""
        shell = self.ask("pane_pid")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())
