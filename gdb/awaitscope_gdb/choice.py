"""The task and frame that the user last chose."""

import gdb

from . import inferior

_stops = 0


def _place() -> object:
    """Changes when the program stops anew, or the user picks another of gdb's threads or frames."""
    if inferior.is_deciding_to_stop():
        return object()
    return _stops, gdb.selected_thread().global_num, gdb.selected_frame().level()


class Choice:
    def __init__(self, task: int, root_function: str, frame_number: int) -> None:
        self.task, self.root_function, self.frame_number = task, root_function, frame_number
        self._place = _place()

    @property
    def is_fresh(self) -> bool:
        """Once it is not, the task that the thread runs goes before it."""
        return self._place == _place()


_choices: dict[object, Choice] = {}


def remember(choice: Choice) -> None:
    _choices[inferior.key()] = choice


def recall() -> Choice | None:
    return _choices.get(inferior.key())


def hint() -> tuple[int, int]:
    """The thread whose task is selected if it has one, and else the task; either may be 0."""
    choice = recall()
    thread = 0 if choice and choice.is_fresh else inferior.thread_id(gdb.selected_thread())
    return thread, choice.task if choice else 0


def _count_stop(_event: object) -> None:
    global _stops
    _stops += 1


gdb.events.stop.connect(_count_stop)
