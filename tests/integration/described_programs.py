"""Building subjects that call the hooks, and reading their stacks."""

import functools
import hashlib
import subprocess
from pathlib import Path

from awaitscope_cli import BUILT
from toolchains import BUILT_SUBJECTS, GCC_BUILD, REPOSITORY, SUBJECTS

HOOKS = REPOSITORY / "runtime-hooks"
HOOKS_FLAGS = (f"-I{HOOKS}/include", str(BUILT / "runtime-hooks/libawaitscope-hooks.a"))
SHARED_HOOKS = BUILT / "runtime-hooks/shared/libawaitscope-hooks.so"


@functools.cache
def frames_object(description: Path) -> str:
    tool = BUILT / "awaitscope-dwarfgen"
    digest = hashlib.sha256(description.read_bytes() + tool.read_bytes()).hexdigest()[:12]
    output = BUILT_SUBJECTS / f"{description.stem}-{digest}.o"
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([tool, description, "-o", output], check=True)
    return str(output)


def described_subject(name: str, hooks: tuple[str, ...] = HOOKS_FLAGS) -> Path:
    frames = frames_object(SUBJECTS / "described/links.frames.yaml")
    return GCC_BUILD.compile(f"described/{name}.cpp", frames, *hooks)


def outline(stack: dict[str, list[dict[str, object]]]) -> str:
    """A stack as `function:line < function:line`."""
    return " < ".join(f"{frame['function']}:{frame['line']}" for frame in stack["frames"])
