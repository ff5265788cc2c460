"""Runs the engine on a thread of its own, while gdb's thread serves its reads and heeds Ctrl-C.

gdb may be called only on its own thread, and the engine reads on several.
"""

import functools
import queue
import signal
import threading
from collections.abc import Callable

# gdb's signal handler does not wake a waiting Python.
_PATIENCE_SECONDS = 0.05

_GDB_THREAD = threading.get_ident()
_requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
_answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
_abandoned = threading.Event()


def ask_gdb(request: Callable[[], bool]) -> bool:
    """Has gdb's thread answer a request, one at a time. False once the work is abandoned."""
    if threading.get_ident() == _GDB_THREAD:
        return request()
    _requests.put(lambda: _answers.put(request()))
    while not _abandoned.is_set():
        try:
            return _answers.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            continue
    return False


def run(work: Callable[[], int], abandon: Callable[[], object]) -> int:
    """Returns the result of `work`. On Ctrl-C, `abandon` must make it end soon."""
    results: list[int] = []

    def finish() -> None:
        try:
            results.append(work())
        finally:
            _requests.put(functools.partial(results.append, 0))

    thread = threading.Thread(target=finish)
    # gdb loses track of its inferiors if another thread takes their signals.
    former = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        thread.start()
        signal.pthread_sigmask(signal.SIG_SETMASK, former)
        while not results:
            try:
                _requests.get(timeout=_PATIENCE_SECONDS)()
            except queue.Empty:
                continue
    except BaseException:
        _abandoned.set()
        abandon()
        raise
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, former)
        _wait_for(thread)
    return results[0]


def _wait_for(thread: threading.Thread) -> None:
    # The engine is still using memory that the caller would free, whatever the user presses.
    while thread.is_alive():
        try:
            thread.join()
        except KeyboardInterrupt:
            continue
    while not _requests.empty():
        _requests.get()
    while not _answers.empty():
        _answers.get()
    _abandoned.clear()
