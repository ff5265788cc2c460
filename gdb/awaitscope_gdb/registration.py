"""Tells gdb of the commands. What they need is imported when they run, to keep its start quick."""

import gdb

from .command import Command, OneLineErrors
from .library import EngineError
from .reports import Report, all_reports


class _Async(gdb.Command):
    """Examine and step coroutines as if they were threads.
    A task is a coroutine with all that it awaits. Its async backtrace is their frames."""

    def __init__(self) -> None:
        super().__init__("async", gdb.COMMAND_STACK, gdb.COMPLETE_COMMAND, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        with OneLineErrors():
            all_reports()
            if argument:
                raise gdb.GdbError(f'Undefined async command: "{argument}".  Try "help async".')
            gdb.execute("help async")


def _add_report(report: Report) -> None:
    usage, _, options = report.help().split("\n", 2)

    def complete(text: str) -> list[str] | int:
        previous = text.rpartition(" ")[0].rpartition(" ")[2]
        if previous in ("-o", "--output", "--profile"):
            return gdb.COMPLETE_FILENAME
        return ["text", "json"] if previous == "--format" else report.options()

    help_text = f"{report.summary}.\n{usage}\n{options.rstrip()}"
    Command(f"async {report.name}", help_text, report.invoke, complete)


def _register() -> None:
    _Async()
    try:
        reports = all_reports()
    except EngineError:
        # Any use of `async` will say so.
        return
    for report in reports:
        _add_report(report)


_register()
