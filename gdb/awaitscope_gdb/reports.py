"""The program's own commands, such as `dump`, with its options and its output."""

import codecs
import ctypes
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p

import gdb

from .library import EngineError, function

# Ctrl-C and the pager get their turn after each.
_CHUNK = 1 << 16


class _Text(ctypes.Structure):
    _fields_ = (("bytes", c_void_p), ("size", c_size_t), ("capacity", c_size_t))

    def chunks(self) -> Iterator[str]:
        starts = range(0, self.size, _CHUNK)
        raw = (ctypes.string_at(self.bytes + at, min(_CHUNK, self.size - at)) for at in starts)
        return codecs.iterdecode(raw, "utf-8", "backslashreplace")


class _Transcript(ctypes.Structure):
    _fields_ = (("output", _Text), ("warnings", _Text), ("errors", _Text))


class _Scene(ctypes.Structure):
    _fields_ = (
        ("target", c_void_p),
        ("inputs", ctypes.POINTER(c_char_p)),
        ("thread", c_int),
        ("task", ctypes.c_uint64),
        ("colour", c_bool),
    )


def _strings(words: Sequence[str]) -> ctypes.Array[c_char_p]:
    return (c_char_p * (len(words) + 1))(*map(os.fsencode, words))


class Report:
    def __init__(self, index: int, name: str) -> None:
        self._index = index
        self.name = name
        self.summary = _describe("summary", index)

    def help(self) -> str:
        parts: list[str] = []
        self.run(["--help"], parts.append)
        return "".join(parts)

    def options(self) -> list[str]:
        words = {word.partition("=")[0] for word in self.help().split()}
        return sorted(word for word in words if word.startswith("--"))

    def formats(self) -> list[str]:
        listed = self.help().partition("--format=NAME")[2].partition("(")[0]
        return [word for word in listed.replace(",", " ").split() if word != "or"]

    def run(
        self, words: Sequence[str], write: Callable[[str], object], colour: bool = False
    ) -> None:
        run = function("ascope_gdb_run", c_bool, c_size_t, c_void_p, c_int, c_void_p, c_void_p)
        scene, transcript = _Scene(colour=colour), _Transcript()
        command_line = len(words) + 1, _strings([self.name, *words])
        arguments = self._index, ctypes.byref(scene), *command_line, ctypes.byref(transcript)
        try:
            if words[:1] == ["--help"]:
                is_whole = run(*arguments)
            else:
                # These would double what the extension adds to gdb's start.
                from . import choice
                from .target import Target

                target = Target()
                scene.target, scene.inputs = target.pointer, _strings(target.inputs)
                scene.thread, scene.task = choice.hint()
                is_whole = target.run(lambda: run(*arguments))
            if not is_whole:
                raise EngineError("out of memory for the report; write it to a file with -o")
            for chunk in transcript.output.chunks():
                if "\0" in chunk:
                    raise EngineError("this format is not text; write it to a file with -o")
                write(chunk)
            for chunk in transcript.warnings.chunks():
                gdb.write(chunk, gdb.STDERR)
            if transcript.errors.size:
                raise EngineError("".join(transcript.errors.chunks()).strip())
        finally:
            function("ascope_gdb_transcript_deinit", None, c_void_p)(ctypes.byref(transcript))

    def invoke(self, argument: str) -> None:
        # gdb drops the colours where the output is not to have any.
        colour = bool(gdb.parameter("style enabled")) and os.isatty(1)
        self.run(gdb.string_to_argv(argument), gdb.write, colour)


def _describe(aspect: str, index: int) -> str:
    address = function(f"ascope_gdb_command_{aspect}", c_void_p, c_size_t)(index)
    return ctypes.string_at(address).decode() if address else ""


def all_reports() -> list[Report]:
    names = itertools.takewhile(bool, (_describe("name", index) for index in itertools.count()))
    return [Report(index, name) for index, name in enumerate(names)]
