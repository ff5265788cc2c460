"""The `// @name` marks of the subjects in tests/subjects/incidents."""

import functools

from async_c import marked_lines
from toolchains import SUBJECTS


@functools.cache
def lines_marked_in(source):
    """From each marked line's number to its mark."""
    marks = marked_lines((SUBJECTS / source).read_text().splitlines())
    return {line: name for name, line in marks.items()}
