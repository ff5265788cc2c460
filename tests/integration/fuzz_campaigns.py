"""Runs the libFuzzer targets of tests/fuzz, each on its seeds and on the cores that it spoils.

Usage: fuzz_campaigns.py SECONDS [NAME...]

Each target gets SECONDS, which its cores share. A NAME is a target, or TARGET-CORE.
"""

import functools
import os
import random
import re
import resource
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from async_c import ASYNC_SUBJECTS, GCC_O2
from mallocs import preloading
from rust_builds import RELEASE
from subject_process import Subject
from toolchains import (
    CLANG_BUILD,
    CONDA_ENVIRONMENTS,
    GCC_BUILD,
    REPOSITORY,
    SUBJECTS,
    require_file,
)

SOURCES = REPOSITORY / "tests" / "fuzz"
FUZZERS = REPOSITORY / "build" / "fuzz" / "tests" / "fuzz"
CORPORA = CONDA_ENVIRONMENTS.with_name("corpora")
EDIT_SIZE = 16


def _core(folder: Path, program: Path, *arguments: str, allocator: str = "") -> Path:
    env = preloading(allocator) if allocator else {}
    with (
        tempfile.TemporaryDirectory(dir=folder) as directory,
        Subject(program, *arguments, directory=Path(directory), env=env) as subject,
    ):
        core = folder / "core"
        core.hardlink_to(subject.wait_until_ready().kernel_core())
    return core


def _lifetimes(allocator: str) -> Callable[[Path], Path]:
    scenarios = ("not_started", "finished", "pooled")
    return lambda at: _core(
        at, CLANG_BUILD.compile("lifetimes.cpp"), *scenarios, allocator=allocator
    )


SPECIMENS: dict[str, Callable[[Path], Path]] = {
    "locks": lambda at: _core(at, GCC_BUILD.compile("incidents/deadlocks.cpp"), "gate", "pools"),
    "wakeups": lambda at: _core(
        at, CLANG_BUILD.compile("incidents/wakeups.cpp"), "forgotten", "thrown", "destroyed"
    ),
    "locals": lambda at: _core(at, GCC_BUILD.compile("locals.cpp")),
    "jemalloc": _lifetimes("jemalloc"),
    "tcmalloc": _lifetimes("tcmalloc"),
    "pools": lambda at: _core(at, CLANG_BUILD.compile("pools.cpp"), "pool_resource", "free_list"),
    "tables": lambda at: _core(
        at, GCC_O2.lower(ASYNC_SUBJECTS / "incidents.c", at), "gate_and_lock", "faulty"
    ),
    "tokio": lambda at: _core(at, RELEASE.compile(), "combinators", "waits", "locals", "smol"),
}

# The targets that spoil a core or its program.
SPOILED = {
    "core": ["locks"],
    "exception_tables": ["locks"],
    "failures": ["locks", "wakeups", "locals", "jemalloc", "pools", "tables", "tokio"],
    "memory": list(SPECIMENS),
    "program": ["locals", "wakeups", "tables", "tokio"],
}


def _seed_edits(folder: Path) -> None:
    generator = random.Random(1)
    for count in range(1, 9):
        (folder / str(count)).write_bytes(generator.randbytes(count * EDIT_SIZE))


def _seed_maps(folder: Path) -> None:
    for name in ("maps", "smaps"):
        (folder / name).write_text(Path("/proc/self", name).read_text()[:3000])


def _seed_source(folder: Path) -> None:
    for name in ("alike_awaits.cpp", "lifetimes.cpp", "stepped_shapes.cpp"):
        shutil.copy(SUBJECTS / name, folder)


def _seed_names(folder: Path) -> None:
    # Each argument of this template is the one before, twice over.
    doublings = "".join(
        f"S0_IS{digit}_S{digit}_E" for digit in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"
    )
    names = [f"_Z1fI1AIiiE{doublings}Evv"]
    for program in (GCC_BUILD.compile("locals.cpp"), RELEASE.compile()):
        for flags in (["-j"], ["-j", "--demangle"]):
            listed = subprocess.check_output(["nm", *flags, program], text=True).splitlines()
            names += random.Random(1).sample(listed, 40)
    for number, name in enumerate(names):
        (folder / str(number)).write_text(name)


def _seed_descriptions(folder: Path) -> None:
    for description in (REPOSITORY / "examples").glob("*/*.frames.yaml"):
        shutil.copy(description, folder)


SEEDS = {
    "descriptions": _seed_descriptions,
    "maps": _seed_maps,
    "names": _seed_names,
    "source": _seed_source,
}


@functools.cache
def _specimen(name: str, scratch: Path) -> Path:
    (scratch / name).mkdir()
    return SPECIMENS[name](scratch / name)


@dataclass(frozen=True)
class Campaign:
    target: str
    specimen: str | None

    def __str__(self) -> str:
        return f"{self.target}-{self.specimen}" if self.specimen else self.target

    def write_seeds(self, folder: Path) -> None:
        own = SOURCES / f"seeds_{self.target}.py"
        if own.exists():
            runpy.run_path(str(own))["write_seeds"](folder)
        elif self.specimen:
            _seed_edits(folder)
        elif self.target in SEEDS:
            SEEDS[self.target](folder)

    def run(self, scratch: Path, corpus: Path, *flags: str) -> subprocess.CompletedProcess[str]:
        """An input that takes a minute or 2 GB is a finding too."""
        fuzzer = require_file(FUZZERS / f"fuzz_{self.target}")
        seeds = Path(tempfile.mkdtemp(dir=scratch))
        self.write_seeds(seeds)
        corpus.mkdir(parents=True, exist_ok=True)
        env = {**os.environ, "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}
        if self.specimen:
            env["FUZZ_CORE"] = str(_specimen(self.specimen, scratch))
            flags += (f"-max_len={32 * EDIT_SIZE}",)
        if self.target == "memory":
            # Each run keeps its snapshot until the next, so leaks are sought only at the end.
            flags += ("-detect_leaks=0",)
        flags += ("-timeout=60", "-rss_limit_mb=2048", f"-artifact_prefix={scratch}/{self}-")
        return subprocess.run(
            [fuzzer, *flags, corpus, seeds],
            env=env,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )


CAMPAIGNS = [
    Campaign(target, specimen)
    for target in sorted(path.stem.removeprefix("fuzz_") for path in SOURCES.glob("fuzz_*.c"))
    for specimen in SPOILED.get(target, [None])
]


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(seconds: str, *names: str) -> int:
    """Keeps the cores beside what it finds, since an input means nothing without its core."""
    unknown = set(names) - {name for each in CAMPAIGNS for name in (each.target, str(each))}
    if unknown:
        sys.exit(f"no {', '.join(unknown)}; there are {', '.join(map(str, CAMPAIGNS))}")
    chosen = [each for each in CAMPAIGNS if not names or {each.target, str(each)} & set(names)]
    findings = Path(tempfile.mkdtemp(prefix="findings-", dir=require_file(FUZZERS)))
    status = 0
    for campaign in chosen:
        share = int(seconds) // sum(other.target == campaign.target for other in chosen)
        if campaign.specimen:
            _specimen(campaign.specimen, findings)
        start = _cpu_seconds()
        result = campaign.run(
            findings,
            CORPORA / str(campaign),
            f"-max_total_time={max(share, 1)}",
            "-print_final_stats=1",
        )
        log = findings / f"{campaign}.log"
        log.write_text(result.stderr)
        runs = sum(map(int, re.findall(r"number_of_executed_units: (\d+)", result.stderr)))
        verdict = f"FAILED, see {log}" if result.returncode else "nothing found"
        used = _cpu_seconds() - start
        print(f"{campaign}: {runs} runs in {used:.0f} CPU seconds, {verdict}", flush=True)
        status |= bool(result.returncode)
    if not status:
        shutil.rmtree(findings)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
