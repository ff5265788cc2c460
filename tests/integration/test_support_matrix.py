"""Every "yes" in docs/support.md names a test, and that test exists."""

import re
from pathlib import Path

from toolchains import REPOSITORY

PAGE = (REPOSITORY / "docs/support.md").read_text()
REFERENCE = re.compile(r"`(?!std::)(\w+)::(\w+)`")


def test_every_yes_names_a_test():
    claims = [row for row in PAGE.splitlines() if re.search(r"\| *yes\b", row, re.IGNORECASE)]
    assert claims
    assert [row for row in claims if not REFERENCE.search(row)] == []


def test_every_test_that_is_named_exists():
    defined = {
        (file.stem.removeprefix("test_"), name)
        for file in Path(__file__).parent.glob("test_*.py")
        for name in re.findall(r"^ *def test_(\w+)", file.read_text(), re.MULTILINE)
    }
    assert set(REFERENCE.findall(PAGE)) - defined == set()
