"""dwarfgen's objects survive linkers without changing the program, and its package installs."""

import ctypes
import os
import re

import pytest

from dwarfgen_tools import (
    BUILD,
    EXAMPLES,
    gdb,
    libdw_units,
    make_object,
    output_of,
    symbol_addresses,
)

pytestmark = pytest.mark.unsanitized

SOURCE = EXAMPLES / "fetch.c"
LINKERS = {
    "ld": ["gcc", "-fuse-ld=bfd"],
    "lld": ["clang-19", "-fuse-ld=lld"],
    "mold": ["gcc", "-fuse-ld=mold"],
}
COLLECTING = ["-O2", "-ffunction-sections", "-Wl,--gc-sections"]
WAYS = {
    "gc_sections": ["fetch.frames.o"],
    "static": ["-static", "fetch.frames.o"],
    "archive": ["-Wl,-u,ascope_frames_fetch", "libframes.a"],
    "shared": ["-shared", "-fPIC", "fetch.frames.o"],
    "shared_hidden": ["-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-u,main", "fetch.frames.o"],
    "lto": ["-flto", "fetch.frames.o"],
}


@pytest.fixture(params=LINKERS)
def link(request, tmp_path):
    make_object(EXAMPLES / "fetch.frames.yaml", tmp_path / "fetch.frames.o")
    output_of("ar", "rcs", "libframes.a", "fetch.frames.o", cwd=tmp_path)

    def link_with(*arguments, **options):
        command = [*LINKERS[request.param], *COLLECTING, *arguments, "-o", "program"]
        output_of(*command, cwd=tmp_path, **options)
        return tmp_path / "program"

    return link_with


def linkage_table(program):
    sections = output_of("readelf", "--wide", "--sections", program)
    found = re.findall(r"\.plt\S* +PROGBITS +(\w+) \w+ (\w+)", sections)
    return [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in found]


def resume_addresses(program):
    """As the convention says to read them: by the symbol's name, if the linker gave its stub."""
    (unit,) = libdw_units(program)
    names = {entry["offset"]: entry.get("name") for entry in unit["children"]}
    stubs, symbols = linkage_table(program), symbol_addresses(program)
    return {
        names[key["type"]]: symbols[key["name"].partition("=")[2]]
        if any(key["location"] in section for section in stubs)
        else key["location"]
        for key in unit["children"]
        if "location" in key
    }


@pytest.mark.parametrize("way", WAYS)
def test_frames_stay_tied_to_their_resume_functions(link, way):
    # The example's own calls may all be inlined, where a runtime would call through pointers.
    program = link(SOURCE, *WAYS[way], "-Wl,-u,fetch_resume,-u,serve_resume")
    symbols = symbol_addresses(program)
    assert resume_addresses(program) == {
        "fetch_frame": symbols["fetch_resume"],
        "serve_frame": symbols["serve_resume"],
    }


ONE_DEAD_FUNCTION = """
static int fetch(void) { return 1; }
extern int fetch_resume(void) __attribute__((alias("fetch"), visibility("hidden")));
int serve_resume(void) { return 2; }
int (*volatile pointer)(void) = fetch;
int main(void) { return pointer(); }
"""


def test_an_alias_reaches_a_static_function_and_dead_code_still_goes(link):
    program = link("fetch.frames.o", "-xc", "-", input=ONE_DEAD_FUNCTION)
    symbols = symbol_addresses(program)
    assert "serve_resume" not in symbols
    assert resume_addresses(program) == {"fetch_frame": symbols["fetch_resume"], "serve_frame": 0}


def test_the_stack_stays_unexecutable_and_branches_protected(link):
    program = link("-fcf-protection", "-nostdlib", "-shared", "-fPIC", SOURCE, "fetch.frames.o")
    headers = output_of("readelf", "--wide", "--segments", "--notes", program).splitlines()
    assert [line.split()[-2] for line in headers if "GNU_STACK" in line] == ["RW"]
    assert any("IBT, SHSTK" in line for line in headers)


def test_gdb_keeps_the_lines_of_a_resume_function(link):
    program = link("fetch.frames.o", "-g", SOURCE, "-Wl,-u,fetch_resume")
    address = symbol_addresses(program)["fetch_resume"]
    assert re.match(r'Line \d+ of ".*fetch.c"', gdb(program, f"info line *{address}"))


def test_the_example_shows_in_gdb_as_its_comment_says(tmp_path):
    frames = make_object(EXAMPLES / "fetch.frames.yaml", tmp_path / "frames.o")
    output_of("gcc", "-O2", "-g", SOURCE, frames, "-o", tmp_path / "fetch")
    printed = gdb(
        tmp_path / "fetch", "break suspended", "run", "print *(struct serve_frame *)frame"
    )
    assert printed.endswith(
        "{state = fetching, fetching = {total = 2, child = "
        '{key = 20, state = connecting, connecting = {host = "example.org"}}}}\n'
    )


CMAKE_PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(compiler C)
find_package(awaitscope-dwarfgen 0.1 REQUIRED)
add_executable(describe "{EXAMPLES / "describe.c"}")
target_link_libraries(describe awaitscope::dwarfgen)
"""


@pytest.fixture
def prefix(tmp_path):
    """An installed copy that has since moved."""
    first, script = tmp_path / "first", BUILD / "dwarfgen/cmake_install.cmake"
    output_of(
        "cmake", f"-DCMAKE_INSTALL_PREFIX={first}", "-DCMAKE_INSTALL_LOCAL_ONLY=1", "-P", script
    )
    return first.rename(tmp_path / "moved")


def assert_describes_fetch(describe, folder):
    output_of(describe, folder / "frames.o")
    output_of("gcc", SOURCE, folder / "frames.o", "-o", folder / "fetch")
    address = symbol_addresses(folder / "fetch")["fetch_resume"]
    assert resume_addresses(folder / "fetch") == {"fetch_frame": address}


def test_cmake_finds_the_installed_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    output_of("cmake", "-GNinja", "-S.", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    output_of("ninja", "-C", tmp_path / "build")
    assert_describes_fetch(tmp_path / "build/describe", tmp_path)


def test_pkg_config_finds_it_for_another_compiler(prefix, tmp_path):
    (folder,) = prefix.glob("**/pkgconfig")
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    flags = output_of("pkg-config", "--cflags", "--libs", "awaitscope-dwarfgen", env=environment)
    describe = tmp_path / "describe"
    output_of(*LINKERS["lld"], EXAMPLES / "describe.c", *flags.split(), "-o", describe)
    assert_describes_fetch(describe, tmp_path)


def test_the_shared_library_serves_a_foreign_function_interface(prefix, tmp_path):
    (path,) = prefix.glob("**/libawaitscope-dwarfgen.so.0")
    library = ctypes.CDLL(str(path))
    library.ascope_dwarfgen_create.restype = ctypes.c_void_p
    library.ascope_dwarfgen_write_object.restype = ctypes.c_void_p
    gen = ctypes.c_void_p(library.ascope_dwarfgen_create(None))
    library.ascope_dwarfgen_base(gen, b"word", 1, ctypes.c_uint64(8))
    assert library.ascope_dwarfgen_write_object(gen, bytes(tmp_path / "word.o")) is None
    library.ascope_dwarfgen_destroy(gen)
    assert gdb(tmp_path / "word.o", "print sizeof(word)") == "$1 = 8\n"

    exported = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", path).split()
    assert all(name.startswith(("ascope_dwarfgen_", "__jit_debug_")) for name in exported)
