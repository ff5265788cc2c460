"""The engine's snapshot of one stop, as objects. inspection.h and stepping.h say what all means."""

import ctypes
import enum
import functools
import weakref
from collections.abc import Iterator
from ctypes import (
    c_bool,
    c_char_p,
    c_int,
    c_int32,
    c_size_t,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import TypeVar

from .library import check, function, text
from .target import Target

_NONE = 2**32 - 1
_Item = TypeVar("_Item", bound=ctypes.Structure)


class Kind(enum.IntEnum):
    AWAIT, YIELD, START, DONE, RUNNING, NATIVE = range(6)


class Mark(enum.IntFlag):
    UNVERIFIED, INCOMPLETE, CYCLE, WILD_POINTER, NOT_AWAITED = 1, 2, 4, 8, 16


class Trip(enum.IntEnum):
    RESUMED, FINISHED, DESTROYED, ENDED = range(4)


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class _TaskView(ctypes.Structure):
    _fields_ = (
        *_fields(c_uint64, "id record"),
        ("label", ctypes.c_char * 24),
        *_fields(c_char_p, "name state"),
        *_fields(c_uint32, "first count"),
        ("thread", c_int),
    )


class _FrameView(ctypes.Structure):
    _fields_ = (
        *_fields(c_uint64, "address code"),
        *_fields(c_char_p, "function file awaits state_name layout language"),
        *_fields(c_uint32, "line state size parent task kind"),
        ("marks", c_uint16),
        *_fields(c_bool, "is_library is_keyed is_called"),
        ("thread", c_int),
        ("inline_depth", c_uint32),
        ("stack_pointer", c_uint64),
    )


class Local(ctypes.Structure):
    _fields_ = (
        *_fields(c_char_p, "name text type_name"),
        ("scope", c_uint64),
        ("line", c_uint32),
        *_fields(c_uint64, "size address"),
        ("bytes", c_void_p),
    )


class Tripwire(ctypes.Structure):
    _fields_ = (*_fields(c_uint64, "code value"), *_fields(c_uint32, "register kind"))


class Statement(ctypes.Structure):
    _fields_ = (("code", c_uint64), ("line", c_uint32))


class FramePointer(ctypes.Structure):
    _fields_ = (
        *_fields(c_bool, "is_own_code is_on_stack"),
        ("registers", c_uint32),
        ("stack_offset", c_int32),
    )


class Snapshot:
    def __init__(self, profile_paths: list[str]) -> None:
        self.target = Target()
        self.pointer = c_void_p()
        paths = (c_char_p * (len(profile_paths) + 1))(*(path.encode() for path in profile_paths))
        profiles = c_void_p()
        # What the snapshot uses must outlive it, and the arguments keep the target alive.
        weakref.finalize(self, _destroy, self.pointer, profiles, self.target)
        capture = function("ascope_gdb_capture", c_void_p, c_void_p, c_void_p, c_void_p, c_void_p)
        results = ctypes.byref(profiles), ctypes.byref(self.pointer)
        check(self.target.run(lambda: capture(self.target.pointer, paths, *results)))

    def _find(self, what: str, parameters: tuple[type, ...], *arguments: object) -> int | None:
        find = function(f"ascope_find_{what}", c_uint32, c_void_p, *parameters)
        index = find(self.pointer, *arguments)
        return None if index == _NONE else index

    def tasks(self) -> Iterator["Task"]:
        count = function("ascope_count_tasks", c_size_t, c_void_p)(self.pointer)
        return (Task(self, index) for index in range(count))

    def task(self, task_id: int) -> "Task | None":
        index = self._find("task", (c_uint64,), task_id)
        return None if index is None else Task(self, index)

    def recorded_task(self, record: int) -> "Task | None":
        index = self._find("recorded_task", (c_uint64,), record)
        return None if index is None else Task(self, index)

    def frame_at(self, address: int, layout: str | None = None) -> "Frame | None":
        index = self._find("frame", (c_uint64, c_char_p), address, layout and layout.encode())
        return None if index is None else Frame(self, index)

    def running_frame(self, thread: int, inner: "Frame | None" = None) -> "Frame | None":
        after = inner.index if inner else _NONE
        index = self._find("running_frame", (c_int, c_uint32), thread, after)
        return None if index is None else Frame(self, index)

    def describe(self, what: str, address: int) -> str:
        describe = function(f"ascope_describe_{what}", c_void_p, c_void_p, c_uint64, c_void_p)
        description = c_char_p()
        check(describe(self.pointer, address, ctypes.byref(description)))
        return text(description.value)

    def inspect(self, what: str, index: int, view: _Item) -> _Item:
        inspect = function(f"ascope_inspect_{what}", None, c_void_p, c_uint32, c_void_p)
        inspect(self.pointer, index, ctypes.byref(view))
        return view


def _destroy(snapshot: c_void_p, profiles: c_void_p, _target: Target) -> None:
    function("ascope_snapshot_destroy", None, c_void_p)(snapshot)
    function("ascope_profiles_destroy", None, c_void_p)(profiles)


class Task:
    def __init__(self, snapshot: Snapshot, index: int) -> None:
        view = snapshot.inspect("task", index, _TaskView())
        self.snapshot = snapshot
        self.id: int = view.id
        self.record: int = view.record
        self.label = text(view.label)
        self.name, self.state = text(view.name), text(view.state)
        self.thread: int = view.thread
        self.indices = range(view.first, view.first + view.count)

    @property
    def root(self) -> "Frame":
        return Frame(self.snapshot, self.indices[0])

    def frames(self) -> list["Frame"]:
        """Each comes before those that it awaits."""
        return [Frame(self.snapshot, index) for index in self.indices]


class Frame:
    def __init__(self, snapshot: Snapshot, index: int) -> None:
        self.snapshot, self.index = snapshot, index
        self.view = view = snapshot.inspect("frame", index, _FrameView())
        self.kind = Kind(view.kind)
        self.address: int = view.address
        self.line: int = view.line
        self.thread: int = view.thread
        self.parent_index: int | None = None if view.parent == _NONE else view.parent
        self._pointers: dict[int, FramePointer] = {}

    @property
    def function(self) -> str:
        return text(self.view.function)

    @property
    def file(self) -> str:
        return text(self.view.file)

    @property
    def task(self) -> Task:
        return Task(self.snapshot, self.view.task)

    @property
    def state_name(self) -> str:
        """The compiler's name for the state, or else its number."""
        numbered = "" if self.view.state == _NONE else f"state {self.view.state}"
        return text(self.view.state_name) or numbered

    def chain(self) -> Iterator["Frame"]:
        """This frame, and then each that awaits or called the one before."""
        frame = self
        yield frame
        while frame.parent_index is not None:
            frame = Frame(self.snapshot, frame.parent_index)
            yield frame

    def coroutines(self) -> Iterator["Frame"]:
        return (frame for frame in self.chain() if frame.kind != Kind.NATIVE)

    def _list(self, name: str, item: type[_Item], *numbers: int) -> list[_Item]:
        items, count = c_void_p(), c_size_t()
        numbers = (self.index, *numbers)
        fill = function(name, c_void_p, c_void_p, *(c_uint32 for _ in numbers), c_void_p, c_void_p)
        check(fill(self.snapshot.pointer, *numbers, ctypes.byref(items), ctypes.byref(count)))
        return list((item * count.value).from_address(items.value)) if items.value else []

    # What these give lies in the snapshot's memory, and must not outlive the frame.

    @functools.cached_property
    def locals(self) -> list[Local]:
        return self._list("ascope_inspect_locals", Local)

    def tripwires(self) -> list[Tripwire]:
        return self._list("ascope_list_tripwires", Tripwire)

    def statements(self, from_line: int) -> list[Statement]:
        return self._list("ascope_list_statements", Statement, from_line)

    def pointer_at(self, code: int) -> FramePointer:
        if code not in self._pointers:
            self._pointers[code] = pointer = FramePointer()
            find = function(
                "ascope_find_frame_pointer", None, c_void_p, c_uint32, c_uint64, c_void_p
            )
            find(self.snapshot.pointer, self.index, code, ctypes.byref(pointer))
        return self._pointers[code]

    def judge(self, contents: bytes) -> Kind:
        judge = function("ascope_judge_frame", c_int, c_void_p, c_uint32, c_char_p, c_size_t)
        return Kind(judge(self.snapshot.pointer, self.index, contents, len(contents)))
