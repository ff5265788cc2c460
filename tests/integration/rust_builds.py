"""Builds the Rust subject offline, from Debian's crates."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from toolchains import BUILT_SUBJECTS, CONDA_ENVIRONMENTS, SUBJECTS, require_file, require_program

SOURCES = SUBJECTS / "rust"
# Cargo writes its lock file beside the manifest, so that is linked from a folder of its own.
PACKAGE = BUILT_SUBJECTS / "rust"
DEBIAN_CRATES = Path("/usr/share/cargo/registry")


@dataclass(frozen=True)
class RustBuild:
    """`flags` are for the subject's own crate, so that builds share their dependencies."""

    name: str
    profile: str
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name

    def compile(self, name: str = "shop") -> Path:
        """Builds one of the package's programs, unless it is cached."""
        own = SOURCES.glob("src/*.rs" if name == "shop" else f"src/bin/{name}.rs")
        key = hashlib.sha256(repr(self).encode())
        for source in [SOURCES / "Cargo.toml", SOURCES / "src/stage.rs", *sorted(own)]:
            key.update(source.read_bytes())
        program = PACKAGE / f"{self}-{key.hexdigest()[:12]}" / name
        program.parent.mkdir(parents=True, exist_ok=True)
        with (PACKAGE / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not program.exists():
                _run_cargo(self, program)
            # awaitscope does not trust a source that is newer than its program.
            os.utime(program)
        return program


DEBUG = RustBuild("debug", "dev")
RELEASE = RustBuild("release", "release")
FAT_LTO = RustBuild("fat_lto", "lto")
V0_MANGLING = RustBuild("v0_mangling", "dev", ("-Csymbol-mangling-version=v0", "-Cpanic=abort"))
LIMITED_DEBUG_INFO = RustBuild("limited_debug_info", "dev", ("-Cdebuginfo=1",))
RUST_BUILDS = [DEBUG, RELEASE, FAT_LTO, V0_MANGLING]


def _run_cargo(build: RustBuild, program: Path) -> None:
    require_file(next(DEBIAN_CRATES.glob("smol-*"), DEBIAN_CRATES / "smol"))
    path = f"{os.environ['PATH']}:{CONDA_ENVIRONMENTS / 'rust' / 'bin'}"
    cargo = shutil.which("cargo", path=path) or require_program("cargo")
    for name in ("Cargo.toml", "src"):
        if not (PACKAGE / name).is_symlink():
            (PACKAGE / name).symlink_to(SOURCES / name)
    command = [cargo, "rustc", "--quiet", "--offline", "--bin", program.name]
    command += ["--profile", build.profile, "--target-dir", "target"]
    command += ["--config", 'source.crates-io.replace-with="debian"']
    command += ["--config", f'source.debian.directory="{DEBIAN_CRATES}"']
    environment = {**os.environ, "PATH": path, "CARGO_INCREMENTAL": "0"}
    subprocess.run([*command, "--", *build.flags], cwd=PACKAGE, env=environment, check=True)
    folder = "debug" if build.profile == "dev" else build.profile
    shutil.copy(PACKAGE / "target" / folder / program.name, program.with_suffix(".partial"))
    program.with_suffix(".partial").rename(program)
