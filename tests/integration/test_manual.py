"""The manual's links lead somewhere, it has the real options, and its commands do as it shows."""

import os
import re
import shutil
import subprocess

import pytest

from async_c import GCC_O2
from awaitscope_cli import AWAITSCOPE, text
from subject_process import PATIENCE_SECONDS
from toolchains import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md"), *REPOSITORY.glob("tests/*/*.md")]
COMMAND_PAGES = {
    **dict.fromkeys(["dump", "tree", "list", "queues", "parked"], "reference/dump.md"),
    **{command: f"reference/{command}.md" for command in ("why", "top", "doctor")},
    **dict.fromkeys(["save", "diff"], "snapshots.md"),
    "trace": "production-tracing.md",
    "serve": "fleet.md",
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    for link in re.findall(r"\]\(([^)\s:]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.unsanitized
def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@pytest.mark.unsanitized
def test_the_readme_links_every_page():
    assert set(DOCS.rglob("*.md")) - {path for path, _ in links(REPOSITORY / "README.md")} == set()


@pytest.fixture(scope="module")
def helps():
    """By command."""
    listing = text("--help")
    commands = set(re.findall(r"^  (\w+)  ", listing, re.MULTILINE)) - {"gdb"}
    assert {"dump", "top"} <= commands
    return {"": listing} | {command: text(command, "--help") for command in commands}


def test_help_is_wrapped_evenly(helps):
    """argp misplaces a line's text if its buffer happens to fill up there."""
    lines = [line for each in helps.values() for line in each.splitlines()]
    assert [line for line in lines if len(line) > 80 or re.search(r"\S {28}", line)] == []


def options(words):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", words)) - {"--help", "--usage", "--version"}


def test_each_option_is_on_its_commands_page(helps):
    shared = options((DOCS / "reference/dump.md").read_text())
    missing = {
        command: options(helps[command]) - shared - options((DOCS / page).read_text())
        for command, page in COMMAND_PAGES.items()
    }
    assert missing == {command: set() for command in helps if command}


def test_each_command_line_has_only_options_that_exist(helps):
    lines = [
        (page.name, command, option)
        for page in PAGES
        for command, words in re.findall(r"\bawaitscope (\w+) ([^`#|\n]*)", page.read_text())
        if command in helps
        for option in options(words)
    ]
    assert len(lines) > 30
    assert [line for line in lines if line[2] not in options(helps[line[1]])] == []


def without_numbers(output):
    """Task ids, ages and the padding after them differ from run to run. Lines do not."""
    return re.sub(r"\s+", " ", re.sub(r"task \d+|, (up to )?\d\w*s(?=\])", "", output))


@pytest.fixture(scope="module")
def shop_program(tmp_path_factory):
    return GCC_O2.lower(REPOSITORY / "examples/async_c/shop.c", tmp_path_factory.mktemp("shop"))


@pytest.mark.parametrize(
    "page",
    ["hung-process.md", "core-file.md", "snapshots.md", "reference/dump.md", "reference/why.md"],
)
def test_a_walk_gives_what_it_shows(spawn, shop_program, tmp_path, page):
    shop = spawn(shutil.copy(shop_program, tmp_path), "--deadlock")
    shop.wait_for_greeting()
    found = BLOCK.findall((DOCS / page).read_text().replace("4242", str(shop.pid)))
    blocks = [(language, block) for language, block in found if language == "sh" or block[0] == "$"]
    assert blocks
    for language, block in blocks:
        first, _, shown = block.removeprefix("$ ").partition("\n")
        for command in block.splitlines() if language == "sh" else [first]:
            result = subprocess.run(
                command,
                shell=True,
                cwd=tmp_path,
                env={**os.environ, "PATH": f"{AWAITSCOPE.parent}:{os.environ['PATH']}"},
                capture_output=True,
                text=True,
                timeout=PATIENCE_SECONDS,
                check=False,
            )
            assert result.returncode == command.startswith("awaitscope why"), result
        for part in shown.split("...\n") if language != "sh" else []:
            assert without_numbers(part).strip() in without_numbers(result.stdout)
