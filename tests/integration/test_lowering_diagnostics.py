"""What cannot be lowered is refused at its line, and the compiler's warnings stay as they were."""

import re
import subprocess

import pytest

from async_c import ASYNC_SUBJECTS, CLANG_O2, GCC_O2, STRICT, drive, marked_lines
from toolchains import require_program

PRELUDE = """\
#include <alloca.h>
#include <awaitscope/async.h>
#include <setjmp.h>
async int get(int key);
generator(int) numbers(void);
async generator(int) stream(void);
"""

# Each has a word of its message. "@" marks the line.
REFUSED = {
    "outside": ("outside an async", "int f(void) {\nreturn await(get(1)); @\n}"),
    "in_generator": ("outside an async", "generator(int) f(void) {\nawait(get(1)); @\n}"),
    "vla": ("variable-length", "async int f(int n) {\nint v[n]; @\nawait(get(1)); return *v; }"),
    "vla_parameter": ("variable-length", "async void f(int n,\nint v[n][n]) @\n{ await(get(1)); }"),
    "setjmp": ("setjmp", "async void f(void) { jmp_buf b;\nif (!setjmp(b)) @\nawait(get(1)); }"),
    "alloca": ("alloca", "async void f(void) {\nchar *p = alloca(1); @\n*p = await(get(1)); }"),
    "not_awaited": ("without await", "async void f(void) {\nget(1); @\n}"),
    "called_plainly": ("without await", "int f(void) {\nreturn get(1); @\n}"),
    "operation": ("without await", "async void f(void) {\nascope_sleep_ms(1); @\n}"),
    "pointer": ("pointers to async", "int (*table[])(int) = {\nget}; @"),
    "async_pointer": ("file scope", "struct s {\nasync int (*f)(int); @\n};"),
    "plain_operand": ("direct call", "int g(void); async void f(void) {\nawait(g()); @\n}"),
    "variadic": ("variadic", "async int f(int n, ...); @"),
    "k_and_r": ("K&R", "async int f(n) @\nint n; { return n; }"),
    "main": ("block_on", "async int main(void) { return 0; } @"),
    "mixed": ("each declaration", "int get(int key) { return key; } @"),
    "block_on": ("would block", "async int f(void) {\nreturn block_on(get(1)); @\n}"),
    "yield": ("outside a generator", "async void f(void) {\nyield(1); @\n}"),
    "awaited_generator": ("yields", "async void f(void) {\nawait(numbers()); @\n}"),
    "plain_stream": ("stream", "void f(void) { int v;\nfor_each_yield(v, stream()); @\n}"),
    "side_entrance": ("enter", "void f(int v) {\ngoto in; @\nfor_each_yield(v, numbers()) in:; }"),
    "break_in_header": ("disagree", "async void f(void) { for (;;)\nwhile (({ break; 1; })); @\n}"),
    "register": (
        "register",
        'async long f(void) {\nregister long r __asm__("rbx") = 1; @\nawait(get(1)); return r; }',
    ),
    "late_type": (
        "define it before",
        "enum { N }; async int f(void) { return sizeof(enum { N = 3 }) +\nawait(get(N)); @\n}",
    ),
    "lasting_type": (
        "define it before",
        "enum { N }; async int f(void) { if (sizeof(enum { N }) + await(get(1)));\nreturn N; @\n}",
    ),
    "hidden_type": (
        "hidden here",
        "struct s *p; async void *f(void) { struct s { int a; };\n"
        "return ({ await(get(1)); p; }); @\n}",
    ),
    "constructor": ("constructor", "__attribute__((constructor)) async void f(void) {} @"),
    "undeclared": ("missing", "async int f(void) {\nreturn await(get(missing)); @\n}"),
}
GCC_ONLY = {"nested": ("Clang", "async int f(void) {\nint g(void) { return 1; } @\nreturn g(); }")}


@pytest.mark.parametrize(
    ("case", "configuration"),
    [(case, c) for case in REFUSED for c in (GCC_O2, CLANG_O2)] + [(c, GCC_O2) for c in GCC_ONLY],
    ids=str,
)
def test_refusals_name_the_line_and_leave_no_output(case, configuration, tmp_path):
    word, code = (REFUSED | GCC_ONLY)[case]
    text = PRELUDE + code.replace("@", "// @here") + "\n"
    (tmp_path / "bad.c").write_text(text)
    result = drive(*configuration.options(), "-w", "-c", "bad.c", cwd=tmp_path)

    line = marked_lines(text.splitlines())["here"]
    assert result.returncode == 1
    (error,) = re.findall(r"^.*error.*$", result.stderr, re.MULTILINE)[:1]
    assert re.match(rf"bad\.c:{line}:\d+: error: .*{word}", error), result.stderr
    assert not (tmp_path / "bad.o").exists()


SLOPPY = """\
#include <awaitscope/async.h>
#include <stdio.h>
async int get(int key);
static async int unused(void) { return 0; }
async int sloppy(unsigned count, int idle)
{
    int never_used;
    int unset;
    for (int i = 0; i < count; i++)
        printf("%s", await(get(i)));
    switch (await(get(unset))) {
    case 1:
        await(ascope_yield());
        /* fall through */
    case 2:
        count++;
    default:
        return await(get(2));
    }
}
int plain(void) { int values[2] = {0}; return values[2]; }
"""


@pytest.mark.parametrize("configuration", [GCC_O2, CLANG_O2], ids=str)
def test_warnings_are_those_of_plain_c(configuration, tmp_path):
    (tmp_path / "sloppy.c").write_text(SLOPPY)
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-c", "sloppy.c"]
    plain = [require_program(configuration.compiler), "-O2", f"-I{ASYNC_SUBJECTS / 'plain'}"]
    expected = subprocess.run(
        [*plain, *flags], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    result = drive(*configuration.options(), *flags, cwd=tmp_path)

    def warnings(text):
        return re.findall(r"^sloppy\.c:\d+:\d+: warning: .*$", text, re.MULTILINE)

    assert result.returncode == 0
    assert warnings(result.stderr) == warnings(expected.stderr)
    assert len(warnings(result.stderr)) >= 6

    assert drive(*configuration.options(), *STRICT, *flags, cwd=tmp_path).returncode == 1
    assert not (tmp_path / "sloppy.o").exists()
