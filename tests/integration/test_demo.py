"""`./dev demo` shows where and why the example servers are stuck."""

import re
import subprocess

import pytest

from toolchains import REPOSITORY


# The demo runs the default build, whatever AWAITSCOPE says.
@pytest.mark.unsanitized
def test_demo_groups_the_stuck_connections_and_finds_the_deadlock():
    output = subprocess.check_output([REPOSITORY / "dev", "demo"], text=True)
    output, _, finding = output.partition("deadlock (proven): ")
    assert finding.startswith("2 tasks wait for each other, and 19 wait behind them")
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
