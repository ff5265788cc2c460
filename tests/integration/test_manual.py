"""The manual's links lead somewhere, and its walks through a hang and a core do as they show."""

import os
import re
import subprocess

import pytest

from async_c import GCC_O2
from awaitscope_cli import AWAITSCOPE, text
from subject_process import PATIENCE_SECONDS
from toolchains import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md"), *REPOSITORY.glob("tests/*/*.md")]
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


def test_help_is_wrapped_evenly():
    """argp misplaces a line's text if its buffer happens to fill up there."""
    listing = text("--help")
    commands = re.findall(r"^  (\w+)  ", listing, re.MULTILINE)
    assert {"dump", "top"} <= set(commands)
    helps = [listing, *(text(command, "--help") for command in commands if command != "gdb")]
    lines = [line for each in helps for line in each.splitlines()]
    assert [line for line in lines if len(line) > 80 or re.search(r"\S {28}", line)] == []


def without_numbers(output):
    """Task ids, ages and the padding after them differ from run to run. Lines do not."""
    return re.sub(r"\s+", " ", re.sub(r"task \d+|, up to \w+", "", output))


@pytest.mark.parametrize("page", ["hung-process.md", "core-file.md"])
def test_a_walk_gives_what_it_shows(spawn, tmp_path, page):
    shop = spawn(GCC_O2.lower(REPOSITORY / "examples/async_c/shop.c", tmp_path), "--deadlock")
    shop.read_line()
    blocks = BLOCK.findall((DOCS / page).read_text().replace("4242", str(shop.pid)))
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
