"""`top` on a real terminal: its views and keys, odd screens and names, and how it lets go."""

import os
import re
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from async_c import ASYNC_SUBJECTS, GCC_O2, marked_lines
from awaitscope_cli import AWAITSCOPE, run, why
from rust_builds import RELEASE
from subject_process import thread_state, wait_until
from tmux_terminal import PROMPT, Terminal
from toolchains import GCC_BUILD, REPOSITORY
from top_screen import BLOCK, readme_screen

pytestmark = pytest.mark.xdist_group("top")

SOURCE = ASYNC_SUBJECTS / "browsed.c"
MARKS = marked_lines(SOURCE.read_text().splitlines())
OPENING = ("35 tasks", "deadlock (proven)", "q quit")
COLOUR = re.compile(r"\x1b\[(\d+;)*[349][0-8]\b")


def place(mark):
    return f"browsed.c:{MARKS[mark]}"


def has_row(*cells):
    pattern = re.compile(" +".join(map(re.escape, cells)))
    return pattern.search


def wait_for_row(terminal, *cells):
    return terminal.wait_until(has_row(*cells), f"the row {cells}")


def wait_for_source(terminal, mark):
    """The source pane points at the line that has the mark."""
    return terminal.wait_until(re.compile(rf"[▸>] +\d+  .*// @{mark}\b").search, mark)


def modes(terminal):
    descriptor = os.open(terminal.ask("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
    settings = termios.tcgetattr(descriptor)
    os.close(descriptor)
    flags = ["alternate_on", "cursor_flag", "mouse_any_flag", "keypad_cursor_flag"]
    return [settings, *map(terminal.ask, flags)]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return GCC_O2.lower(SOURCE, tmp_path_factory.mktemp("browsed"))


@pytest.fixture
def subject(start, program):
    return start(program)


@pytest.fixture
def terminal(tmp_path):
    with Terminal(tmp_path) as opened:
        yield opened


@pytest.fixture
def top(terminal, subject):
    terminal.run_top(subject.pid, "--interval", 0.05).wait_for(*OPENING)
    return terminal


def test_each_view_shows_the_subject(top, subject):
    screen = top.wait_for(f"browsed  pid {subject.pid}", "35 waiting", "no pause")
    assert has_row("30", "reserve", place("reserves"), 'mutex "stock"')(screen.splitlines()[5])
    wait_for_source(top, "reserves")
    wait_for_row(top, "customer", place("shops"))

    top.press("Tab").wait_for("ID▲", 'holds mutex "stock"', ", scheduled ")
    wait_for_source(top, "wants-ledger")
    top.press("Enter", "End").wait_for("ago  parked (mutex)")
    wait_for_row(top.press("Tab"), "30", "├ spawned customer", place("shops"))
    wait_for_row(top.press("Tab"), "31", 'mutex "stock"', "task 1", "restock", place("holds-stock"))
    top.press("Tab").wait_for(f"thread {subject.pid}", 'queue "main"')
    wait_for_source(top, "reads-input")
    top.press("Tab").wait_for(
        "30 wait behind", f'wants mutex "stock" at settle {place("wants-stock")}'
    )
    wait_for_row(top.press("Tab"), f"▏reserve  {place('reserves')}", "30")
    top.press("BTab").wait_for("CERTAINTY")
    top.press("?").wait_for("KEYS", "Follow the wait")
    top.press("Escape").wait_for("CERTAINTY")


def test_the_holders_line_is_within_three_keys(top):
    wait_for_source(top.press("w", "w"), "holds-stock")
    top.wait_for("─ task 1, waiting", f"restock  {place('wants-ledger')}")
    wait_for_source(top.press("w", "w"), "holds-ledger")
    top.press(*["BSpace"] * 4).wait_for("CHANGE")
    wait_for_source(top, "reserves")


@pytest.mark.parametrize(
    ("build", "arguments", "marks"),
    [
        (lambda: GCC_BUILD.compile("incidents/deadlocks.cpp"), ["deque"], "holds-first"),
        (lambda: RELEASE.compile("incidents"), ["lock_cycle", "faulty"], "(holds|wants)-\\w+"),
    ],
    ids=["cpp", "rust"],
)
def test_an_unmodified_program_leads_to_its_holder_too(start, terminal, build, arguments, marks):
    subject = start(build(), *arguments)
    terminal.resize(160, 40).run_top(subject.pid).wait_for("deadlock (proven)")
    terminal.press("w", "w").wait_for("STATE", "holds ", "Enter go there")
    wait_for_source(terminal, marks)


def test_the_filter_the_order_and_locals(top):
    top.type("/LINGER\n").wait_for('2 tasks matching "LINGER"')
    wait_for_source(top, "lingers")
    top.press("Escape").wait_until(lambda screen: "matching" not in screen, "all tasks")
    top.press("g", "Enter").wait_for(f"30 tasks at reserve {place('reserves')}")
    assert "1207" not in top.press("o", "o").wait_for("AGE▼")
    top.press("r").wait_for("AGE▲")
    top.press("v").wait_for("sku = 1207")
    top.press("v").wait_until(lambda screen: "1207" not in screen, "no locals")


def test_the_selection_stays_while_groups_overtake_it(top, subject):
    top.press("Space").wait_for("PAUSED")
    assert subject.still_answers()
    assert subject.still_answers()
    assert "35 tasks" in top.press("2").wait_for("ID▲")
    screen = top.press("1", "Space").wait_for("85 tasks", "CHANGE")
    assert place("visits") in screen.splitlines()[5]
    wait_for_source(top, "reserves")


def test_the_mouse_selects_opens_sorts_and_scrolls(top):
    def click_on(text):
        lines = top.wait_for(text).splitlines()
        y = next(y for y, line in enumerate(lines) if text in line)
        return top.click(lines[y].index(text), y)

    wait_for_source(click_on(place("lingers")), "lingers")
    click_on(place("lingers")).wait_for("2 tasks at linger")
    click_on("STATE").wait_for("STATE▲")
    click_on("2 Tasks").press("g").wait_for("─ task 1,")
    top.click(5, 6, button=65).wait_until(re.compile(r"─ task (?!1,)\d").search, "another task")
    click_on("deadlock (proven)").wait_for("CERTAINTY")


def test_an_unknown_escape_sequence_is_not_taken_for_keys(top):
    top.type("\33[27;5;7~\33[q\33[B").wait_for("CHANGE", "the oldest of 2 ")


def test_a_small_screen_and_a_resize(top):
    screen = top.resize(40, 10).wait_until(lambda s: "Tasks" not in s and "q quit" in s, "40x10")
    assert has_row("30", "reserve", 'mutex "stock"')(screen)
    assert "deadlock (proven)" in screen
    views = {
        "2 Tasks": "restock",
        "3 Tree": "customer",
        "4 Resources": "task 1",
        "5 Workers": "thread",
        "6 Findings": "KIND",
        "7 Flame": "reserve",
    }
    for tab, text in views.items():
        top.press(tab[0]).wait_for(tab, text)
    top.press("1", "w", "w").wait_for('holds mutex "stock"')
    top.resize(1, 1).resize(150, 40).wait_for("7 Flame", "// @holds-stock", "SCHED")


def test_wide_names_line_up_and_escape_sequences_stay_text(top):
    top.resize(150, 24).type("2/linger\n")
    lines = top.wait_for("2 tasks matching", r"\x1b]2;taken\x07\x1b[2J\x9b").splitlines()
    heading, wide = (next(line for line in lines if text in line) for text in ("NAME", "注文係"))
    assert wide.index("waiting") + len("注文係") == heading.index("STATE")
    assert top.ask("pane_title") != "taken"
    top.press("Escape").wait_until(lambda screen: "matching" not in screen, "all tasks")
    top.type("/注文\n").wait_for('1 task matching "注文"')


def test_the_c_locale_gets_ascii(terminal, subject):
    terminal.run_top(subject.pid, LANG="C").wait_for(*OPENING)
    assert wait_for_source(terminal, "reserves").isascii()
    assert terminal.press("3").wait_for("spawned customer").isascii()
    assert terminal.press("7").wait_for("|customer").isascii()
    assert terminal.type("2/linger\n").wait_for("??????", "2 tasks matching").isascii()


def test_no_color_leaves_only_attributes(top, subject):
    assert COLOUR.search(top.screen(with_colours=True))
    top.press("q").wait_for(PROMPT)
    top.run_top(subject.pid, NO_COLOR="1").wait_for(*OPENING)
    for key, text in [("1", "CHANGE"), ("7", "▏customer")]:
        top.press(key).wait_for(text)
        screen = top.screen(with_colours=True)
        assert not COLOUR.search(screen)
        assert re.search(r"\x1b\[(\d+;)*7m", screen)


@pytest.mark.parametrize(("ending", "status"), [("q", 0), ("C-c", 130), ("SIGTERM", 143)])
def test_the_terminal_is_restored(terminal, subject, ending, status):
    # Unlike bash, which mends the terminal after a signal, this shell shows what was left.
    before = modes(terminal)
    script = f"trap : INT; {AWAITSCOPE} top {subject.pid}; echo status $?; read x"
    terminal.type(f"sh -c '{script}'\n").wait_for(*OPENING)
    assert modes(terminal) != before
    if ending == "SIGTERM":
        shell = terminal.job()
        os.kill(int(Path(f"/proc/{shell}/task/{shell}/children").read_text()), signal.SIGTERM)
    else:
        terminal.press(ending)
    terminal.wait_for(f"status {status}")
    assert modes(terminal) == before


def test_ctrl_z_gives_the_terminal_back_until_fg(terminal, subject):
    before = modes(terminal)
    terminal.run_top(subject.pid, "--stop", "--interval", 0).wait_for(*OPENING, "paused it")
    terminal.press("C-z").wait_for("Stopped")
    assert thread_state(terminal.job()) == "T"
    assert modes(terminal) == before
    assert subject.still_answers()
    terminal.type("fg\n").wait_for("60 tasks")
    wait_for_source(terminal.press("Down"), "visits")


def test_it_ends_with_its_terminal(tmp_path, subject):
    with Terminal(tmp_path) as terminal:
        terminal.run_top(subject.pid).wait_for(*OPENING)
        program = Path(f"/proc/{terminal.job()}/exe")
    wait_until(lambda: not program.exists(), "top has ended")


def test_the_last_snapshot_outlives_the_target_and_can_be_saved(terminal, subject, tmp_path):
    top = terminal.run_top(subject.pid, "--interval", 3600)
    top.wait_for(*OPENING)
    subject.end_with(signal.SIGKILL)
    top.wait_for("EXITED", *OPENING)
    wait_for_source(top.press("w", "w"), "holds-stock")
    top.press("s").wait_for("Saved browsed-")
    (saved,) = tmp_path.glob("*.snapshot")
    assert [finding["kind"] for finding in why(saved)] == ["deadlock"]
    top.press("q").wait_for(PROMPT)
    top.run_top(saved).wait_for(f"saved from pid {subject.pid}", *OPENING)
    top.press("v").wait_for("saved without locals")


def test_a_process_that_runs_its_program_anew_has_not_exited(top, subject):
    assert subject.still_answers(b"x")
    assert subject.still_answers()
    assert "EXITED" not in top.wait_for("60 tasks")


def test_a_core_is_browsed_like_a_process(terminal, subject):
    terminal.run_top(subject.kernel_core()).wait_for("core of pid", "SIGABRT", *OPENING)
    terminal.press("v").wait_for("sku = 1207")


def test_what_cannot_be_shown_is_refused_with_a_remedy(terminal, subject):
    result = run("top", subject.pid)
    assert (result.returncode, result.stdout) == (2, "")
    assert "awaitscope dump" in result.stderr
    assert "takes seconds" in run("top", subject.pid, "--interval", "soon").stderr
    terminal.run_top(subject.pid, TERM="dumb").wait_for('type "dumb"', "awaitscope dump")
    terminal.run_top("missing.core").wait_until(
        re.compile("^awaitscope: .*missing.core", re.MULTILINE).search, "the error"
    )
    assert terminal.ask("alternate_on") == "0"


def test_other_commands_do_not_load_ncurses():
    libraries = subprocess.check_output(["ldd", AWAITSCOPE], text=True)
    assert "libdw" in libraries
    assert not re.search("curses|tinfo", libraries)


@pytest.mark.unsanitized
def test_the_readme_shows_a_real_screen():
    def words(text):
        return set(re.findall("[A-Za-z_]{3,}", text))

    assert words(readme_screen()) == words(BLOCK.search((REPOSITORY / "README.md").read_text())[0])
