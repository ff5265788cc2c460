"""The Debian package does its jobs where it is unpacked, with no help from the checkout."""

import gzip
import os
import re
import shlex
import subprocess

import pytest

from awaitscope_cli import BUILT, text
from subject_process import Subject
from toolchains import REPOSITORY, Unavailable, require_program

# One worker makes the package.
pytestmark = [pytest.mark.unsanitized, pytest.mark.xdist_group("package")]

COMMANDS = re.findall(r"^  ([a-z]+)  ", text("--help"), re.MULTILINE)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    require_program("dpkg-shlibdeps")
    config = BUILT / "CPackConfig.cmake"
    subprocess.run([require_program("cpack"), "--config", config, "-B", folder], check=True)
    (deb,) = folder.glob("*.deb")
    subprocess.run(["dpkg-deb", "--extract", deb, folder / "root"], check=True)
    return deb


@pytest.fixture(scope="module")
def usr(package):
    return package.parent / "root/usr"


@pytest.fixture(scope="module")
def shell(usr):
    """Runs a script with the package on the path, and an empty folder in the checkout's place."""
    unshare = [require_program("unshare"), "--mount"]
    unshare += ["--map-root-user"] if os.geteuid() else []
    if subprocess.run([*unshare, "true"], check=False).returncode:
        raise Unavailable("a mount namespace may not be made here")
    (packages,) = usr.rglob("pkgconfig")
    env = os.environ | {"PATH": f"{usr}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": packages}
    hide = f"mount -t tmpfs none {shlex.quote(str(REPOSITORY))}\n"
    return lambda script: subprocess.check_output(
        [*unshare, "bash", "-ec", hide + script], cwd=usr.parent, env=env, text=True
    )


@pytest.fixture(scope="module")
def core(usr, shell):
    """Of the example server, deadlocked, as the package's compiler builds it."""
    shell(f"awaitscope-cc -O2 -g {usr}/share/doc/awaitscope/examples/async_c/shop.c -o shop")
    with Subject(usr.parent / "shop", "--deadlock", directory=usr.parent) as server:
        server.wait_for_greeting()
        yield server.gcore()


def wanting_lines():
    lines = (REPOSITORY / "examples/async_c/shop.c").read_text().splitlines()
    return {number for number, line in enumerate(lines, start=1) if "await(ascope_mutex" in line}


def test_it_asks_for_the_libraries_that_it_links(package):
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert {"libdw1", "libbpf1", "libclang1-19"} <= set(re.findall(r"[a-z][\w.+-]+", depends))


def test_the_program_and_gdb_explain_a_deadlock(shell, core):
    assert shell(f"awaitscope why {core} || test $? = 1").count("deadlock (proven)") == 1
    in_gdb = shell(f"awaitscope gdb -nx -batch -ex 'async why' shop {core}")
    assert "deadlock (proven)" in in_gdb


@pytest.mark.parametrize(
    "build",
    [
        "cc $example/*.c $(pkg-config --cflags --libs awaitscope) -o out/busiest_awaits",
        "cmake -S $example -B out -DCMAKE_PREFIX_PATH=$PWD/usr && cmake --build out",
    ],
    ids=["pkg-config", "cmake"],
)
def test_the_c_api_example_builds_and_counts(usr, shell, core, build):
    shell(f"example=usr/share/doc/awaitscope/examples/c_api; rm -rf out; mkdir out; {build}")
    assert "[libawaitscope.so.0]" in shell("readelf -d out/busiest_awaits")
    library = next(usr.rglob("libawaitscope.so.0"))
    rows = shell(f"LD_LIBRARY_PATH={library.parent} out/busiest_awaits {core}")
    counts = {int(line): int(count) for count, line in re.findall(r"(\d+) \w+:(\d+)", rows)}
    assert sum(counts.get(line, 0) for line in wanting_lines()) == 2 + 19


def test_it_tells_the_version_of_its_package(package, shell):
    version = subprocess.check_output(["dpkg-deb", "--field", package, "Version"], text=True)
    assert shell("awaitscope --version").split()[:2] == ["awaitscope", version.strip()]


def test_each_program_and_command_has_a_man_page_with_its_options(usr):
    pages = {path.name: gzip.decompress(path.read_bytes()) for path in usr.rglob("man1/*")}
    names = [f"-{name}" for name in (*COMMANDS, "cc", "dwarfgen") if name != "gdb"]
    assert set(pages) == {f"awaitscope{name}.1.gz" for name in ("", *names)}
    assert rb"\-\-locals" in pages["awaitscope-dump.1.gz"]
    assert rb"\-\-slow\-polls" in pages["awaitscope-trace.1.gz"]


def bash_choices(shell, words):
    return shell(f"""
        source usr/share/bash-completion/completions/awaitscope
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _awaitscope awaitscope {shlex.join([words[-1], words[-2]])}
        echo "${{COMPREPLY[@]}}"
    """).split()


def zsh_choices(shell, words):
    """Completes a line in a real zsh on a terminal of its own, which lists every match."""
    require_program("zsh")
    set_up = """fpath+=(usr/share/zsh/vendor-completions); autoload compinit; compinit -u -D
        compadd() { local -a all; [[ " $* " == *' -'[ODA]' '* ]] ||
            { builtin compadd -O all "$@"; print -rl -- $all >> matches }; builtin compadd "$@" }
        comppostfuncs=(exit)"""
    driver = f"""zmodload zsh/zpty; zpty z zsh -f -i
        zpty -w z {shlex.quote(set_up)}; zpty -wn z {shlex.quote(" ".join(words))}$'\\t'
        while zpty -r z line; do :; done"""
    return shell(f": > matches; timeout 60 zsh -fc {shlex.quote(driver)}; sort -u matches").split()


@pytest.mark.parametrize("choices", [bash_choices, zsh_choices], ids=["bash", "zsh"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("awaitscope tr", {"trace", "tree"}),
        ("awaitscope dump --wit", {"--with", "--without"}),
        ("awaitscope trace --format p", {"perfetto", "pprof"}),
    ],
)
def test_completion(shell, choices, line, expected):
    assert set(choices(shell, line.split())) == expected


def test_the_service_and_its_rules_are_where_the_manual_says(usr):
    assert (usr / "lib/systemd/system/awaitscope@.service").is_file()
    (rules,) = re.findall(r"rule_files: \[/usr/(\S+)\]", (REPOSITORY / "docs/fleet.md").read_text())
    assert "AsyncTasksStuck" in (usr / rules).read_text()
