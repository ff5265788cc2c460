"""A dump as folded stacks, as a pprof profile and as a flame graph."""

import re
from xml.etree import ElementTree

import pytest

from awaitscope_cli import text
from described_programs import described_subject
from tracing_tools import folded_stacks, pprof

SVG = "{http://www.w3.org/2000/svg}"
FUNCTION = "<script>alert(1)</script>;&amp;"
REASON = r']]><img src=x onerror=alert(2)>;\n\x1b[31m\xff\xef\xbf\xbf"'
MIDDLE, LEAF = "tale::middle (story.src:220)", "leaf (story.src:110)"


@pytest.fixture
def subject(start):
    return start(described_subject("hostile_names"))


def test_folded_stacks_have_a_line_each(subject, capture):
    assert folded_stacks(text("dump", capture(subject), "--format", "folded")) == {
        (MIDDLE, LEAF, f"[waiting: {REASON}]".replace(";", r"\x3b")): 2,
        (FUNCTION.replace(";", r"\x3b"), "[waiting, incomplete: read fd]"): 1,
    }


def test_a_filter_applies_to_a_profile(subject):
    printed = text("dump", subject.pid, "--format", "folded", "--without", "middle")
    assert list(folded_stacks(printed).values()) == [1]


@pytest.mark.unsanitized
def test_go_reads_the_pprof_profile(subject, tmp_path):
    profile = tmp_path / "tasks.pb.gz"
    text("dump", subject.pid, "--format", "pprof", "-o", profile)
    traces = pprof(profile, "-traces", "-lines")
    assert "Type: tasks" in traces
    assert re.search(r"\s2\s+leaf \S*story.src:110\n\s+tale::middle \S*story.src:220\n", traces)
    assert REASON in traces


def test_a_flame_graph_has_a_box_for_each_frame_and_names_stay_text(subject):
    picture = ElementTree.fromstring(text("dump", subject.pid, "--format", "svg"))
    boxes = {box.find(f"{SVG}text").text: box.attrib for box in picture.findall(f"{SVG}svg")}
    stack = ["all", MIDDLE, LEAF, f"[waiting: {REASON}]"]
    assert set(boxes) == {*stack, FUNCTION, "[waiting, incomplete: read fd]"}
    assert [round(float(boxes[name]["width"][:-1])) for name in stack] == [100, 67, 67, 67]
    heights = [int(boxes[name]["y"]) for name in stack]
    assert heights == sorted(set(heights))
    assert boxes[FUNCTION]["x"] == boxes[MIDDLE]["width"]
    (script,) = picture.iter(f"{SVG}script")
    assert "alert" not in script.text
    tags = {element.tag.removeprefix(SVG) for element in picture.iter()}
    assert tags == {"svg", "style", "script", "title", "rect", "text"}
