"""The first inputs of fuzz_snapshot: the samples, and snapshots of a real process."""

import shutil
import tempfile
from pathlib import Path

from async_c import GCC_O2
from subject_process import Subject
from toolchains import REPOSITORY
from travelling import GROWING, save


def write_seeds(folder: Path) -> None:
    for sample in REPOSITORY.glob("tests/samples/*.snapshot"):
        shutil.copy(sample, folder)
    with tempfile.TemporaryDirectory() as scratch:
        program = GCC_O2.lower(GROWING, Path(scratch))
        for shape in ("inboxes", "mixed", "unjoined"):
            with Subject(program, shape, directory=Path(scratch)) as subject:
                save(subject.wait_until_ready().pid, folder / shape, "--locals")
