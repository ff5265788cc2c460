"""What all commands share: a failure is one line, and never a traceback."""

from collections.abc import Callable

import gdb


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
        completer: Callable[[str], list[str] | int] = lambda _: gdb.COMPLETE_NONE,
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

    def complete(self, text: str, word: str | None) -> list[str] | int:
        """A completer gets the text so far, and gives whole arguments or one of gdb's own ways."""
        try:
            choices = self._completer(text)
        except (gdb.error, gdb.GdbError):
            return []
        if isinstance(choices, int):
            return choices
        typed = text.rpartition(" ")[2]
        # gdb replaces only its own idea of the last word, which may start after a dash.
        start = len(typed) - len(word or "")
        return [choice[start:] for choice in choices if choice.startswith(typed)]
