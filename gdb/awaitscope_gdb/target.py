"""The selected inferior, at one stop, as a target of the engine."""

import ctypes
import os
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p

import gdb

from . import files, inferior, worker
from .library import check, function

_READ = ctypes.CFUNCTYPE(c_bool, c_void_p, c_uint64, c_void_p, c_size_t)


class _Thread(ctypes.Structure):
    _fields_ = (("id", c_int), ("registers", c_uint64 * len(inferior.REGISTERS)))


class _File(ctypes.Structure):
    _fields_ = (("address", c_uint64), ("path", c_char_p), ("debug_path", c_char_p))


class _Debuggee(ctypes.Structure):
    _fields_ = (
        ("core", c_char_p),
        ("pid", c_int),
        ("threads", POINTER(_Thread)),
        ("thread_count", c_size_t),
        ("files", POINTER(_File)),
        ("file_count", c_size_t),
        ("read", _READ),
        ("context", c_void_p),
        ("maps", c_char_p),
        ("auxv", c_char_p),
        ("auxv_size", c_size_t),
    )


def _read_through_gdb(_context: int, address: int, buffer: int, size: int) -> bool:
    def read() -> bool:
        contents = inferior.read(address, size)
        ctypes.memmove(buffer, contents, len(contents))
        return bool(contents)

    # ctypes would print an exception, and give the engine garbage for an answer.
    try:
        return worker.ask_gdb(read)
    except BaseException:
        return False


_READER = _READ(_read_through_gdb)


class Target:
    """A core or a local process is read by the engine itself, and any other through gdb."""

    def __init__(self, with_threads: bool = True) -> None:
        kind = inferior.require_connection().type
        debuggee = _Debuggee(pid=gdb.selected_inferior().pid)
        self.inputs = [gdb.current_progspace().filename or ""]
        self.registers: dict[int, list[int]] = {}
        if kind == "core":
            self.inputs.append(files.target_file("core dump") or "")
            debuggee.core = os.fsencode(self.inputs[-1])
        elif with_threads:
            self.registers = inferior.thread_registers()
            threads = [_Thread(i, tuple(values)) for i, values in self.registers.items()]
            debuggee.threads = (_Thread * len(threads))(*threads)
            debuggee.thread_count = len(threads)
        loaded = [
            _File(address, path and os.fsencode(path), os.fsencode(debug_path))
            for address, (path, debug_path) in files.loaded(kind == "native").items()
        ]
        debuggee.files = (_File * len(loaded))(*loaded)
        debuggee.file_count = len(loaded)
        if kind not in ("core", "native"):
            debuggee.read = _READER
            debuggee.maps = files.remote_process_file("smaps")
            debuggee.auxv = auxv = files.remote_process_file("auxv")
            debuggee.auxv_size = len(auxv)

        self.pointer = c_void_p()
        open_target = function("ascope_target_open_debuggee", c_void_p, c_void_p, c_void_p)
        check(open_target(ctypes.byref(debuggee), ctypes.byref(self.pointer)))
        weakref.finalize(self, function("ascope_target_destroy", None, c_void_p), self.pointer)

    def run(self, work: Callable[[], int]) -> int:
        """Runs a long call of the engine. After Ctrl-C the target is of no more use."""
        interrupt = function("ascope_target_interrupt_debuggee", None, c_void_p)
        return worker.run(work, lambda: interrupt(self.pointer))
