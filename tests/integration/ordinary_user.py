"""Running awaitscope without privileges, also when the tests have them."""

import functools
import os
from pathlib import Path
from typing import Any

from awaitscope_cli import AWAITSCOPE

NOBODY = 65534
IS_ROOT = os.geteuid() == 0


@functools.cache
def as_user() -> dict[str, Any]:
    """Options for `run`. That user may have no way to the program through its directories."""
    identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}
    program = os.open(AWAITSCOPE, os.O_RDONLY)
    return {"program": Path(f"/proc/self/fd/{program}"), "pass_fds": [program], **identity}
