"""What all commands share: a failure is one line, and never a traceback."""

import importlib
from collections.abc import Callable

import gdb

_is_answering_ide = False


def say(words: str) -> None:
    """Writes what a gdb/MI command gives as its result instead."""
    if not _is_answering_ide:
        gdb.write(words)


def load(module: str, name: str) -> Callable[..., object]:
    """One of the extension's functions. Importing all at first would slow gdb's start."""
    found: Callable[..., object] = getattr(importlib.import_module(f".{module}", __package__), name)
    return found


class OneLineErrors:
    """A context that turns any exception into the kind that gdb prints plainly."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, gdb.GdbError):
            is_expected = isinstance(error, gdb.error | OSError)
            raise gdb.GdbError(str(error) if is_expected else f"awaitscope failed: {error!r}")


class Command(gdb.Command):
    def __init__(
        self,
        name: str,
        help_text: str,
        run: Callable[[str], object],
        completer: Callable[[str], object] = lambda _: gdb.COMPLETE_NONE,
        repeats: bool = False,
    ) -> None:
        self.__doc__ = help_text
        super().__init__(name, gdb.COMMAND_STACK)
        self._run, self._completer, self._repeats = run, completer, repeats

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not self._repeats:
            self.dont_repeat()
        with OneLineErrors():
            self._run(argument.strip())

    def complete(self, text: str, word: str | None) -> object:
        """A completer gets the text so far, and gives whole words or one of gdb's own ways."""
        try:
            choices = self._completer(text)
        except (gdb.error, gdb.GdbError):
            return []
        if not isinstance(choices, list):
            return choices
        # gdb replaces only its own idea of the last word, which may start after a dash.
        last = text.rpartition(" ")[2]
        typed = last if last.startswith("--") else word or ""
        start = len(typed) - len(word or "")
        return [choice[start:] for choice in choices if choice.startswith(typed)]


class MICommand(gdb.MICommand):
    def __init__(self, name: str, run: Callable[[list[str]], object]) -> None:
        super().__init__(name)
        self._run = run

    def invoke(self, arguments: list[str]) -> object:
        global _is_answering_ide
        _is_answering_ide = True
        try:
            with OneLineErrors():
                return self._run(arguments)
        finally:
            _is_answering_ide = False


class Function(gdb.Function):
    def __init__(self, name: str, help_text: str, module: str, function: str) -> None:
        self.__doc__ = help_text
        super().__init__(name)
        self._module, self._function = module, function

    def invoke(self, *arguments: gdb.Value) -> object:
        with OneLineErrors():
            return load(self._module, self._function)(*arguments)
