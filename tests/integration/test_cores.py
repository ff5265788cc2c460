"""Cores as they reach a developer: compressed, moved, renamed and cut short."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from awaitscope_cli import AWAITSCOPE, dump, run
from deployed import (
    STACKS,
    assert_whole,
    build_id,
    copy_under,
    link,
    link_another_build,
    refusal,
    tool,
)
from marks import assert_stacks, count_stacks, marked_stacks
from subject_process import Subject
from toolchains import GCC_BUILD, require_program

COMPRESSORS = {"zst": "zstd", "lz4": "lz4", "xz": "xz", "gz": "gzip"}


@pytest.fixture(params=[Subject.kernel_core, Subject.gcore], ids=["kernel", "gcore"])
def take_core(request):
    return request.param


@pytest.fixture
def program(tmp_path):
    return link(tmp_path / "bin/depot")


def compress(core, ending):
    """As systemd-coredump does: in a stream of unknown length, and under a name like its own."""
    packed = core.with_name(f"systemd.depot.0.{'5e' * 16}.4242.1700000000000000.{ending}")
    with core.open("rb") as source, packed.open("wb") as sink:
        feed = subprocess.Popen(["cat"], stdin=source, stdout=subprocess.PIPE)
        with feed:
            compressor = [require_program(COMPRESSORS[ending]), "-c"]
            subprocess.run(compressor, stdin=feed.stdout, stdout=sink, check=True)
    return packed


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_compressed_core(start, program, tmp_path, monkeypatch, ending):
    packed = compress(start(program).kernel_core(), ending)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    assert_whole(packed)
    assert not list(scratch.iterdir())

    os.truncate(packed, packed.stat().st_size * 9 // 10)
    assert "truncated" in run("dump", packed).stderr


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_compressed_core_with_a_wrong_checksum_is_refused(start, program, take_core, ending):
    packed = compress(take_core(start(program)), ending)
    data = bytearray(packed.read_bytes())
    # gzip has the length after the checksum, and xz an index and a footer, each with its own.
    data[{"gz": -5, "xz": -11}.get(ending, -1)] ^= 1
    packed.write_bytes(data)
    assert "is damaged" in refusal("dump", packed)


def test_no_room_to_unpack_names_the_remedy(start, program, tmp_path, monkeypatch):
    packed = compress(start(program).kernel_core(), "gz")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    assert "TMPDIR" in refusal("dump", packed)


@pytest.mark.unsanitized
def test_paths_with_spaces_and_accents(start, tmp_path, take_core):
    folder = tmp_path / "dépôt à livrer"
    subject = start(link(folder / "mon dépôt"))
    assert_whole(subject.pid)
    core = shutil.copy(take_core(subject), folder / "cœur nº 1")
    assert_whole(core)
    assert_whole(core, env={**os.environ, "LC_ALL": "C"})


def test_moved_program_is_named_or_found_beside_the_core(start, program, tmp_path, take_core):
    core = take_core(start(program))
    renamed = program.rename(tmp_path / "renamed")
    assert build_id(renamed) in refusal("dump", core)
    assert_whole(core, "--exe", renamed)
    renamed.rename(core.with_name(program.name))
    assert_whole(core)


def test_core_from_another_machine_is_read_with_its_sysroot(start, tmp_path, take_core):
    """This machine has another build of the library at its path, and no program."""
    library, loader = link(tmp_path / "lib/libdepot.so", "-shared"), tmp_path / "lib/loader"
    shutil.copy(GCC_BUILD.compile("late_loader.cpp"), loader)
    core = take_core(start(loader, library))
    sysroot = tmp_path / "sysroot"
    copy_under(sysroot, loader)
    # Its link leads to an absolute path, which means one in the sysroot.
    copy = copy_under(sysroot, library)
    copy.rename(sysroot / "real.so")
    copy.symlink_to("/real.so")
    link(library, "-shared", "-Wl,--build-id=md5")
    assert f"another build of {library}" in refusal("dump", core)
    loader.unlink()
    assert_whole(core, "--sysroot", sysroot)


@pytest.mark.parametrize("is_given", [False, True], ids=["in_place", "given"])
def test_another_build_is_refused_with_both_ids(start, program, tmp_path, take_core, is_given):
    core, own_id = take_core(start(program)), build_id(program)
    program.unlink()
    other = link_another_build(tmp_path / "other" if is_given else program)
    message = refusal("dump", core, *["--exe", other] * is_given)
    assert own_id in message
    assert build_id(other) in message


def test_another_build_without_an_id_is_refused(start, tmp_path):
    program = link(tmp_path / "depot", "-Wl,--build-id=none")
    core = start(program).kernel_core()
    os.utime(program, (0, core.stat().st_mtime + 1))
    assert "has no build id, and is newer" in run("dump", core).stderr
    link(program, "-Wl,--build-id=none", GCC_BUILD.compile("without_libstdcxx.cpp", "-c", "-fPIC"))
    assert "another build" in refusal("dump", core)


def test_file_that_a_core_cannot_vouch_for_is_doubted_and_refused_if_newer(start, program):
    subject = start(program)
    Path(f"/proc/{subject.pid}/coredump_filter").write_text("0x23")
    core = subject.kernel_core()
    assert f"lacks the first page of {program}" in run("dump", core).stderr
    os.utime(program, (0, core.stat().st_mtime + 1))
    assert f"{program} is newer than" in refusal("dump", core)
    assert_stacks(dump(core, "--exe", program), STACKS)


def test_core_without_the_memory_of_its_frames_says_so(start, tmp_path):
    source = tmp_path / "secret.c"
    source.write_text(
        "#include <sys/mman.h>\n"
        "void *_Znwm(unsigned long size) {\n"
        "    void *block = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);\n"
        "    madvise(block, size, MADV_DONTDUMP);\n"
        "    return block;\n"
        "}\n"
        "void _ZdlPv(void) {}\nvoid _ZdlPvm(void) {}\n"
    )
    tool("gcc-12", "-c", source, "-o", tmp_path / "secret.o")
    subject = start(link(tmp_path / "depot", tmp_path / "secret.o"))
    assert_stacks(dump(subject.pid), STACKS)
    assert "MADV_DONTDUMP" in run("dump", subject.kernel_core()).stderr


def start_of_heap(pid):
    return int(re.search(r"^(\w+)-.*\[heap]", Path(f"/proc/{pid}/maps").read_text(), re.M)[1], 16)


def cut_after(core, address):
    """Ends the core with the segment at an address."""
    headers = tool("readelf", "--segments", "--wide", core)
    offset, size = re.search(rf"LOAD +(\w+) 0x0*{address:x} \w+ (\w+)", headers).groups()
    os.truncate(core, int(offset, 16) + int(size, 16))


def test_truncated_core_shows_what_is_there(start, tmp_path, dialect_build, take_core):
    program = link(tmp_path / "depot", build=dialect_build)
    subject = start(program)
    heap = start_of_heap(subject.pid)
    core = take_core(subject)
    cut_after(core, heap)
    assert "truncated" in run("dump", core).stderr
    # gcore names the program at the end of the file.
    options = ["--exe", program] * (take_core is Subject.gcore)
    assert "truncated" in run("dump", core, *options).stderr
    assert count_stacks(dump(core, *options)["stacks"]) == marked_stacks(STACKS)


def test_core_that_is_cut_anywhere_is_called_truncated(start, program, take_core):
    core = take_core(start(program))
    # gcore ends with section headers, which hold nothing.
    size = core.stat().st_size - 8192
    while size > 64:
        os.truncate(core, size)
        result = run("dump", core, "--exe", program)
        assert result.returncode in (0, 2), size
        assert "truncated" in result.stderr, size
        size //= 2


@pytest.mark.unsanitized
def test_untouched_memory_in_a_core_is_not_read(start, program):
    core = start(program, "4GB").kernel_core()
    assert core.stat().st_size > 4 << 30
    # A shell's counts include those of the children that it has waited for.
    script = '"$0" dump "$1" >/dev/null && cat /proc/$$/io'
    counts = tool("sh", "-c", script, AWAITSCOPE, core)
    assert int(re.search(r"rchar: (\d+)", counts)[1]) < 100 << 20
    assert_stacks(dump(core), STACKS)


def test_core_that_was_filtered_of_its_heap_says_so(start, tmp_path):
    subject = start(link(tmp_path / "depot"))
    Path(f"/proc/{subject.pid}/coredump_filter").write_text("0x10")
    assert "coredump_filter" in run("dump", subject.kernel_core()).stderr
