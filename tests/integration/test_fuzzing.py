"""Each fuzz target survives its seeds and a short run that is the same every time."""

import pytest

from fuzz_campaigns import CAMPAIGNS

pytestmark = pytest.mark.unsanitized

# These take a whole capture for each input.
RUNS = {"core": 30, "failures": 16, "program": 16, "memory": 24}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


@pytest.mark.parametrize("campaign", CAMPAIGNS, ids=str)
def test_no_input_crashes_leaks_or_hangs(campaign, scratch, tmp_path):
    runs = RUNS.get(campaign.target, 500)
    result = campaign.run(scratch, tmp_path, "-seed=1", f"-runs={runs}")
    assert result.returncode == 0, result.stderr[-6000:]
