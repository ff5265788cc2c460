"""The outside tools that judge profiles, and readers for the profiles' text."""

import re
import subprocess
from collections import Counter
from pathlib import Path

from subject_process import PATIENCE_SECONDS
from toolchains import Unavailable, require_program

CAP_SYS_ADMIN = 21


def require_bpf() -> None:
    status = Path("/proc/self/status").read_text()
    if not int(status.partition("CapEff:")[2].split()[0], 16) >> CAP_SYS_ADMIN & 1:
        raise Unavailable("loading eBPF programs takes root")


def pprof(profile: Path, *options: str) -> str:
    command = [require_program("go"), "tool", "pprof", *options, str(profile)]
    return subprocess.check_output(command, text=True, timeout=PATIENCE_SECONDS)


def folded_stacks(printed: str) -> Counter[tuple[str, ...]]:
    """Each line's weight, by its frames from the root down."""
    weights: Counter[tuple[str, ...]] = Counter()
    for line in printed.splitlines():
        stack, _, weight = line.rpartition(" ")
        weights[tuple(stack.split(";"))] += int(weight)
    return weights


def functions(stack: tuple[str, ...]) -> tuple[str, ...]:
    """A folded stack without its places."""
    return tuple(re.sub(r" \(\S+:\d+\)$", "", frame) for frame in stack)
