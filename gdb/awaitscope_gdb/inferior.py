"""What gdb knows of the selected inferior: its memory, its threads and their stacks."""

import contextlib
import re
from collections.abc import Iterator

import gdb

# In the order of their DWARF numbers.
REGISTERS = (
    *("rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp"),
    *(f"r{number}" for number in range(8, 16)),
    "rip",
)
CALLEE_SAVED = ("rbx", "rbp", "r12", "r13", "r14", "r15")


def require_connection() -> gdb.TargetConnection:
    inferior = gdb.selected_inferior()
    if not inferior.connection or not inferior.threads():
        raise gdb.GdbError("the program is not being run; use `run`, `attach` or `core-file` first")
    return inferior.connection


def key() -> tuple[int, int, int | None]:
    """Differs between inferiors, between runs of one, and between cores."""
    selected = gdb.selected_inferior()
    return selected.num, selected.pid, selected.connection_num


def register(frame: gdb.Frame, name: str) -> int:
    return int(frame.read_register(name)) % 2**64


def output_of(command: str) -> str:
    output = gdb.execute(command, to_string=True)
    if not output.startswith('~"'):
        return output
    # Under gdb/MI, gdb 18 gives the records that it would have sent.
    quoted = "".join(re.findall(r'^~"(.*)"$', output, re.MULTILINE))
    return quoted.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")


def read(address: int, size: int) -> bytes:
    """Empty if the memory is not there."""
    try:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    except gdb.error:
        return b""


def stack() -> Iterator[gdb.Frame]:
    """The selected thread's frames, as far as gdb can unwind them."""
    with contextlib.suppress(gdb.error):
        frame: gdb.Frame | None = gdb.newest_frame()
        while frame:
            yield frame
            frame = frame.older()


def thread_id(thread: gdb.InferiorThread) -> int:
    pid, lwp, tid = thread.ptid
    return lwp or tid or pid


def is_deciding_to_stop() -> bool:
    """Whether gdb is evaluating a breakpoint's condition, while other threads may be running."""
    thread = gdb.selected_thread()
    try:
        return bool(thread and thread.is_running() and gdb.newest_frame())
    except gdb.error:
        return False


@contextlib.contextmanager
def selection_kept() -> Iterator[None]:
    thread, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        yield
    finally:
        if gdb.selected_thread() != thread:
            thread.switch()
        if frame.is_valid():
            frame.select()


def thread_registers() -> dict[int, list[int]]:
    def read_all() -> list[int]:
        frame = gdb.newest_frame()
        if "x86-64" not in frame.architecture().name():
            raise gdb.GdbError("awaitscope reads x86-64 programs, and this is not one")
        return [register(frame, name) for name in REGISTERS]

    if is_deciding_to_stop():
        return {thread_id(gdb.selected_thread()): read_all()}
    threads = sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num)
    if any(thread.is_running() for thread in threads):
        raise gdb.GdbError("the program is running; stop all its threads with `interrupt -a`")
    registers = {}
    with selection_kept():
        for thread in threads:
            if thread != gdb.selected_thread():
                thread.switch()
            # A thread that has just exited has none.
            with contextlib.suppress(gdb.error):
                registers[thread_id(thread)] = read_all()
    return registers
