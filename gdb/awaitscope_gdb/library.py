"""The engine and the program's commands, through ctypes."""

import ctypes
import functools
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_void_p

import gdb

# pathlib would take a fifth of the time that loading may add to gdb's start.
PATH = __file__.rsplit("/", 2)[0] + "/libawaitscope-gdb.so"


class EngineError(gdb.GdbError):
    pass


class _Error(ctypes.Structure):
    _fields_ = (("code", c_int), ("cause", c_char_p), ("remedy", c_char_p))


@functools.cache
def _load() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(PATH)
    except OSError as error:
        raise EngineError(
            f"cannot load awaitscope's engine: {error}; load the extension from a whole build or "
            "installation, as `awaitscope gdb` does"
        ) from None


@functools.cache
def function(name: str, result: type | None, *parameters: type) -> Callable[..., int]:
    found = _load()[name]
    found.restype = result
    found.argtypes = parameters
    return found


def text(raw: bytes | None) -> str:
    """Text from a target, made so that it stays text in a terminal."""
    decoded = (raw or b"").decode(errors="backslashreplace")
    if decoded.isprintable():
        return decoded
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in decoded)


def check(error: int | None) -> None:
    """Raises what a function of the engine returned, if that is an error."""
    if not error:
        return
    problem = _Error.from_address(error)
    message = "; ".join(text(part) for part in (problem.cause, problem.remedy) if part)
    function("ascope_error_destroy", None, c_void_p)(error)
    raise EngineError(message)
