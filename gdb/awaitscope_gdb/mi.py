"""A report as the result of a gdb/MI command."""

import json

from .reports import Report


def _to_mi(value: object) -> object:
    """MI has only strings, lists and tuples."""
    if isinstance(value, dict):
        return {key: _to_mi(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_to_mi(item) for item in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def report(command: Report, words: list[str]) -> object:
    parts: list[str] = []
    command.run([*words, "--format", "json"], parts.append)
    return _to_mi(json.loads("".join(parts) or "{}"))
