"""awaitscope-cc behaves like cc."""

import os
import subprocess

import pytest

from async_c import CLANG_O2, DRIVER, GCC_O2, STRICT, drive, must_drive, output_of
from awaitscope_cli import dump, run
from toolchains import REPOSITORY, require_program

FILES = {
    "include/library.h": """\
#include <awaitscope/async.h>
struct triple { long a, b, c; };
async struct triple ping(int depth, const char *text);
async int pong(int depth);
async void wait_for_input(void);
generator(int) digits(int number);
static inline async int helper(int value) { await(ascope_sleep_ms(1)); return value + STEP; }
""",
    "library.c": """\
#include "library.h"
#include <stdio.h>
async struct triple ping(int depth, const char *text)
{
    return (struct triple){text[0], 0, depth ? await(pong(depth - 1)) : await(helper(0))};
}
async void wait_for_input(void)
{
    puts("\\nREADY");
    fflush(stdout);
    await(ascope_readable(0));
}
generator(int) digits(int number) { for (; number; number /= 10) yield(number % 10); }
""",
    "main.c": """\
#include "library.h"
#include <stdio.h>
int plain(void);
async int pong(int depth) { return (int)await(ping(depth, "a")).c + 1; }
static async int run(int waits)
{
    int digit, sum = await(pong(50000)) + await(helper(0));
    for_each_yield(digit, digits(123)) sum += await(helper(digit));
    if (waits)
        await(wait_for_input());
    return sum;
}
int main(int count, char **arguments)
{
    int digit;
    (void)arguments;
    for_each_yield(digit, digits(7)) printf("%d ", digit);
    printf("%d %d\\n", block_on(run(count > 1)), plain());
    return 0;
}
""",
    "plain.c": "int plain(void);\nint plain(void) { return 9; }\n",
    "Makefile": """\
CFLAGS = -O2 -Iinclude -DSTEP=2 -MMD
main: main.o library.o plain.o
-include *.d
""",
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.25)
project(user C)
add_compile_definitions(STEP=2)
include_directories(include)
add_library(library STATIC library.c plain.c)
add_executable(main main.c)
target_link_libraries(main library)
""",
}
FLAGS = ("-Iinclude", "-D", "STEP=2")
# 50,001 pongs, two helpers, and the digits of 123 with a step each.
OUTPUT = "7 50017 9\n"
both_compilers = pytest.mark.parametrize("configuration", [GCC_O2, CLANG_O2], ids=str)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "a project"
    (folder / "include").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


def functions_in_dump(subject):
    (stack,) = dump(subject.pid)["stacks"]
    return [frame["function"] for frame in stack["frames"] if frame["kind"] != "native"]


@both_compilers
@pytest.mark.parametrize("standard", ["c99", "gnu2x"])
def test_several_files_at_once(configuration, standard, project):
    flags = [*configuration.options(), *FLAGS, *STRICT, f"-std={standard}", "-Wmissing-prototypes"]
    must_drive(*flags, "main.c", "library.c", "plain.c", cwd=project)
    assert output_of(project / "a.out") == OUTPUT


@both_compilers
@pytest.mark.parametrize("kind", ["static", "shared"])
def test_libraries_run_and_dump_without_debug_flags(configuration, kind, project, start):
    options = [configuration.options()[0], *FLAGS, "-O2", "-fPIC"]
    must_drive(*options, "-c", "library.c", "plain.c", "main.c", cwd=project)
    if kind == "static":
        output_of("ar", "rc", project / "libuser.a", project / "library.o", project / "plain.o")
    else:
        must_drive(options[0], "-shared", "library.o", "plain.o", "-o", "libuser.so", cwd=project)
    must_drive(
        options[0], "main.o", "-L.", "-luser", "-Wl,-rpath,$ORIGIN", "-o", "main", cwd=project
    )
    assert output_of(project / "main") == OUTPUT
    assert functions_in_dump(start(project / "main", "wait")) == ["wait_for_input", "run"]


@both_compilers
def test_make_builds_and_tracks_headers(configuration, project):
    environment = {**os.environ, "AWAITSCOPE_CC": require_program(configuration.compiler)}
    make = [require_program("make"), "-C", project, f"CC={DRIVER}"]
    subprocess.run(make, env=environment, check=True, capture_output=True)
    assert output_of(project / "main") == OUTPUT
    assert (project / "main.d").read_text().split() == ["main.o:", "main.c", "include/library.h"]


@pytest.mark.unsanitized
def test_cmake_builds_with_an_installed_copy(project, tmp_path):
    prefix = tmp_path / "prefix"
    for part in ("runtime-hooks", "dwarfgen/lowering"):
        output_of("cmake", "--install", DRIVER.parent / part, "--prefix", prefix)
    moved = prefix.rename(tmp_path / "moved")
    build = project / "build"
    output_of("cmake", "-S", project, "-B", build, f"-DCMAKE_C_COMPILER={moved}/bin/awaitscope-cc")
    output_of("cmake", "--build", build)
    assert output_of(build / "main") == OUTPUT


@both_compilers
def test_other_outputs_can_be_compiled_further(configuration, project):
    options = [*configuration.options(), *FLAGS]
    (project / "lowered.c").write_text(must_drive(*options, "--emit-c", "main.c", cwd=project))
    assert "goto ascope_resume_1;" in (project / "lowered.c").read_text()
    must_drive(*options, "-S", "library.c", cwd=project)
    must_drive(*options, "-E", "library.c", "-o", "library.i", cwd=project)
    must_drive(*options, "-fsyntax-only", "library.c", cwd=project)
    for library in ("library.s", "library.i"):
        must_drive(options[0], "-w", "lowered.c", library, "plain.c", cwd=project)
        assert output_of(project / "a.out") == OUTPUT


def test_standard_input_response_files_and_windows_text(project):
    (project / "options").write_text("-Iinclude -DSTEP=2 library.c plain.c")
    (project / "library.c").write_bytes(
        b"\xef\xbb\xbf" + FILES["library.c"].replace("\n", "\r\n").encode()
    )
    result = run("@options", "-x", "c", "-", program=DRIVER, cwd=project, input=FILES["main.c"])
    assert (result.returncode, result.stderr) == (0, "")
    assert output_of(project / "a.out") == OUTPUT


@both_compilers
def test_plain_c_gives_the_very_same_object(configuration, tmp_path):
    engine = REPOSITORY / "engine"
    source = max(engine.rglob("*.c"), key=lambda path: path.stat().st_size)
    flags = ["-O2", "-D_GNU_SOURCE", f"-I{engine}", f"-I{engine}/include", "-c", source, "-o"]
    flags.insert(0, f"-I{REPOSITORY}/runtime-hooks/include")
    must_drive(configuration.options()[0], *flags, tmp_path / "ours.o")
    output_of(require_program(configuration.compiler), *flags, tmp_path / "plain.o")
    assert (tmp_path / "ours.o").read_bytes() == (tmp_path / "plain.o").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--cc=no-such-compiler", "main.c"], "cannot run no-such-compiler"),
        ([f"--cc={DRIVER}", "plain.c"], "is awaitscope-cc itself"),
        (["absent.c"], "absent.c"),
        ([*FLAGS, "-fshort-enums", "-c", "main.c"], "cannot be used with -fshort-enums"),
        (["main.c", "-o"], "missing argument"),
        ([*FLAGS, "-c", "main.c", "-o", "main.c"], "same as output"),
        ([*FLAGS, "-c", "main.c", "library.c", "-o", "x.o"], "multiple files"),
        ([*FLAGS, "-c", "main.c", "-o", "absent/main.o"], "absent/main.o"),
    ],
)
def test_bad_commands_say_why_and_leave_nothing(arguments, message, project, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(project))
    before = {path: path.stat().st_size for path in project.iterdir()}
    result = drive(*arguments, cwd=project)
    assert result.returncode == 1
    assert message in result.stderr
    assert {path: path.stat().st_size for path in project.iterdir()} == before
