"""Builds the Rust subject offline, from Debian's crates."""

import fcntl
import functools
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from toolchains import BUILT_SUBJECTS, CONDA_ENVIRONMENTS, SUBJECTS, require_file, require_program

SOURCES = SUBJECTS / "rust"
DEBIAN_CRATES = Path("/usr/share/cargo/registry")


@dataclass(frozen=True)
class RustBuild:
    """`flags` are for the subject's own crate, so that builds share their dependencies."""

    name: str
    profile: str
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name

    def compile(self) -> Path:
        return _compile(self)


DEBUG = RustBuild("debug", "dev")
RELEASE = RustBuild("release", "release")
FAT_LTO = RustBuild("fat_lto", "lto")
V0_MANGLING = RustBuild("v0_mangling", "dev", ("-Csymbol-mangling-version=v0", "-Cpanic=abort"))
LIMITED_DEBUG_INFO = RustBuild("limited_debug_info", "dev", ("-Cdebuginfo=1",))
RUST_BUILDS = [DEBUG, RELEASE, FAT_LTO, V0_MANGLING]


@functools.cache
def _compile(build: RustBuild) -> Path:
    require_file(next(DEBIAN_CRATES.glob("smol-*"), DEBIAN_CRATES / "smol"))
    tools = CONDA_ENVIRONMENTS / "rust" / "bin"
    path = f"{os.environ['PATH']}:{tools}"
    cargo = shutil.which("cargo", path=path) or require_program("cargo")
    # Cargo writes its lock file beside the manifest, so that is linked from a folder of its own.
    package = BUILT_SUBJECTS / "rust"
    package.mkdir(parents=True, exist_ok=True)
    program = package / build.name / "shop"
    with (package / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sources = [SOURCES / "Cargo.toml", *SOURCES.glob("src/*")]
        if program.exists() and all(s.stat().st_mtime < program.stat().st_mtime for s in sources):
            return program
        for name in ("Cargo.toml", "src"):
            if not (package / name).is_symlink():
                (package / name).symlink_to(SOURCES / name)
        command = [cargo, "rustc", "--quiet", "--offline", "--profile", build.profile]
        command += ["--config", 'source.crates-io.replace-with="debian"']
        command += ["--config", f'source.debian.directory="{DEBIAN_CRATES}"']
        environment = {**os.environ, "PATH": path, "CARGO_INCREMENTAL": "0"}
        environment["CARGO_TARGET_DIR"] = str(package / "target")
        subprocess.run([*command, "--", *build.flags], cwd=package, env=environment, check=True)
        program.parent.mkdir(exist_ok=True)
        built = package / "target" / ("debug" if build.profile == "dev" else build.profile) / "shop"
        shutil.copy(built, program.with_suffix(".partial"))
        program.with_suffix(".partial").rename(program)
    return program
