"""--locals shows what is in scope at the await, in bounded and printable form."""

import pytest

from awaitscope_cli import dump, text

DROPPED = "<optimized out>"

VALUES = {
    "scalars": {
        "parameter": "42",
        "negative": "-1207",
        "largest": "18446744073709551615",
        "narrow": "-3",
        "yes": "true",
        "no": "false",
        "ratio": "2.5",
        "colour": "blue",
        "level": "high",
        "like_gcc_1_2": "12",
    },
    "aggregates": {
        "point": "{x = 1, y = 2}",
        "segment": "{from = {x = 1, y = 2}, to = {x = 3, y = 4}}",
        "array": "[1, 2, 3]",
        "numbers": "[1, 2, 3]",
        "none": "[]",
        "points": "[{x = 1, y = 2}, {x = 1, y = 2}]",
    },
    "strings": {
        "parameter": '"by value"',
        "empty": '""',
        "brief": '"sku-7"',
        "lengthy": '"too long for the small-string buffer"',
        "words": '["sku-7", "sku-7"]',
    },
    "other_containers": {
        "wide": '"wide \u00e9"',
        "halves": '"a \U0001f600 too long for the small-string buffer"',
        "bits": "[true, false, true]",
    },
    "early_binding": {"number": "1"},
    "scopes": {"outer": "1", "round": "3", "inner": "4"},
}


@pytest.fixture
def subject(start, build):
    return start(build.compile("locals.cpp"))


def locals_by_function(target):
    """For each coroutine, its locals as a list of (name, value), since a name may repeat."""
    frames = [task["branches"][0]["frames"][0] for task in dump(target, "--locals")["tasks"]]
    return {
        frame["function"]: [(local["name"], local["value"]) for local in frame["locals"]]
        for frame in frames
    }


def may_drop_locals(build):
    return not build.toolchain.is_gcc and build.level != "O0"


def test_locals_in_scope_have_their_values_and_no_others_are_shown(subject, build, capture):
    expected = VALUES | {"scalars": VALUES["scalars"] | {"pointer": subject.fact("pointee")}}
    shown = locals_by_function(capture(subject))

    for function, values in expected.items():
        if may_drop_locals(build):
            dropped = {name for name, value in shown[function] if value == DROPPED}
            values = {name: DROPPED if name in dropped else values[name] for name in values}
        assert sorted(shown[function]) == sorted(values.items()), function


def test_most_locals_that_live_in_the_frame_are_recovered(subject):
    shown = locals_by_function(subject.pid)
    values = [value for function in VALUES for _, value in shown[function]]
    assert values.count(DROPPED) < len(values) / 2


def test_local_that_is_not_in_the_frame_says_so(subject, build):
    shown = dict(locals_by_function(subject.pid)["droppable"])
    allowed = {subject.fact("spent")} | (set() if build.toolchain.is_gcc else {DROPPED})
    assert shown["spent"] in allowed


def test_parameter_that_was_assigned_to_never_has_its_old_value(subject, build):
    shown = dict(locals_by_function(subject.pid)["parameters"])
    assert (shown["fixed"], shown["plain"]) == ("7", "8")
    for name, value in {"scaled": "30", "bumped": "21"}.items():
        assert shown[name] in {value} | ({DROPPED} if may_drop_locals(build) else set())


def test_shadowing_local_is_shown(subject, build):
    values = {value for _, value in locals_by_function(subject.pid)["shadowing"]}
    assert values <= {"1", "2", DROPPED}
    assert "2" in values or (may_drop_locals(build) and DROPPED in values)


def test_huge_values_are_cut_short(subject, build):
    shown = dict(locals_by_function(subject.pid)["huge"])
    for name, beginning in {"text": '"xxx', "numbers": "[7, 7, ", "array": "[0, 0, "}.items():
        if shown[name] == DROPPED and may_drop_locals(build):
            continue
        assert shown[name].startswith(beginning)
        assert shown[name].rstrip(']"').endswith("...")
        assert len(shown[name]) < 2000


def test_control_characters_are_escaped(start, dialect_build):
    subject = start(dialect_build.compile("locals.cpp"))
    value = dict(locals_by_function(subject.pid)["unprintable"])["text"]
    assert value.isprintable()
    assert (value[:2], value[-2:]) == ('"a', 'z"')

    output = text("dump", subject.pid, "--locals")
    assert value in output
    assert output.replace("\n", "").isprintable()


def test_locals_are_not_read_unless_asked_for(start, dialect_build):
    subject = start(dialect_build.compile("locals.cpp"))
    assert "sku-7" in text("dump", subject.pid, "--locals")
    for output_format in ("text", "json"):
        assert "sku-7" not in text(
            "dump", subject.pid, "--all", "--full", "--format", output_format
        )
