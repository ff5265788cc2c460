"""The allocators that can take the place of glibc's."""

from pathlib import Path

from toolchains import require_file

MALLOCS = {
    "jemalloc": "libjemalloc.so.2",
    "tcmalloc": "libtcmalloc_minimal.so.4",
    "mimalloc": "libmimalloc.so.2",
}


def library_of(allocator: str) -> Path:
    return require_file(Path("/usr/lib/x86_64-linux-gnu", MALLOCS[allocator]))


def preloading(allocator: str) -> dict[str, str]:
    """The environment in which a program uses it."""
    return {"LD_PRELOAD": str(library_of(allocator))}
