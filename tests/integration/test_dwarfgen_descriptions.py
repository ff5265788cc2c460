"""awaitscope-dwarfgen reads descriptions as people save them, and points at what is wrong."""

import json
import re
import resource
import signal
import subprocess

import pytest

from dwarfgen_tools import BUILD, EXAMPLES, assert_well_formed, dwarfgen, make_object
from toolchains import REPOSITORY

VALID = """\
version: 1
file: a.c
types:
  - name: pair
    kind: struct
    size: 8
    fields:
      - {name: left, type: int, offset: 0}
      - {name: right, type: int, offset: 4}
coroutines:
  - name: fetch
    size: 32
    resume: fetch_resume
    state: {offset: 0, size: 1}
    fields:
      - {name: key, type: int, offset: 4}
    states:
      - {name: created, value: -1, kind: start}
      - name: waiting
        value: 1
        kind: await
        fields:
          - {name: both, type: pair, offset: 8}
          - {name: child, type: fetch_frame *, offset: 16, role: awaits}
"""
SECOND = """\
  - {name: again, size: 4, resume: fetch_resume, state: {offset: 0, size: 4},
     states: [{value: 0, kind: done}]}
"""


def with_type(definition):
    return ("types:\n", f"types:\n  - {definition}\n")


# Each is the text to replace, its replacement, the line at fault, and part of the message.
FAULTS = {
    "overlap": (
        "offset: 16",
        "offset: 12",
        24,
        'coroutine "fetch", state "waiting", field "child": '
        'at bytes 12 to 19, it overlaps the field "both" at bytes 8 to 15',
    ),
    "overlap_always_live": ("pair, offset: 8", "pair, offset: 7", 23, 'overlaps the field "key"'),
    "overlap_state": (
        "key, type: int, offset: 4",
        "key, type: int, offset: 0",
        16,
        'overlaps the field "state"',
    ),
    "overlap_in_struct": (
        "right, type: int, offset: 4",
        "right, type: int, offset: 3",
        9,
        'overlaps the field "left"',
    ),
    "overlap_of_bits": (
        "right, type: int, offset: 4",
        "right, type: int, offset: 3, bit: 7, bits: 2",
        9,
        "bits 31 to 32",
    ),
    "past_the_frame": (
        "offset: 16",
        "offset: 25",
        24,
        "8 bytes at offset 25 reach outside the frame, which has 32",
    ),
    "before_the_frame": ("offset: 16", "offset: -8", 24, "outside the frame"),
    "before_a_struct": (
        "left, type: int, offset: 0",
        "left, type: int, offset: -4",
        8,
        "outside the type",
    ),
    "state_outside": ("{offset: 0, size: 1}", "{offset: 32, size: 1}", 11, "outside the frame"),
    "state_width": ("size: 1}", "size: 3}", 11, "not 1, 2, 4 or 8"),
    "state_value": ("value: 1", "value: 256", 19, "256 does not fit"),
    "same_value": ("value: 1", "value: -1", 19, 'duplicate state: "created" and "waiting"'),
    "same_bits": ("value: 1", "value: 255", 19, "both have the value 255"),
    "same_state_name": ("name: waiting", "name: created", 19, 'two are named "created"'),
    "same_field_name": ("name: both", "name: key", 23, "duplicate name"),
    "same_type_name": ("name: pair", "name: fetch_frame", 11, "also defined on line 4"),
    "same_resume": (
        "role: awaits}\n",
        "role: awaits}\n" + SECOND,
        25,
        'stands for the coroutine "fetch"',
    ),
    "same_key": ("    size: 32\n", "    size: 32\n    size: 32\n", 13, '"size" is given twice'),
    "unknown_type": ("type: pair", "type: piar", 23, 'unknown type "piar": did you mean "pair"?'),
    "misspelt_key": (
        "offset: 8",
        "ofset: 8",
        23,
        'unknown key "ofset" in a field: did you mean "offset"?',
    ),
    "foreign_key": ("file: a.c", "colour: red", 2, "use version, machine"),
    "misspelt_word": ("kind: await", "kind: awiat", 21, 'did you mean "await"?'),
    "missing_key": ("    size: 32\n", "", 11, 'a coroutine needs a value for "size"'),
    "no_resume": ("    resume: fetch_resume\n", "", 11, "a resume function or a key"),
    "address_for_symbol": ("fetch_resume", "0x401000", 13, "not a symbol"),
    "number_with_letters": ("size: 32", "size: 32abc", 12, "not a whole number"),
    "fraction": ("size: 32", "size: 32.5", 12, "not a whole number"),
    "leading_zero": ("size: 32", "size: 040", 12, "octal or decimal"),
    "huge_number": ("size: 32", "size: 18446744073709551648", 12, "out of range"),
    "huge_array": ("type: pair", "type: 'pair[0x2000000000000001]'", 23, "larger than"),
    "negative_size": ("size: 32", "size: -32", 12, "cannot be -32"),
    "list_for_value": ("size: 32", "size: [32]", 12, "must be a single value"),
    "later_version": ("version: 1", "novelty: 1\nversion: 2", 2, "reads version 1"),
    "not_a_link": ("fetch_frame *", "pair *", 24, "leads to a frame"),
    "misplaced_role": ("role: awaits", "role: key", 24, "for a field of a keyed struct"),
    "void_field": ("type: pair", "type: void", 23, "has no size"),
    "holds_itself": (
        *with_type("{name: t, kind: struct, size: 4, fields: [{type: t, offset: 0}]}"),
        4,
        "contain itself",
    ),
    "typedef_cycle": (*with_type("{name: t, kind: typedef, type: t *}"), 4, "in terms of itself"),
    "half_a_slice": (*with_type("{name: t, kind: slice, size: 8, fields: []}"), 4, 'role "items"'),
    "key_of_other_kind": (*with_type("{name: t, kind: opaque, size: 8}"), 4, 'has no "size"'),
    "unquoted_brackets": ("type: pair", "type: int[2]", 23, "put quotes around"),
    "tab": ("    size: 32", "\tsize: 32", 12, "not tabs"),
    "fence": ("version: 1", "```yaml\nversion: 1", 1, "Markdown fence"),
    "escape": ("type: pair", r'type: "\e[2J"', 23, r"\x1b"),
    "deep_nesting": ("a.c", "[" * 100_000, 2, "levels deep"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_refused_with_its_place_and_cause(fault, tmp_path):
    old, new, line, cause = FAULTS[fault]
    assert VALID.count(old) == 1
    (tmp_path / "bad.yaml").write_text(VALID.replace(old, new))
    result = dwarfgen("bad.yaml", "-o", "bad.o", cwd=tmp_path)
    assert result.returncode == 2
    assert re.fullmatch(rf"bad\.yaml:{line}:\d+: error: .*{re.escape(cause)}.*\n", result.stderr)
    assert [file.name for file in tmp_path.iterdir()] == ["bad.yaml"]


def object_from(contents, folder):
    (folder / "a.yaml").write_bytes(contents)
    return make_object(folder / "a.yaml", folder / "a.o").read_bytes()


AS_JSON = {
    "version": 1,
    "file": "a.c",
    "types": [
        {
            "name": "pair",
            "kind": "struct",
            "size": 8,
            "fields": [
                {"name": "left", "type": "int", "offset": 0},
                {"name": "right", "type": "int", "offset": 4},
            ],
        }
    ],
    "coroutines": [
        {
            "name": "fetch",
            "size": 32,
            "resume": "fetch_resume",
            "state": {"offset": 0, "size": 1},
            "line": None,
            "fields": [{"name": "key", "type": "int", "offset": 4}],
            "states": [
                {"name": "created", "value": -1, "kind": "start", "fields": []},
                {
                    "name": "waiting",
                    "value": 1,
                    "kind": "await",
                    "fields": [
                        {"name": "both", "type": "pair", "offset": 8},
                        {"name": "child", "type": "fetch_frame *", "offset": 16, "role": "awaits"},
                    ],
                },
            ],
        }
    ],
}
SPELLINGS = {
    "bom": VALID.encode("utf-8-sig"),
    "utf16": VALID.encode("utf-16"),
    "crlf": VALID.replace("\n", "\r\n").encode(),
    "blank_lines": VALID.replace("\n", "  \n\n").encode(),
    "document_marks": f"---\n{VALID}...\n---\n".encode(),
    "letter_case": VALID.replace("kind: await", "Kind: AWAIT").encode(),
    "whole_float": VALID.replace("size: 32", "size: 32.0").encode(),
    "hexadecimal": VALID.replace("size: 32", "size: 0x20").encode(),
    "alias": VALID.replace("left, type: int", "left, type: &t int")
    .replace("key, type: int", "key, type: *t")
    .encode(),
    "json": json.dumps(AS_JSON, separators=(",", ":")).encode(),
    "json_with_tabs": json.dumps(AS_JSON, indent="\t", sort_keys=True).encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_description_reads_the_same_however_it_was_saved(spelling, tmp_path):
    assert object_from(SPELLINGS[spelling], tmp_path) == object_from(VALID.encode(), tmp_path)


def test_a_shadowed_variable_shares_its_name(tmp_path):
    text = VALID.replace("name: both", "name: key, shadowed: true")
    assert object_from(text.encode(), tmp_path).count(b"key\0") == 2


def test_the_manuals_description_is_valid(tmp_path):
    manual = (REPOSITORY / "docs/reference/frame-descriptions.md").read_text()
    whole, types = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    object_from(whole.replace("types:\n", types).encode(), tmp_path)
    assert_well_formed(tmp_path / "a.o")


def test_frames_may_be_embedded_thousands_deep(tmp_path):
    coroutines = [
        {"name": f"f{depth}", "size": 5001 - depth, "resume": f"f{depth}"}
        | {"state": {"offset": 0, "size": 1}, "states": [{"value": 0, "kind": "await"}]}
        | {"fields": [{"name": "inner", "type": f"f{depth + 1}_frame", "offset": 1}]}
        for depth in range(5000)
    ]
    coroutines[-1]["fields"] = []
    text = json.dumps({"version": 1, "coroutines": coroutines})
    assert b"f4999_frame\0" in object_from(text.encode(), tmp_path)


def test_aliases_cannot_make_an_endless_description():
    levels = [f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(12)]
    result = dwarfgen("-", "--check", input="\n".join(["a0: &a0 1", *levels]))
    assert (result.returncode, "aliases stand for over" in result.stderr) == (2, True)


def test_a_failed_write_leaves_the_earlier_object(tmp_path):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    earlier = tmp_path / "frames.o"
    earlier.write_text("earlier")
    result = dwarfgen(EXAMPLES / "fetch.frames.yaml", "-o", earlier, preexec_fn=fill_the_disk)
    assert result.returncode == 2
    assert (list(tmp_path.iterdir()), earlier.read_text()) == ([earlier], "earlier")


def test_the_description_is_never_overwritten(tmp_path):
    (tmp_path / "a.yaml").write_text(VALID)
    result = dwarfgen("a.yaml", "-o", "./a.yaml", cwd=tmp_path)
    assert (result.returncode, (tmp_path / "a.yaml").read_text()) == (2, VALID)


def test_a_compiler_can_use_pipes(tmp_path):
    command = [BUILD / "awaitscope-dwarfgen", "-", "-o", "/dev/stdout"]
    (tmp_path / "a.o").write_bytes(subprocess.check_output(command, input=VALID.encode()))
    assert_well_formed(tmp_path / "a.o")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.yaml", "-o", "a.o"], "absent.yaml: No such file"),
        ([".", "-o", "a.o"], "Is a directory"),
        (["/dev/null", "-o", "a.o"], "the file is empty"),
        (["/bin/sh", "-o", "a.o"], "UTF-8 text"),
        ([EXAMPLES / "fetch.frames.yaml", "-o", "absent/a.o"], "cannot write absent/a.o: No such"),
        ([EXAMPLES / "fetch.frames.yaml"], "-o OBJECT"),
    ],
)
def test_wrong_arguments_are_explained(arguments, cause, tmp_path):
    result = dwarfgen(*arguments, cwd=tmp_path)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.stderr
