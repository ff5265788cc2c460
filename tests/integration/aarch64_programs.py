"""Subjects that are cross-compiled for aarch64 and run under qemu-user, which writes the cores."""

from collections.abc import Mapping
from pathlib import Path

from subject_process import PATIENCE_SECONDS, Subject
from toolchains import Build, Toolchain, require_program

LIBRARIES = Path("/usr/aarch64-linux-gnu")
SYSROOT = ("--sysroot", LIBRARIES)

CROSS_GCC = Toolchain("gcc12_aarch64", "aarch64-linux-gnu-g++-12")
# As for a recent server: with atomic instructions, signed return addresses and landing marks.
CROSS_CLANG = Toolchain(
    "clang19_aarch64",
    "clang++-19",
    ("--target=aarch64-linux-gnu", "-march=armv8.3-a", "-mbranch-protection=standard"),
)
CROSS_GCC_BUILD = Build(CROSS_GCC, "O2")
CROSS_CLANG_BUILD = Build(CROSS_CLANG, "O2")
CROSS_BUILDS = [CROSS_GCC_BUILD, CROSS_CLANG_BUILD]


def emulator(libraries: Path = LIBRARIES) -> list[str]:
    # The default cipher for signatures is slow to emulate.
    return [require_program("qemu-aarch64"), "-L", str(libraries), "-cpu", "max,pauth-impdef=on"]


class EmulatedSubject(Subject):
    def __init__(
        self, program: Path, *arguments: str, directory: Path, env: Mapping[str, str] | None = None
    ) -> None:
        qemu, *options = emulator()
        super().__init__(
            Path(qemu), *options, str(program), *arguments, directory=directory, env=env
        )

    def crash_core(self) -> Path:
        self._read_facts()
        self._process.wait(PATIENCE_SECONDS)
        (core,) = self.directory.glob(f"qemu_*_{self.pid}.core")
        self._cores.append(core)
        return core
