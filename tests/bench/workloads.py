"""The programs that the table of benchmarks reads: one of each kind, and some odd shapes."""

import functools
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import models
from asio_flavours import STANDALONE
from async_c import ASYNC_SUBJECTS, GCC_O2
from gdb_session import gdb_program
from kotlin_programs import heap_dump, probe_options, running_scene
from large_program import TYPES, build_large_program
from measuring import FEW, HERE, MANY, MOST, ROUNDS, core_of, elapsed_seconds, go_seconds, running
from rust_builds import RELEASE
from toolchains import BUILT_SUBJECTS, CLANG_BUILD, GCC_BUILD, Build

JVM_HEAP = "-Xmx6g"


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

    def gdb_command(self, *first: str) -> list[str]:
        gdb = [str(gdb_program("system")), "-nx", "-batch", *first, str(self.program)]
        return [*gdb, "-p" if self.is_live else "-c", str(self.name)]


@dataclass(frozen=True, kw_only=True)
class Workload:
    """A program that takes a size, which is its number of tasks unless `tasks` says otherwise."""

    name: str
    sizes: tuple[int, ...] = (FEW, MANY, MOST)
    unit: str = "tasks"
    tasks: int | None = None
    peer: str = "Go's profile"

    def targets(self, size: int, forms: set[str]) -> Iterator[Target]:
        raise NotImplementedError

    def peer_seconds(self, size: int, target: Target) -> float | None:
        return go_seconds(size) if size in (MANY, MOST) and not self.tasks else None


@dataclass(frozen=True, kw_only=True)
class Native(Workload):
    build: Callable[[], Path]
    arguments: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    def targets(self, size: int, forms: set[str]) -> Iterator[Target]:
        program = self.build()
        with running(program, size, *self.arguments) as subject:
            if "live" in forms:
                yield Target(subject.pid, program, self.options)
            if "core" in forms:
                yield Target(core_of(subject), program, self.options)


class BesideGdb(Native):
    def peer_seconds(self, size: int, target: Target) -> float | None:
        return elapsed_seconds([*target.gdb_command(), "-ex", "bt"])


@dataclass(frozen=True, kw_only=True)
class Kotlin(Workload):
    """The heap dump is of a JVM with no agent. DebugProbes is timed inside another, warm."""

    scene: str = "crowd"
    dump_options: tuple[str, ...] = ()
    peer: str = "DebugProbes"

    def targets(self, size: int, forms: set[str]) -> Iterator[Target]:
        if "core" not in forms:
            return
        with tempfile.TemporaryDirectory() as folder:
            with running_scene(Path(folder), self.scene, str(size), options=[JVM_HEAP]) as jvm:
                heap = heap_dump(jvm, "heap.hprof", *self.dump_options)
            yield Target(heap, None)

    def peer_seconds(self, size: int, target: Target) -> float | None:
        return None if self.tasks else _debug_probes_seconds(size)


@functools.cache
def _debug_probes_seconds(size: int) -> float:
    options = (JVM_HEAP, *probe_options(Path("/dev/null")))
    with (
        tempfile.TemporaryDirectory() as folder,
        running_scene(Path(folder), "crowd", str(size), options=options) as jvm,
    ):
        for _ in range(ROUNDS):
            jvm.still_answers()
        return min(map(float, jvm.facts["seconds"]))


@functools.cache
def _async_c() -> Path:
    BUILT_SUBJECTS.mkdir(parents=True, exist_ok=True)
    return GCC_O2.lower(ASYNC_SUBJECTS / "parked_tasks.c", BUILT_SUBJECTS)


def _cpp(source: str, build: Build = GCC_BUILD) -> Callable[[], Path]:
    return lambda: build.compile(HERE / source)


def _shape(name: str, size: int, unit: str = "tasks", tasks: int | None = None) -> Native:
    build, sizes = _cpp("shapes.cpp"), (size // 10, size)
    return Native(name=name, build=build, sizes=sizes, arguments=(name,), unit=unit, tasks=tasks)


ASYNC_C = Native(name="async_c", build=_async_c)
GCC = Native(name="gcc", build=_cpp("parked_tasks.cpp"))
CLANG = Native(name="clang", build=_cpp("parked_tasks.cpp", CLANG_BUILD))
TOKIO = Native(name="tokio", build=RELEASE.compile)
PROFILED = Native(
    name="profile",
    build=lambda: models.build(HERE / "listed_tasks.c"),
    options=("--profile", str(HERE / "listed_tasks.yaml")),
)
KOTLIN = Kotlin(name="kotlin")
NATIVE_KINDS: list[Workload] = [ASYNC_C, GCC, CLANG, TOKIO, PROFILED]
KINDS = [*NATIVE_KINDS, KOTLIN]

FRAGMENTED = _shape("fragmented", 8000, "MB of heap", tasks=100)
LARGE_PROGRAM = BesideGdb(
    name="large_program",
    build=lambda: build_large_program(GCC_BUILD),
    sizes=(FEW, 100, TYPES),
    unit="types in use",
    peer="gdb's first bt",
)
SHAPES = [
    Native(
        name="asio",
        build=lambda: GCC_BUILD.compile(HERE / "asio_tasks.cpp", *STANDALONE.flags()),
        sizes=(MANY, MOST),
    ),
    Native(name="busy_thread", build=GCC.build, sizes=(MANY, MOST), arguments=("busy",)),
    _shape("distinct", 50_000),
    _shape("deep", 100_000, "frames deep", tasks=10),
    _shape("large_frames", 10_000),
    FRAGMENTED,
    _shape("threads", 1000),
    LARGE_PROGRAM,
    Kotlin(name="kotlin_gzip", sizes=(MANY,), dump_options=("-gz=1",)),
    Kotlin(name="kotlin_deep", sizes=(MANY, MOST), scene="deep", unit="frames deep", tasks=1),
]
