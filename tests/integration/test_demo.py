"""`./dev demo` shows where the example server's connections are stuck."""

import re
import subprocess

import pytest

from toolchains import REPOSITORY


# The demo runs the default build, whatever AWAITSCOPE says.
@pytest.mark.unsanitized
def test_demo_groups_the_stuck_connections():
    output = subprocess.check_output([REPOSITORY / "dev", "demo"], text=True)
    groups = [
        (int(group.split()[0]), re.findall(r"^  shop::(\S+)", group, re.MULTILINE))
        for group in output.strip().split("\n\n")[1:]
    ]
    session = ["Session::run", "serve"]
    assert groups == [
        (40, ["read_line", "PaymentGateway::charge", "Session::checkout", *session]),
        (12, ["read_line", *session]),
        (3, ["Inventory::wait_for_delivery", "Inventory::reserve", "Session::checkout", *session]),
        (1, ["accept_customers"]),
    ]
