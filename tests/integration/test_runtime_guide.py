"""The guide for authors of runtimes works as it is written, against an installed copy."""

import os
import re
import shutil
import subprocess

import pytest

from awaitscope_cli import BUILT, dump, run
from described_programs import HOOKS_FLAGS, outline
from toolchains import REPOSITORY, require_program

GUIDE = (REPOSITORY / "docs/own-runtime.md").read_text()
EXAMPLE = REPOSITORY / "examples/own_runtime"
CPP_EXAMPLE = REPOSITORY / "examples/cpp_runtime.cpp"


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)


@pytest.fixture
def prefix(tmp_path):
    install = [require_program("cmake"), "--install", BUILT, "--prefix", tmp_path / "prefix"]
    subprocess.run(install, check=True)
    return tmp_path / "prefix"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "example")


def assert_dump_is_the_guides(prefix, subject):
    def without_figures(text):
        return re.sub(r"pid \d+|read in \d+ .s|, up to \w+", "", text)

    (transcript,) = blocks("console")
    output = run("dump", subject.pid, program=prefix / "bin/awaitscope").stdout
    assert without_figures(output) == without_figures(transcript.partition("\n")[2])


@pytest.mark.unsanitized
def test_its_commands_give_its_output(prefix, folder, start):
    (packages,) = prefix.rglob("pkgconfig")
    env = os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "PKG_CONFIG_PATH": packages}
    subprocess.run(["sh", "-ec", "".join(blocks("sh"))], cwd=folder, env=env, check=True)
    assert_dump_is_the_guides(prefix, start(folder / "orders"))


@pytest.mark.unsanitized
def test_cmake_builds_the_same(prefix, folder, start):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_BUILD_TYPE=RelWithDebInfo"]
    subprocess.run(["cmake", "-B", "build", *options], cwd=folder, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=folder, check=True)
    assert_dump_is_the_guides(prefix, start(folder / "build/orders"))


def test_its_excerpts_are_the_examples():
    sources = (EXAMPLE / "runtime.c").read_text() + (EXAMPLE / "orders.frames.yaml").read_text()
    excerpts = blocks("c") + blocks("yaml")
    assert len(excerpts) == 3
    assert [excerpt for excerpt in excerpts if excerpt not in sources] == []


def line_of(text):
    lines = CPP_EXAMPLE.read_text().splitlines()
    return max(number for number, line in enumerate(lines, start=1) if text in line)


def test_cpp_tasks_have_the_tables_details_and_the_compilers_frames(build, start, capture):
    report = dump(capture(start(build.compile(CPP_EXAMPLE, *HOOKS_FLAGS))), "--all")
    restock = f"restock:{line_of('co_await In<Signal>')}"
    order = f"reserve:{line_of('co_await In<Mutex>')} < checkout:{line_of('co_await reserve')}"
    assert [
        (task["id"], task["name"], task["state"], branch["wait"], outline(branch))
        for task in report["tasks"]
        for branch in task["branches"]
    ] == [
        ("1", "restock", "waiting", 'event "delivery"', restock),
        *((str(n + 1), f"order {n}", "waiting", 'mutex "stock"', order) for n in (1, 2, 3)),
    ]
    assert report["tasks"][1]["spawn_site"]["line"] == line_of("spawn(checkout")
    holders = {
        each["name"]: [hold["task"] for hold in each["holders"]] for each in report["resources"]
    }
    assert holders == {"stock": ["1"], "delivery": []}
