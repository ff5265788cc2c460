"""However a program is compiled and linked, it shows the same stacks."""

import shutil

import pytest

from async_c import ASYNC_SUBJECTS, CLANG_O2, GCC_O2, marked_lines
from awaitscope_cli import dump
from deployed import (
    STACKS,
    assert_functions_alone,
    assert_whole,
    compile_object,
    dump_without_warning,
    link,
    newer_libdw,
    split_off_debug_info,
    tool,
)
from marks import count_stacks, marked_place, marked_stacks, places
from rust_builds import RELEASE, RustBuild
from rust_marks import assert_stacks, is_own
from test_rust import COMBINATORS, SESSIONS
from toolchains import GCC_BUILD, SUBJECTS

LINKINGS = {
    "pie": ["-pie"],
    "no_pie": ["-no-pie"],
    "static": ["-static"],
    "static_pie": ["-static-pie"],
    "gold": ["-fuse-ld=gold"],
    "lld": ["-fuse-ld=lld"],
    "mold": ["-fuse-ld=mold"],
    "no_build_id": ["-Wl,--build-id=none"],
}
COMPILINGS = {
    "lto": ["-flto", "-fuse-ld=gold"],
    "dwarf4": ["-gdwarf-4"],
    "type_units": ["-fdebug-types-section"],
}


def assert_whole_live_and_dead(subject):
    assert_whole(subject.pid)
    assert_whole(subject.kernel_core())


@pytest.mark.unsanitized
@pytest.mark.parametrize("linking", LINKINGS)
def test_way_of_linking(start, tmp_path, dialect_build, linking):
    program = link(tmp_path / "depot", *LINKINGS[linking], build=dialect_build)
    assert_whole_live_and_dead(start(program))


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiling", COMPILINGS)
def test_way_of_compiling(start, dialect_build, compiling):
    assert_whole_live_and_dead(start(dialect_build.compile("deployed.cpp", *COMPILINGS[compiling])))


@pytest.mark.unsanitized
def test_address_sanitizer(start, dialect_build):
    program = dialect_build.compile("deployed.cpp", "-fsanitize=address")
    stacks = dump(start(program).pid)["stacks"]
    if dialect_build.toolchain.is_gcc:
        assert count_stacks(stacks) == marked_stacks(STACKS)
    marks = {(place.function, place.line) for stack in marked_stacks(STACKS) for place in stack}
    frames = [frame for stack in stacks for frame in stack["frames"]]
    assert {frame["function"] for frame in frames} == {function for function, _ in marks}
    for frame in frames:
        assert frame["kind"] == "await"
        assert frame["line"] is None or (frame["function"], frame["line"]) in marks


@pytest.mark.unsanitized
@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_musl(start, tmp_path, dialect_build, linking):
    objects = [compile_object(dialect_build, "-fno-exceptions")]
    objects.append(dialect_build.compile("without_libstdcxx.cpp", "-c", "-fPIC"))
    tool("musl-gcc", linking, *objects, "-o", tmp_path / "depot")
    assert_whole_live_and_dead(start(tmp_path / "depot"))


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(start, tmp_path, dialect_build, method):
    program = link(tmp_path / "depot", build=dialect_build)
    size = program.stat().st_size
    tool("objcopy", f"--compress-debug-sections={method}", program)
    assert program.stat().st_size < size
    assert_whole(start(program).pid)


@pytest.mark.unsanitized
def test_library_that_is_loaded_late(start, tmp_path, dialect_build):
    library = link(tmp_path / "libdepot.so", "-shared", build=dialect_build)
    assert_whole_live_and_dead(start(dialect_build.compile("late_loader.cpp"), library))


def test_file_that_is_mapped_as_data_hides_no_library(start, tmp_path):
    """Were it loaded, its variables would reach over the library."""
    source, bulky = tmp_path / "bulky.c", tmp_path / "libbulky.so"
    source.write_text("char untouched[1 << 30];")
    tool("gcc-12", "-shared", "-fPIC", source, "-o", bulky)
    source.write_text(
        "#include <fcntl.h>\n#include <sys/mman.h>\n#include <unistd.h>\n"
        "__attribute__((constructor)) static void map_below(void) {\n"
        f'    int file = open("{bulky}", O_RDONLY);\n'
        "    char *place = (char *)map_below - (16 << 20);\n"
        "    mmap(place, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);\n"
        "}\n"
    )
    tool("gcc-12", "-c", "-fPIC", source, "-o", tmp_path / "mapper.o")
    library = link(tmp_path / "libdepot.so", "-shared", tmp_path / "mapper.o")
    assert_whole_live_and_dead(start(GCC_BUILD.compile("late_loader.cpp"), library))


def link_split(folder, build, version):
    """Returns the program and its .dwo file."""
    compiler = build.toolchain.compiler
    flags = ["-std=c++20", "-O2", f"-gdwarf-{version}", "-gsplit-dwarf"]
    tool(compiler, *flags, "-c", SUBJECTS / "deployed.cpp", cwd=folder)
    tool(compiler, "deployed.o", "-pthread", "-o", "depot", cwd=folder)
    return folder / "depot", folder / "deployed.dwo"


@pytest.mark.parametrize("version", [pytest.param(4, marks=pytest.mark.unsanitized), 5])
def test_split_dwarf(start, tmp_path, monkeypatch, dialect_build, version):
    program, dwo = link_split(tmp_path, dialect_build, version)
    pid = start(program).pid
    assert_whole(pid)

    for option, moved in [("--debug-dir", "flat/deployed.dwo"), ("--sysroot", f"root{dwo}")]:
        (tmp_path / moved).parent.mkdir(parents=True)
        dwo.rename(tmp_path / moved)
        assert_whole(pid, option, tmp_path / moved.partition("/")[0])
        (tmp_path / moved).rename(dwo)

    package = tmp_path / "depot.dwp"
    # GNU's dwp knows no DWARF 5.
    tool("dwp" if version == 4 else "llvm-dwp-19", "-e", program, "-o", package, cwd=tmp_path)
    dwo.rename(dwo.with_suffix(".kept"))
    with monkeypatch.context() as newer:
        newer.setenv("LD_LIBRARY_PATH", str(newer_libdw(tmp_path)))
        assert_whole(pid)
        package.rename(tmp_path / "flat/depot.dwp")
        assert_whole(pid, "--debug-dir", tmp_path / "flat")
        dwo.with_suffix(".kept").rename(dwo)
        assert_whole(pid)

    dwo.unlink()
    assert f"{dwo}, which has split debug info of {program}, is missing" in assert_functions_alone(
        pid
    )


def run_dwz(program, shared, *options):
    """dwz moves what two programs have in common to a third file."""
    tool("dwz", *options, "-m", shared, program, shutil.copy(program, f"{program}-twin"))
    return shared


# dwz 0.15 cannot read Clang's DWARF 5.
@pytest.mark.parametrize("options", [[], ["--relative"]], ids=["absolute", "relative"])
def test_dwz(start, tmp_path, dialect_build, options):
    program = tmp_path / "depot"
    shutil.copy(dialect_build.compile("deployed.cpp", "-gdwarf-4"), program)
    shared = run_dwz(program, tmp_path / "shared.debug", *options)
    split_off_debug_info(program, tmp_path / "depot.debug", with_link=True)
    pid = start(program).pid
    assert_whole(pid)

    (tmp_path / "elsewhere").mkdir()
    shared.rename(tmp_path / "elsewhere" / shared.name)
    assert "shared.debug" in assert_functions_alone(pid)
    assert_whole(pid, "--debug-dir", tmp_path / "elsewhere")


def test_dwz_in_the_form_of_dwarf_5_is_not_misread(start, tmp_path):
    program = link(tmp_path / "depot")
    run_dwz(program, tmp_path / "shared.debug", "--dwarf-5")
    assert "without --dwarf-5" in assert_functions_alone(start(program).pid)


@pytest.mark.parametrize("linker", ["lld", "mold", "gold"])
def test_folded_code_is_never_given_another_functions_name(start, tmp_path, dialect_build, linker):
    flags = ["-c", "-fno-exceptions", "-ffunction-sections", "-fdata-sections"]
    compiled, program = dialect_build.compile("folded.cpp", *flags), tmp_path / "folded"
    compiler = dialect_build.toolchain.compiler
    tool(compiler, compiled, "-pthread", f"-fuse-ld={linker}", "-Wl,--icf=all", "-o", program)
    subject = start(program)
    report = dump(subject.pid, "--locals", "--full")

    tasks = {task["branches"][0]["frames"][-1]["function"]: task for task in report["tasks"]}
    child, parent = tasks["fold::paint"]["branches"][0]["frames"]
    assert places([parent]) == (marked_place("fold::paint"),)
    assert "fold::green" in child["function"].split(" or ")
    (overload,) = tasks["fold::overloaded"]["branches"][0]["frames"]
    for frame in (child, overload):
        assert (frame["line"], frame["locals"]) == (None, [])

    (thread,) = [t for t in report["threads"] if t["id"] == int(subject.fact("blocked"))]
    names = [set(frame["function"].split(" or ")) for frame in thread["frames"]]
    assert {"fold::doze", "fold::nap"} in names


def repack(program, way):
    if way == "compressed":
        tool("objcopy", "--compress-debug-sections", program)
    elif way == "dwz":
        run_dwz(program, program.with_name("shared.debug"))
    split_off_debug_info(program, program.with_name("own.debug"), with_link=True)


PARKED = ASYNC_SUBJECTS / "parked.c"
C_WAYS = {
    "static": ["-static"],
    "no_pie": ["-no-pie"],
    "dwarf4": ["-gdwarf-4"],
    "split": ["-gsplit-dwarf"],
    "compressed": [],
    "dwz": ["-gdwarf-4"],
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("configuration", [GCC_O2, CLANG_O2], ids=str)
@pytest.mark.parametrize("way", C_WAYS)
def test_async_c(start, tmp_path, monkeypatch, configuration, way):
    monkeypatch.chdir(tmp_path)
    program = configuration.lower(PARKED, tmp_path, *C_WAYS[way])
    repack(program, way)
    lines = marked_lines(PARKED.read_text().splitlines())
    expected = tuple((name, PARKED.name, lines[name]) for name in ("in_macro", "with_locals"))
    assert expected in count_stacks(dump_without_warning(start(program).pid)["stacks"], is_own)


def test_async_c_with_symbols_alone_has_each_outermost_function(start, tmp_path):
    program = GCC_O2.lower(PARKED, tmp_path)
    outermost = {stack["frames"][-1]["function"] for stack in dump(start(program).pid)["stacks"]}
    stripped = tmp_path / "stripped"
    tool("objcopy", "--strip-debug", program, stripped)
    stacks = dump(start(stripped).pid)["stacks"]
    assert {stack["frames"][-1]["function"] for stack in stacks} == outermost >= {"with_locals"}


def assert_rust_is_whole(start, program):
    report = dump_without_warning(start(program, "sessions", "combinators").pid)
    assert_stacks(report, SESSIONS | COMBINATORS)


@pytest.mark.unsanitized
@pytest.mark.parametrize("way", ["compressed", "dwz"])
def test_rust_with_separate_debug_info(start, tmp_path, way):
    program = tmp_path / "shop"
    shutil.copy(RELEASE.compile(), program)
    repack(program, way)
    assert_rust_is_whole(start, program)


@pytest.mark.unsanitized
def test_static_rust_with_split_dwarf(start):
    flags = ("-Csplit-debuginfo=unpacked", "-Ctarget-feature=+crt-static")
    assert_rust_is_whole(start, RustBuild("static_split", "dev", flags).compile())
