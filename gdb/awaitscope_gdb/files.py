"""The files that gdb has for the selected inferior, fetched from a remote one where need be."""

import contextlib
import functools
import re

import gdb

from . import inferior

_REMOTE_PREFIX = "target:"


def target_file(kind: str) -> str | None:
    """The path of the "core dump" or of the "exec" file."""
    found = re.search(rf"{kind} file:\s+`(.*)',\s+file type", inferior.output_of("info target"))
    return found[1] if found else None


@functools.cache
def _scratch_folder() -> str:
    import atexit
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="awaitscope-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _download(path: str, name: str) -> str:
    local = f"{_scratch_folder()}/{name}"
    quoted = (re.sub(r"""([\s'"\\])""", r"\\\1", word) for word in (path, local))
    try:
        gdb.execute(f"remote get {' '.join(quoted)}", to_string=True)
    except gdb.error as error:
        raise gdb.GdbError(f"cannot fetch {path} from the remote target: {error}") from None
    return local


def _read_file(path: str, size: int = -1) -> bytes:
    from pathlib import Path

    with Path(path).open("rb") as file:
        return file.read(size)


def remote_process_file(name: str) -> bytes:
    return _read_file(_download(f"/proc/{gdb.selected_inferior().pid}/{name}", name))


_downloads: dict[str, str] = {}


def _local_copy(name: str, build_id: str | None) -> str:
    if not name.startswith(_REMOTE_PREFIX):
        return name
    path = name.removeprefix(_REMOTE_PREFIX)
    if not build_id:
        return _download(path, path.replace("/", "-"))
    with contextlib.suppress(OSError):
        if bytes.fromhex(build_id) in _read_file(path, 4096):
            return path
    if build_id not in _downloads:
        _downloads[build_id] = _download(path, build_id)
    return _downloads[build_id]


def loaded(are_local: bool) -> dict[int, tuple[str | None, str]]:
    """gdb's file and its debug file for the program, at 0, and for an address in each library.

    The kernel knows a local process's own files better than gdb, which goes by their paths.
    """
    row = r"^(0x\w+) +0x\w+ +(?:\[\[\d+\]\] +|\d+ +)?(?:Yes|No)(?: \(\*\))? +(.*)$"
    libraries = re.findall(row, inferior.output_of("info sharedlibrary"), re.MULTILINE)
    addresses = {name: int(start, 16) for start, name in libraries}
    separate = {each.owner.filename: each.filename for each in gdb.objfiles() if each.owner}
    files = {}
    for objfile in gdb.objfiles():
        name = objfile.filename
        is_program = name == gdb.current_progspace().filename
        if is_program or objfile.username in addresses:
            # `symbol-file` may have named a file that has no code.
            code = (is_program and target_file("exec")) or name
            path = None if are_local else _local_copy(code, objfile.build_id)
            files[addresses.get(objfile.username, 0)] = path, separate.get(name, name)
    return files
