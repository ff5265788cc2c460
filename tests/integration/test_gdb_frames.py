"""Looking at a C++ task in gdb: its frames, its locals, its handles, and `bt`."""

import re

import pytest

from gdb_scenes import BUILDS, CLANG_DEBUG, GCC_DEBUG, PARKED, assert_one_line, async_stack, at
from marks import marked_stack
from toolchains import GCC_BUILD

pytest_plugins = ["gdb_fixtures"]


def park(gdb, build, way="started"):
    gdb.stop_at("all_parked", build.compile("debugged.cpp"), way=way)
    return gdb("async task chosen")


def test_moving_through_a_task(gdb, dialect_build):
    price, checkout, serve = marked_stack(PARKED)
    assert async_stack(park(gdb, dialect_build)) == (price,)
    assert async_stack(gdb("async bt")) == (price, checkout, serve)
    assert async_stack(gdb("async up")) == (checkout,)
    assert "@checkout-prices" in gdb("async frame")
    assert async_stack(gdb("async up 9")) == (serve,)
    assert_one_line(gdb("async up"), "can't go up")
    assert async_stack(gdb("async down 2")) == (price,)
    assert_one_line(gdb("async down"), "can't go down")
    assert async_stack(gdb("async frame 2")) == (serve,)
    assert_one_line(gdb("async frame 3"), "No async frame at level 3")

    rows = gdb("async list").splitlines()
    (marked,) = (row.split()[1] for row in rows if row.startswith("*"))
    assert int(marked, 16) == int(gdb.value("(long)chosen->owner.ticket._M_fr_ptr"))
    other = rows[-1].split()[0]
    assert f"Switching to task {other}" in gdb(f"async task {other}")
    assert f"Current task {other}" in gdb("async task")


def test_bt_from_handles_and_pointers(gdb, dialect_build):
    park(gdb, dialect_build)
    whole = marked_stack(PARKED)
    for named in ("chosen", "*chosen", "chosen_leaf", "chosen_leaf._M_fr_ptr", "$task()"):
        assert async_stack(gdb(f"async bt {named}")) == whole
    middle = gdb.json("async dump --task " + hex(int(gdb.value("$task_id()"))))
    address = middle["tasks"][0]["branches"][0]["frames"][1]["address"]
    assert async_stack(gdb(f"async bt {address}")) == whole[1:]
    assert_one_line(gdb("async bt no_handle"), "names no live task")


@pytest.mark.parametrize(
    ("build", "way"),
    [*((build, "started") for build in BUILDS), (GCC_BUILD, "core"), (GCC_BUILD, "gdbserver")],
    ids=str,
)
def test_locals_and_expressions(gdb, build, way):
    park(gdb, build, way)
    assert "basket = {apples = 7, pears = 14}\n" in gdb("async locals")
    assert gdb.value("basket.apples * 2 + (&basket)->pears + tax", "async print") == "33"
    assert gdb.value("basket.pears", "async print/x") == "0xe"
    assert gdb.value('$async_local("basket").pears') == "14"
    gdb("async up")
    assert '"customer 7"' in gdb.value("customer", "async print -pretty --")
    assert_one_line(gdb("async print basket"), 'No symbol "basket"')
    # Its declaration has been reached, but not its initialization.
    assert_one_line(gdb('print $async_local("sum")'), 'No local "sum"')


@pytest.mark.parametrize("build", [GCC_DEBUG, CLANG_DEBUG], ids=str)
def test_expressions_see_the_coroutines_scope_and_not_the_threads(gdb, build):
    park(gdb, build)
    gdb("up", "async task chosen", "async up")
    assert gdb.value("this->discount + discount + order", "async print") == "13"
    assert gdb.value('sizeof "order" + sizeof(struct Basket)', "async print") == "14"
    assert_one_line(gdb("async print argc"), 'No symbol "argc"')
    assert "_async_" not in re.sub(r".*<internal function.*|.*= void", "", gdb("show convenience"))


def test_assigning_to_a_local_changes_the_program(gdb, dialect_build):
    park(gdb, dialect_build)
    gdb("async print basket.apples = 1234", "break note if order == 1234")
    assert "1234)" in gdb("continue")


def test_the_users_pretty_printers_apply(gdb, tmp_path):
    script = tmp_path / "baskets.py"
    script.write_text(
        "class Fruit:\n"
        "    def __init__(self, value): self.value = value\n"
        "    def to_string(self): return f\"{self.value['apples']} apples\"\n"
        "gdb.pretty_printers.append(lambda v: Fruit(v) if v.type.tag == 'Basket' else None)\n"
    )
    park(gdb, GCC_BUILD)
    gdb(f"source {script}")
    assert gdb.value('$async_local("basket")') == "7 apples"
    for command in ("async locals", "async bt full", "print chosen_leaf"):
        assert "basket = 7 apples" in gdb(command)


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_handles_and_frames_print_as_coroutines(gdb, build):
    park(gdb, build)
    leaf = gdb.value("chosen_leaf")
    assert "price at {}:{} [awaits stage::Park".format(*at("price-parks")) in leaf
    assert "basket = {apples = 7, pears = 14}" in leaf
    root = "serve at {}:{}".format(*at("serve-waits"))
    assert root in gdb.value("*chosen")
    assert gdb.value("no_handle") == "coroutine_handle <null>"
    assert "_M_fr_ptr" in gdb.value("-raw-values -- chosen_leaf")
    # Optimized Clang gives a frame no type.
    if build.toolchain.is_gcc or build.level == "O0":
        assert gdb.value("*$task()").startswith(root)


@pytest.mark.parametrize(
    ("build", "way"),
    [*((build, "started") for build in BUILDS), (GCC_BUILD, "core"), (GCC_BUILD, "gdbserver")],
    ids=str,
)
def test_bt_goes_on_through_async_callers(gdb, build, way):
    gdb.stop_at("note", build.compile("debugged.cpp"), way=way)
    lines = gdb("bt").splitlines()
    assert re.match(r"#0 +note", lines[0])
    assert "price" in lines[1]
    assert lines[-3:-1] == [
        "[async] Till::checkout () at {}:{}".format(*at("checkout-prices")),
        "[async] serve () at {}:{}".format(*at("serve-waits")),
    ]
    assert "scheduler frames folded" in lines[-1]
    assert "pool::work" in gdb("bt -no-filters")
    assert re.search(r"\[async\] Till::checkout.*\n(.* = .*\n)*.*customer 9", gdb("bt full"))
    assert gdb("thread apply all bt").count("[async] serve") == 1
    gdb("thread " + ("2" if way == "core" else "1"))
    assert gdb("bt") == gdb("bt -no-filters")


def test_the_filter_can_be_disabled(gdb):
    gdb.stop_at("note", GCC_BUILD.compile("debugged.cpp"))
    gdb("disable frame-filter global awaitscope")
    assert gdb("bt") == gdb("bt -no-filters")


@pytest.mark.parametrize("build", [GCC_DEBUG, CLANG_DEBUG], ids=str)
def test_a_running_task_moves_with_gdbs_own_frames(gdb, build):
    gdb.stop_at("note", build.compile("debugged.cpp"))
    thread = gdb.value("$_thread")
    expected = marked_stack(f"note < {PARKED.replace('price-parks', 'price-woken')}")
    assert async_stack(gdb("async bt")) == expected
    assert gdb("async locals") == "order = 9\n"
    task = gdb.value("$task_id()")
    gdb("up")
    assert gdb("async locals") == "order = 9\nbasket = {apples = 9, pears = 18}\n"
    gdb("thread 1", f"async task {task}", "thread 1")
    assert "This thread runs no task" in gdb("async bt")
    gdb(f"async task {task}", "async up")
    assert (gdb.value("$_thread"), gdb.place()) == (thread, at("price-woken"))
    assert gdb.value("basket.pears", "async print") == "18"
    gdb("async up")
    assert '"customer 9"' in gdb.value("customer", "async print")


def test_damaged_frames_get_no_traceback(gdb):
    park(gdb, GCC_DEBUG)
    gdb("async up", "async print this = 1", "async print *(long *)&customer = 8")
    assert_one_line(gdb("async print discount"), "Cannot access memory")
    assert "order = 7\n" in gdb("async locals")
    gdb("set var *(long *)chosen_leaf._M_fr_ptr = 1")
    assert "no live coroutine" in gdb.value("chosen_leaf")
    assert async_stack(gdb("async bt")) == marked_stack(PARKED)[1:]
    gdb("set var chosen_leaf._M_fr_ptr = 16")
    assert_one_line(gdb("async bt chosen_leaf"), "names no live task")


def test_branches_of_one_task_have_numbers_of_their_own(gdb, dialect_build):
    gdb.stop_at("stage::hold_still", dialect_build.compile("relatives.cpp"), "counter_in_promise")
    task = max(gdb.json("async dump --all")["tasks"], key=lambda task: len(task["branches"]))
    printed = gdb(f"async task {task['id']}", "async bt")
    assert printed.count("Another branch of #") == len(task["branches"]) - 1 > 0
    last = int(re.findall(r"^#(\d+)", printed, re.MULTILINE)[-1])
    joint = re.findall(r"Another branch of (#\d+)", printed)[-1]
    assert gdb(f"async frame {last}", "async up").startswith(joint)


def test_a_frame_that_gcc_keeps_in_a_register_which_the_callee_spares(gdb):
    gdb.stop_at("*greet if $rdi == 2", GCC_BUILD.compile("stepped_shapes.cpp"), "consumer")
    assert re.search(r"#1 +counter .*running", gdb("async bt"))
