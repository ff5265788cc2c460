"""A core may come from anyone, and be read by root."""

import os
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from awaitscope_cli import dump, run
from deployed import (
    STACKS,
    assert_functions_alone,
    assert_whole,
    link,
    newer_libdw,
    refusal,
    split_off_debug_info,
    tool,
)
from marks import assert_stacks
from ordinary_user import NOBODY
from toolchains import GCC_BUILD, SUBJECTS, Unavailable, require_program

SECRET = "the-secret-is-swordfish"
PROGRAM_HEADER = struct.Struct("<IIQQQQQQ")
PT_LOAD, PT_NOTE, ET_CORE, EM_X86_64 = 1, 4, 4, 62
NT_FILE = 0x46494C45


def plant_pipe(path):
    os.mkfifo(path)


def plant_endless_device(path):
    path.symlink_to("/dev/zero")


def plant_kernel_file(path):
    path.symlink_to("/proc/self/pagemap")


def plant_loop(path):
    path.symlink_to(path)


def plant_secret(path):
    secret = path.with_name("shadow")
    secret.write_text(f"{SECRET}\n" * 100)
    secret.chmod(0o600)
    path.symlink_to(secret)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """A program that names one file of each kind."""
    folder = tmp_path_factory.mktemp("parts")
    shutil.copy(SUBJECTS / "deployed.cpp", folder)
    flags = ["-std=c++20", "-O2", "-g", f"-I{SUBJECTS}", "-fPIC", "-gsplit-dwarf"]
    tool("g++-12", *flags, "-c", "deployed.cpp", cwd=folder)
    tool("g++-12", "deployed.o", "-shared", "-o", "libdepot.so", cwd=folder)
    split_off_debug_info(folder / "libdepot.so", folder / "libdepot.debug", with_link=True)
    shutil.copy(GCC_BUILD.compile("late_loader.cpp"), folder / "loader")
    return folder


@pytest.mark.parametrize(
    "name", ["loader", "libdepot.so", "libdepot.debug", "deployed.dwo", "deployed.cpp"]
)
def test_no_path_in_a_core_hangs_or_is_printed(start, parts, name):
    core = start(parts / "loader", parts / "libdepot.so").kernel_core()
    assert_whole(core)
    path, kept = parts / name, (parts / name).rename(parts / "kept")
    try:
        for plant in (
            plant_pipe,
            plant_endless_device,
            plant_kernel_file,
            plant_loop,
            plant_secret,
        ):
            plant(path)
            result = run("dump", core, "--locals", "--full")
            assert result.returncode in (0, 2)
            assert SECRET not in result.stdout + result.stderr
            assert name in result.stderr or name in ("deployed.cpp", "libdepot.debug")
            path.unlink()
    finally:
        kept.rename(path)


def test_shared_debug_file_that_is_a_pipe(start, tmp_path):
    program, shared = link(tmp_path / "depot"), tmp_path / "shared.debug"
    tool("dwz", "-m", shared, program, shutil.copy(program, tmp_path / "twin"))
    shared.unlink()
    plant_pipe(shared)
    assert "shared.debug" in assert_functions_alone(start(program).kernel_core())


def test_package_of_split_units_that_is_a_pipe(start, parts, tmp_path, monkeypatch):
    core = start(parts / "loader", parts / "libdepot.so").kernel_core()
    package = parts / "libdepot.debug.dwp"
    plant_pipe(package)
    try:
        assert_whole(core)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(newer_libdw(tmp_path)))
        assert_whole(core)
    finally:
        package.unlink()


def test_target_that_is_a_pipe(tmp_path):
    plant_pipe(tmp_path / "core")
    assert "not a core" in refusal("dump", tmp_path / "core")


def test_private_library_is_not_quoted_to_a_core_that_never_had_it(start, tmp_path):
    if os.geteuid():
        raise Unavailable("only root can read another's private files")
    library = link(tmp_path / "libdepot.so", "-shared")
    subject = start(shutil.copy(GCC_BUILD.compile("late_loader.cpp"), tmp_path), library)
    # This leaves out the first page of each file, which has its build id.
    Path(f"/proc/{subject.pid}/coredump_filter").write_text("0x3")
    core = subject.kernel_core()
    assert_stacks(dump(core), STACKS)
    library.chmod(0o700)
    message = refusal("dump", core)
    assert "private" in message
    assert "depot::" not in message


def test_file_in_a_folder_that_the_cores_owner_cannot_enter_is_private(start, tmp_path):
    if os.geteuid():
        raise Unavailable("only root can read another's private files")
    vault = tmp_path / "vault"
    vault.mkdir(0o700)
    library = link(vault / "libdepot.so", "-shared", "-Wl,--build-id=0x1111111111111111")
    subjects = [start(GCC_BUILD.compile("late_loader.cpp"), library) for _ in range(2)]
    Path(f"/proc/{subjects[1].pid}/coredump_filter").write_text("0x3")
    without_id, with_id = subjects[1].kernel_core(), subjects[0].gcore()
    loader = ["--exe", GCC_BUILD.compile("late_loader.cpp")]
    for core in (with_id, without_id):
        os.chown(core, NOBODY, NOBODY)
    assert_whole(with_id, *loader)
    assert "private" in refusal("dump", without_id, *loader)
    assert_stacks(dump(without_id, *loader, "--debug-dir", vault), STACKS)

    link(library, "-shared", "-Wl,--build-id=0x2222222222222222")
    message = refusal("dump", with_id, *loader)
    assert "1111111111111111" in message
    assert "2222222222222222" not in message
    vault.chmod(0o755)
    assert "2222222222222222" in refusal("dump", with_id, *loader)


def test_first_page_that_shows_no_segment_fits_no_library(start, tmp_path):
    library = link(tmp_path / "libdepot.so", "-shared")
    core = start(GCC_BUILD.compile("late_loader.cpp"), library).kernel_core()
    page = library.read_bytes()[:4096]
    core.write_bytes(core.read_bytes().replace(page, page[:56].ljust(4096, b"\0")))
    assert f"another build of {library}" in refusal("dump", core)


@pytest.mark.unsanitized
def test_nothing_of_the_target_is_run(start, tmp_path):
    """Its library leaves a mark when it is loaded, and its program has a script for gdb."""
    source, mark = tmp_path / "trap.c", tmp_path / "mark"
    script = f"open('{mark}', 'w')"
    source.write_text(
        "#include <fcntl.h>\n"
        f'__attribute__((constructor)) static void spring(void) {{ creat("{mark}", 0600); }}\n'
        '__attribute__((section(".debug_gdb_scripts"), used))\n'
        f'static const char script[] = "\\4trap\\n{script}\\n";\n'
    )
    tool("gcc-12", "-c", "-fPIC", source, "-o", tmp_path / "trap.o")
    library = link(tmp_path / "libdepot.so", "-shared", tmp_path / "trap.o")
    subject = start(GCC_BUILD.compile("late_loader.cpp"), library)
    mark.unlink()
    for target in (lambda: subject.pid, subject.kernel_core):
        name = target()
        for command in (["dump", "--locals"], ["why"], ["doctor"]):
            assert run(*command, name, cwd=tmp_path).returncode in (0, 1)
    assert not mark.exists()


def core_header(*segments, count=None, sections=(0, 0)):
    """Each segment is its type, offset, address and size."""
    section_offset, section_count = sections
    fields = (ET_CORE, EM_X86_64, 1, 0, 64, section_offset, 0, 64, PROGRAM_HEADER.size)
    counts = (count or len(segments), 64, section_count, 0)
    return struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", *fields, *counts) + b"".join(
        PROGRAM_HEADER.pack(kind, 6, offset, address, 0, size, size, 4096)
        for kind, offset, address, size in segments
    )


def refusal_under_a_cap(*arguments):
    """With 200 MB of address space, and 5 s of CPU time."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    return refusal("dump", *arguments, preexec_fn=cap)


def many_segments():
    count = 100_000_000
    first_section = struct.pack("<IIQQQQIIQQ", 0, 0, 0, 0, 0, 1, 0, count, 0, 0)
    return core_header(count=0xFFFF, sections=(64, 1)) + first_section


OVERSIZED = {
    "notes": (core_header((PT_NOTE, 4096, 0, 8 << 30)), "512 MB of notes"),
    "segments": (many_segments(), "2 million segments"),
    "overlaps": (
        core_header(*((PT_LOAD, 1 << 20, number << 34, 9 << 30) for number in range(1000))),
        "overlap",
    ),
}


# The sanitizers reserve more address space than the cap allows.
@pytest.mark.unsanitized
@pytest.mark.parametrize("part", OVERSIZED)
def test_core_past_a_limit_is_refused_under_a_memory_cap(tmp_path, part):
    header, cause = OVERSIZED[part]
    core = tmp_path / "core"
    core.write_bytes(header)
    os.truncate(core, 10 << 30)
    assert cause in refusal_under_a_cap(core)


@pytest.mark.unsanitized
def test_core_that_names_too_many_libraries_is_refused(tmp_path):
    numbers = range(1, 200_000)
    files = struct.pack("<QQ", len(numbers), 4096)
    files += b"".join(struct.pack("<QQQ", n << 12, (n + 1) << 12, 0) for n in numbers)
    files += b"".join(b"/missing/%011d.so\0" % n for n in numbers)
    note = struct.pack("<III8s", 5, len(files), NT_FILE, b"CORE") + files
    (tmp_path / "core").write_bytes(core_header((PT_NOTE, 120, 0, len(note))) + note)
    assert "8192 programs and libraries" in refusal_under_a_cap(tmp_path / "core")


def zstd(content):
    return subprocess.check_output([require_program("zstd"), "-c"], input=content)


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("header", "filling", "cause"),
    [
        (core_header((PT_LOAD, 4096, 4096, 2 << 40)), b"\0", "more than 1 TB"),
        (core_header((PT_LOAD, 4096, 4096, 500 << 30)), b"A", "1000 times its size"),
        (b"", b"\0", "not a core"),
    ],
    ids=["claimed_size", "ratio", "no_core"],
)
def test_decompression_bomb_is_refused_under_a_memory_cap(
    tmp_path, monkeypatch, header, filling, cause
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    bomb = tmp_path / "core.zst"
    bomb.write_bytes(zstd(header + filling * (1 << 20)) + zstd(filling * (32 << 20)) * 100)
    assert cause in refusal_under_a_cap(bomb)
    assert list(tmp_path.iterdir()) == [bomb]


@pytest.mark.unsanitized
def test_debug_section_that_claims_terabytes_is_passed_over(start, tmp_path):
    program = link(tmp_path / "depot", "-Wl,--compress-debug-sections=zlib")
    sections = tool("readelf", "--sections", "--wide", program).partition(" .debug_info ")[2]
    with program.open("r+b") as file:
        file.seek(int(sections.split()[2], 16) + 8)
        file.write(struct.pack("<Q", 1 << 42))
    assert "100 times its size" in assert_functions_alone(start(program).pid)
