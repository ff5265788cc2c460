"""Expected places in tests/subjects/hand_lowered, written as marks.py describes."""

import functools

from hand_lowered import HAND_LOWERED
from marks import Place


@functools.cache
def marked(frame):
    function, _, mark = frame.partition("@")
    (found,) = [
        Place(function, source.name, number)
        for source in HAND_LOWERED.glob("*.c")
        for number, line in enumerate(source.read_text().splitlines(), start=1)
        if line.endswith(f"// @{mark or function}")
    ]
    return found


def stack(frames):
    return tuple(marked(frame) for frame in frames.split(" < "))
