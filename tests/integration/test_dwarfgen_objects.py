"""LLVM, readelf, libdw and gdb accept what dwarfgen writes, and read in it what was described."""

import json
import os
import re
from pathlib import PurePosixPath

import pytest

from dwarfgen_generator import Generator
from dwarfgen_tools import (
    BUILD,
    assert_well_formed,
    gdb,
    libdw_units,
    make_object,
    output_of,
    symbol_addresses,
)
from toolchains import CONDA_ENVIRONMENTS, REPOSITORY

SEEDS = range(int(os.environ.get("DWARFGEN_SEEDS", "8")))
BINUTILS = {"x86-64": "x86_64-linux-gnu-", "aarch64": "aarch64-linux-gnu-"}
DEBUGGERS = {"debian": "gdb", "newest": CONDA_ENVIRONMENTS / "gdb/bin/gdb"}
ARRAY, MEMBER, POINTER, CONST, VARIABLE, VOLATILE = 0x01, 0x0D, 0x0F, 0x26, 0x34, 0x35


def pattern(coroutine, state):
    return state["value"] % 2 ** (8 * coroutine["state"]["size"])


def assembly(coroutines):
    """The symbols that the description names, and a zeroed frame in each state."""
    lines = [".data", ".globl _start", "_start:"]
    for coroutine in coroutines:
        name, (offset, width) = coroutine["type"], coroutine["state"].values()
        lines += [f".globl {name}_resume, {name}_table", f"{name}_resume: .zero 8"]
        lines += [f"{name}_table: .zero 24"]
        for state in coroutine["states"]:
            frame = bytearray(coroutine["size"])
            frame[offset : offset + width] = pattern(coroutine, state).to_bytes(width, "little")
            lines.append(f"{name}_in_{state['name']}: .byte {','.join(map(str, frame))}")
    return "\n".join(lines) + "\n"


def link(generator, machine, folder):
    description = folder / "random.json"
    description.write_text(json.dumps(generator.description()))
    frames = make_object(description, folder / "frames.o", "--machine", machine)
    assert_well_formed(frames)
    prefix = BINUTILS[machine]
    output_of(f"{prefix}as", "-o", folder / "data.o", input=assembly(generator.coroutines))
    output_of(f"{prefix}ld", "-z", "noexecstack", "data.o", frames, "-o", "program", cwd=folder)
    assert_well_formed(folder / "program")
    return folder / "program"


class Unit:
    """Compares what libdw reads with a generator's description."""

    def __init__(self, program, generator):
        (self.root,) = libdw_units(program)
        self.shapes = generator.shapes
        self.by_offset = {entry["offset"]: entry for entry in self.root["children"]}
        self.by_name = {entry.get("name"): entry for entry in self.root["children"]}

    def type_of(self, entry):
        return self.by_offset[entry["type"]] if "type" in entry else {"name": "void", "tag": None}

    def shape_of(self, entry):
        type_ = self.type_of(entry)
        if type_["tag"] == ARRAY:
            return ("array", type_["children"][0]["count"], self.shape_of(type_))
        word = {POINTER: "pointer", CONST: "const", VOLATILE: "volatile"}.get(type_["tag"])
        return (word, self.shape_of(type_)) if word else ("named", type_["name"])

    def assert_fields(self, entry, fields):
        members = [child for child in entry["children"] if child["tag"] == MEMBER]
        for member, field in zip(members, fields, strict=True):
            assert member["name"] == field["name"]
            assert self.shape_of(member) == self.shapes[field["type"]]
            assert member.get("description") == field.get("role")
            assert member.get("artificial") == field.get("artificial")
            assert member.get("bit_size") == field.get("bits")
            if "bits" in field:
                assert member["data_bit_offset"] == field["offset"] * 8 + field["bit"]
            else:
                assert member["data_member_location"] == field["offset"]

    def assert_type(self, definition):
        entry, kind = self.by_name[definition["name"]], definition["kind"]
        assert entry.get("description") == (kind if kind in ("keyed", "slice", "list") else None)
        if kind == "enum":
            values = {child["name"]: child["const_value"] for child in entry["children"]}
            assert values == definition["values"]
        elif kind == "typedef":
            assert self.shape_of(entry) == self.shapes[definition["type"]]
        else:
            assert entry["byte_size"] == definition["size"]
            self.assert_fields(entry, definition["fields"])

    def assert_state(self, variant, coroutine, state):
        (member,) = variant["children"]
        assert variant["discr_value"] == pattern(coroutine, state)
        assert (member["name"], member["data_member_location"]) == (state["name"], 0)
        assert member["description"] == f"{state['kind']} {state.get('awaited', '')}".strip()
        assert member["decl_file"] == source_path(state.get("file", coroutine["file"]))
        assert (member["decl_line"], member["decl_column"]) == (state["line"], state["column"])
        assert self.type_of(member)["byte_size"] == coroutine["size"]
        self.assert_fields(self.type_of(member), state["fields"])

    def assert_coroutine(self, coroutine):
        frame = self.by_name[coroutine["type"]]
        assert frame["description"] == f"coroutine {coroutine['name']}"
        assert frame["decl_file"] == source_path(coroutine["file"])
        assert (frame["byte_size"], frame["decl_line"]) == (coroutine["size"], coroutine["line"])
        assert frame.get("artificial", False) == coroutine["library"]
        self.assert_fields(frame, coroutine["fields"])

        part = frame["children"][-1]
        discriminant, *variants = part["children"]
        assert part["discr"] == discriminant["offset"]
        assert discriminant["data_member_location"] == coroutine["state"]["offset"]
        assert self.type_of(discriminant)["byte_size"] == coroutine["state"]["size"]
        for variant, state in zip(variants, coroutine["states"], strict=True):
            self.assert_state(variant, coroutine, state)

    def keys(self):
        return {
            (self.type_of(entry)["name"], entry["description"], entry["location"])
            for entry in self.root["children"]
            if entry["tag"] == VARIABLE
        }


def source_path(file):
    return str(PurePosixPath("/source") / file)


def expected_keys(coroutines, addresses):
    for coroutine in coroutines:
        if "resume" in coroutine:
            yield coroutine["type"], "resume", addresses[coroutine["resume"]]
        for symbol, offset in (key.split("+") for key in coroutine["keys"]):
            yield coroutine["type"], "key", addresses[symbol] + int(offset)


@pytest.mark.parametrize("machine", BINUTILS)
@pytest.mark.parametrize("seed", SEEDS)
def test_libdw_reads_back_a_random_description(seed, machine, tmp_path):
    generator = Generator(f"{seed} {machine}")
    program = link(generator, machine, tmp_path)
    unit = Unit(program, generator)
    assert unit.root["producer"].startswith("awaitscope-dwarfgen convention 1")
    for definition in generator.types:
        unit.assert_type(definition)
    for coroutine in generator.coroutines:
        unit.assert_coroutine(coroutine)
    assert unit.keys() == set(expected_keys(generator.coroutines, symbol_addresses(program)))


def members_in(printed):
    """The names before ` = ` at the top level of what gdb printed, each with its value."""
    depth, members = 0, [""]
    for token in re.findall(r"\"(?:\\.|[^\"])*\"|'(?:\\.|[^'])*'|, (?=\w+ = )|.", printed[1:-1]):
        depth += {"{": 1, "}": -1}.get(token, 0)
        if token == ", " and not depth:
            members.append("")
        else:
            members[-1] += token
    return dict(member.split(" = ", 1) for member in members if " = " in member)


@pytest.mark.parametrize("seed", SEEDS)
def test_gdb_prints_the_state_and_only_the_live_locals(seed, tmp_path):
    generator = Generator(seed)
    cases = [(each, state) for each in generator.coroutines for state in each["states"]]
    commands = [f"print *(struct {c['type']} *)&{c['type']}_in_{s['name']}" for c, s in cases]
    debugger = DEBUGGERS["newest" if seed % 2 else "debian"]
    program = link(generator, "x86-64", tmp_path)
    printed = gdb(program, "set print elements unlimited", *commands, debugger=debugger)

    for line, (coroutine, state) in zip(printed.splitlines(), cases, strict=True):
        frame = members_in(line.split(" = ", 1)[1])
        always = [field["name"] for field in coroutine["fields"]]
        assert list(frame) == [*always, "state", state["name"]]
        assert frame["state"] == state["name"]
        assert list(members_in(frame[state["name"]])) == [f["name"] for f in state["fields"]]


@pytest.mark.parametrize("machine", BINUTILS)
def test_every_example_is_well_formed(machine, tmp_path):
    examples = list((REPOSITORY / "examples").glob("**/*.frames.yaml"))
    assert examples
    for example in examples:
        assert_well_formed(make_object(example, tmp_path / "frames.o", "--machine", machine))


C_TYPES = """
struct node { struct node *next; unsigned low : 3; int high : 7; union { short a; char b; }; };
enum colour { red = -1, green = 5 };
struct secret;
typedef int handler(const char *, ...);
typedef unsigned short port;
struct locals {
    int state;
    enum colour colour;
    struct node node;
    int grid[2][3];
    char text[8];
    const volatile port port;
    double ratio;
    long double precise;
    _Complex float wave;
    handler *report;
    struct secret *secret;
    _Bool ready;
} frame = {7, red, {&frame.node, 5, -9, {66}}, {{1, 2, 3}, {4, 5, 6}}, "hi", 80,
           0.5, 1.25, 2.0f + 3.0fi, 0, 0, 1};
int main(void) { return frame.state; }
"""

DESCRIBED_TYPES = """
version: 1
types:
  - name: node
    kind: struct
    size: 16
    fields:
      - {name: next, type: struct node *, offset: 0}
      - {name: low, type: unsigned int, offset: 8, bits: 3}
      - {name: high, type: int, offset: 8, bit: 3, bits: 7}
      - {type: either, offset: 10}
  - {name: either, kind: union, size: 2, fields: [{name: a, type: short}, {name: b, type: char}]}
  - {name: colour, kind: enum, values: {red: -1, green: 5}}
  - {name: secret, kind: opaque}
  - {name: handler, kind: function, returns: int, parameters: [const char *], variadic: true}
  - {name: port, kind: typedef, type: unsigned short}
  - {name: complex float, kind: base, encoding: complex, size: 8}
coroutines:
  - name: all
    size: 128
    resume: main
    state: {offset: 0, size: 4}
    states:
      - name: here
        value: 7
        kind: await
        fields:
          - {name: colour, type: enum colour, offset: 4}
          - {name: node, type: node, offset: 8}
          - {name: grid, type: "int[2][3]", offset: 24}
          - {name: text, type: "char[8]", offset: 48}
          - {name: port, type: const volatile port, offset: 56}
          - {name: ratio, type: double, offset: 64}
          - {name: precise, type: long double, offset: 80}
          - {name: wave, type: complex float, offset: 96}
          - {name: report, type: handler *, offset: 104}
          - {name: secret, type: secret *, offset: 112}
          - {name: ready, type: _Bool, offset: 120}
"""


def test_gdb_shows_described_locals_as_it_shows_the_compilers(tmp_path):
    (tmp_path / "types.yaml").write_text(DESCRIBED_TYPES)
    frames = make_object(tmp_path / "types.yaml", tmp_path / "frames.o")
    for name, options in (("compiled", ["-g"]), ("described", [frames])):
        output_of("gcc", "-no-pie", *options, "-xc", "-", "-o", tmp_path / name, input=C_TYPES)

    def shown(program, frame):
        names = re.findall(r"^ {10}- \{name: (\w+)", DESCRIBED_TYPES, re.MULTILINE)
        commands = [each for name in names for each in (f"print {frame}.{name}", "whatis $")]
        return gdb(tmp_path / program, *commands, "ptype handler")

    assert shown("described", "((struct all_frame *)&frame)->here") == shown("compiled", "frame")


@pytest.mark.unsanitized
@pytest.mark.parametrize("debugger", DEBUGGERS)
def test_gdb_finds_a_jit_image_until_it_is_unregistered(debugger, tmp_path):
    printed = gdb(
        BUILD / "tests/dwarfgen/describe_example",
        *("break suspended", "run", "print *(struct fetch_frame *)frame"),
        "info symbol (char *)resume + 63",
        "set $entry = (char **)((char **)&__jit_debug_descriptor)[2]",
        f"dump memory {tmp_path}/image $entry[2] $entry[2] + (long)$entry[3]",
        *("break ascope_dwarfgen_destroy", "continue", "info types fetch_frame"),
        debugger=DEBUGGERS[debugger],
    )
    assert '{key = 20, state = connecting, connecting = {host = "example.org"}}' in printed
    assert "fetch + 63 in section .text of <in-memory" in printed
    assert printed.endswith('All types matching regular expression "fetch_frame":\n')

    assert_well_formed(tmp_path / "image")
    resume = libdw_units(tmp_path / "image")[0]["children"][-1]
    assert (resume["description"], resume["byte_size"]) == ("resume", 64)
    assert resume["location"] == symbol_addresses(tmp_path / "image")["fetch"]
