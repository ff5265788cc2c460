"""Runs awaitscope-dwarfgen, and the tools of others that judge what it writes."""

import json
import re
import subprocess

import awaitscope_cli
from subject_process import PATIENCE_SECONDS
from toolchains import REPOSITORY, require_program

BUILD = awaitscope_cli.AWAITSCOPE.parent
EXAMPLES = REPOSITORY / "examples" / "dwarfgen"


def dwarfgen(*arguments, **options):
    return awaitscope_cli.run(*arguments, program=BUILD / "awaitscope-dwarfgen", **options)


def make_object(description, output, *arguments):
    result = dwarfgen(description, "-o", output, *arguments)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    return output


def output_of(program, *arguments, **options):
    """The output of a command that must succeed without a warning."""
    command = [require_program(str(program)), *map(str, arguments)]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False, **options
    )
    assert (result.returncode, result.stderr) == (0, ""), f"{program}: {result.stderr[:2000]}"
    return result.stdout


def gdb(program, *commands, debugger="gdb"):
    """What stock gdb prints, with no addresses."""
    script = [word for command in commands for word in ("-ex", command)]
    quiet = ["-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load off"]
    return re.sub(r"0x[0-9a-f]{4,} ", "", output_of(debugger, *quiet, *script, program))


def assert_well_formed(file):
    assert "No errors." in output_of("llvm-dwarfdump-19", "--verify", file)
    assert "DW_TAG_compile_unit" in output_of("readelf", "--all", "--debug-dump", file)


def libdw_units(linked_file):
    """Each entry is a dictionary of its attributes, with `tag`, `offset` and `children`."""

    def with_numbers(entry):
        return {
            key: int(value[0]) if isinstance(value, list) and key != "children" else value
            for key, value in entry.items()
        }

    text = output_of(BUILD / "tests/dwarfgen/print_entries", linked_file)
    return json.loads(text, object_hook=with_numbers)


def symbol_addresses(file):
    lines = (line.split() for line in output_of("nm", "--defined-only", file).splitlines())
    return {name: int(address, 16) for address, _, name in lines}
