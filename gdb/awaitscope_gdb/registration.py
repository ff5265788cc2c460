"""Tells gdb of all that the extension adds."""

import gdb

from . import help_texts, lookups
from .command import Command, Function, MICommand, OneLineErrors, load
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
        return report.formats() if previous == "--format" else report.options()

    help_text = f"{report.summary}.\n{usage}\n{options.rstrip()}"
    Command(f"async {report.name}", help_text, report.invoke, complete)
    MICommand(f"-async-{report.name}", lambda words: load("mi", "report")(report, words))


class _Profiles(gdb.Parameter):
    """Name YAML files, separated by spaces. Reports take theirs from --profile."""

    set_doc = "Set the profiles that the async commands use."
    show_doc = "Show the profiles that the async commands use."

    def __init__(self) -> None:
        super().__init__("async-profiles", gdb.COMMAND_STACK, gdb.PARAM_STRING_NOESCAPE)


def _add_command(name: str, module: str, function: str, completion: int | str) -> None:
    def run(argument: str) -> object:
        return load(module, function)(argument)

    def complete(text: str) -> object:
        return load("completion", completion)(text) if isinstance(completion, str) else completion

    repeats = name in ("up", "down", "next")
    Command(f"async {name}", help_texts.COMMANDS[name], run, complete, repeats)
    MICommand(f"-async-{name}", lambda words: run(" ".join(words)))


def _register() -> None:
    _Async()
    try:
        reports = all_reports()
    except EngineError:
        # Any use of `async` will say so.
        reports = []
    for report in reports:
        _add_report(report)
    own: list[tuple[str, str, str, int | str]] = [
        ("task", "navigation", "task", "task"),
        ("bt", "navigation", "bt", "task"),
        ("frame", "navigation", "frame", gdb.COMPLETE_NONE),
        ("up", "navigation", "up", gdb.COMPLETE_NONE),
        ("down", "navigation", "down", gdb.COMPLETE_NONE),
        ("locals", "navigation", "locals_", gdb.COMPLETE_NONE),
        ("print", "navigation", "print_", "local"),
        ("next", "stepping", "next_", gdb.COMPLETE_NONE),
        ("finish", "stepping", "finish", gdb.COMPLETE_NONE),
        ("break", "task_breakpoints", "break_", gdb.COMPLETE_LOCATION),
    ]
    for name, module, function, completion in own:
        _add_command(name, module, function, completion)
    for name, help_text in help_texts.FUNCTIONS.items():
        module = "task_breakpoints" if name == "_in_task" else "functions"
        Function(name, help_text, module, name.lstrip("_"))
    _Profiles()
    # The user's own printers come first, whenever they are registered.
    gdb.pretty_printers.append(lookups.PrinterLookup())
    gdb.frame_filters["awaitscope"] = lookups.FrameFilter()


_register()
