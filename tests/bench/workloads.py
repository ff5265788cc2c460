"""The programs that the table of benchmarks reads: one of each kind, and some odd shapes."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from asio_flavours import STANDALONE
from async_c import ASYNC_SUBJECTS, GCC_O2
from large_program import TYPES, build_large_program
from measuring import FEW, HERE, MANY, MOST, core_of, running
from rust_builds import RELEASE
from toolchains import BUILT_SUBJECTS, CLANG_BUILD, GCC_BUILD, Build


@dataclass(frozen=True)
class Target:
    name: int | Path
    program: Path | None
    options: tuple[str, ...] = ()

    @property
    def is_live(self) -> bool:
        return isinstance(self.name, int)

    @property
    def arguments(self) -> list[str]:
        return [str(self.name), *self.options]


@dataclass(frozen=True)
class Workload:
    """A program that takes a size, which is its number of tasks unless `tasks` says otherwise."""

    name: str
    build: Callable[[], Path]
    sizes: tuple[int, ...] = (FEW, MANY, MOST)
    arguments: tuple[str, ...] = ()
    unit: str = "tasks"
    tasks: int | None = None
    options: tuple[str, ...] = ()

    def targets(self, size: int) -> Iterator[Target]:
        program = self.build()
        with running(program, size, *self.arguments) as subject:
            yield Target(subject.pid, program, self.options)
            yield Target(core_of(subject), program, self.options)


@functools.cache
def _async_c() -> Path:
    BUILT_SUBJECTS.mkdir(parents=True, exist_ok=True)
    return GCC_O2.lower(ASYNC_SUBJECTS / "parked_tasks.c", BUILT_SUBJECTS)


def _cpp(source: str, build: Build = GCC_BUILD) -> Callable[[], Path]:
    return lambda: build.compile(HERE / source)


def _shape(name: str, size: int, unit: str = "tasks", tasks: int | None = None) -> Workload:
    return Workload(name, _cpp("shapes.cpp"), (size // 10, size), (name,), unit, tasks)


ASYNC_C = Workload("async_c", _async_c)
GCC = Workload("gcc", _cpp("parked_tasks.cpp"))
CLANG = Workload("clang", _cpp("parked_tasks.cpp", CLANG_BUILD))
TOKIO = Workload("tokio", RELEASE.compile)
KINDS = [ASYNC_C, GCC, CLANG, TOKIO]

FRAGMENTED = _shape("fragmented", 8000, "MB of heap", tasks=100)
LARGE_PROGRAM = Workload("large_program", lambda: build_large_program(GCC_BUILD), (FEW, TYPES))
SHAPES = [
    Workload(
        "asio",
        lambda: GCC_BUILD.compile(HERE / "asio_tasks.cpp", *STANDALONE.flags()),
        (MANY, MOST),
    ),
    Workload("busy_thread", GCC.build, (MANY, MOST), ("busy",)),
    _shape("distinct", 50_000),
    _shape("deep", 100_000, "frames deep", tasks=10),
    _shape("large_frames", 10_000),
    FRAGMENTED,
    _shape("threads", 1000),
    LARGE_PROGRAM,
]
