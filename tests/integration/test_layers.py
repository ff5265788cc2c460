"""The folders depend on each other one way, in the order that docs/architecture.md gives."""

import re

import pytest

from toolchains import REPOSITORY

pytestmark = pytest.mark.unsanitized

ENGINE = REPOSITORY / "engine"
ARCHITECTURE = (REPOSITORY / "docs/architecture.md").read_text()


def listed_folders(heading):
    table = ARCHITECTURE.split(f"| {heading} |")[1].split("\n\n")[0]
    return re.findall(r"^\| `([\w-]+)` \|", table, re.MULTILINE)


def includes(folder):
    for file in sorted(folder.rglob("*.[ch]")):
        for header in re.findall(r'^#include [<"](.+)[>"]', file.read_text(), re.MULTILINE):
            yield file.relative_to(REPOSITORY), header


def test_every_folder_of_the_engine_is_listed():
    present = {path.name for path in ENGINE.iterdir() if path.is_dir()} - {"include"}
    assert present == set(listed_folders("Folder in `engine/`"))


@pytest.mark.parametrize(
    ("root", "order"),
    [
        ("engine", listed_folders("Folder in `engine/`")),
        ("dwarfgen/lowering", ["base", "front", "passes", "back", "driver"]),
    ],
)
def test_a_folder_includes_only_those_before_it(root, order):
    upward = [
        f"{file}: {header}"
        for index, folder in enumerate(order)
        for file, header in includes(REPOSITORY / root / folder)
        if header.split("/")[0] in order[index + 1 :]
    ]
    assert upward == []


def test_a_top_folder_includes_only_the_public_headers_of_those_before_it():
    order = listed_folders("Folder")
    owners = {
        str(header.relative_to(public)): index
        for index, folder in enumerate(order)
        for public in (REPOSITORY / folder).rglob("include")
        for header in public.rglob("*.h")
    }
    assert owners["awaitscope/snapshot.h"] == order.index("engine")
    wrong = [
        f"{file}: {header}"
        for index, folder in enumerate(order)
        for file, header in includes(REPOSITORY / folder)
        if owners.get(header, index) > index
        or not (REPOSITORY / file.parent / header).resolve().is_relative_to(REPOSITORY / folder)
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("prefix", "users"),
    [
        ("elfutils/libdw", ["engine/debuginfo", "dwarfgen/lowering/driver"]),
        ("capstone", ["engine/code"]),
        ("bpf/", ["probes"]),
        ("clang-c/", ["dwarfgen/lowering"]),
        ("curses.h", ["inspector/tui"]),
        ("microhttpd", ["inspector/http"]),
    ],
)
def test_a_large_library_stays_in_its_folder(prefix, users):
    files = {
        file
        for folder in listed_folders("Folder")
        for file, header in includes(REPOSITORY / folder)
        if header.startswith(prefix)
    }
    assert files
    assert [file for file in files if not any(map(file.is_relative_to, users))] == []
