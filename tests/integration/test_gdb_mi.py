"""The gdb/MI commands, as an IDE sends them."""

import re

from gdb_scenes import GCC_DEBUG, at

pytest_plugins = ["gdb_fixtures"]


def ask(gdb, command, until=r"^7\^"):
    gdb.send(f"7{command}")
    return list(gdb.lines_until(until))


def result(gdb, command):
    *chatter, record = ask(gdb, command)
    assert [line for line in chatter if line.startswith("~")] == []
    return record


def test_an_ide_inspects_and_steps_a_task(launch_gdb):
    gdb = launch_gdb("--interpreter=mi", GCC_DEBUG.compile("debugged.cpp"))
    ask(gdb, "-exec-arguments </dev/null >/dev/null")
    assert result(gdb, "-async-bt").startswith('7^error,msg="the program is not being run')
    ask(gdb, "-break-insert -t all_parked")
    ask(gdb, "-exec-run", until=r"^\*stopped")

    assert 'totals={tasks="10"' in result(gdb, "-async-dump")
    assert result(gdb, "-async-list").count("branches=") == 10
    assert 'func="price"' in result(gdb, "-async-task chosen")
    lines = [int(line) for line in re.findall(r'line="(\d+)"', result(gdb, "-async-bt"))]
    assert lines == [at(mark)[1] for mark in ("price-parks", "checkout-prices", "serve-waits")]
    assert '{name="order",value="7",type="int"}' in result(gdb, "-async-locals")
    assert result(gdb, '-async-print "order + 1"') == '7^done,value="8"\n'
    assert 'level="1"' in result(gdb, "-async-up")
    assert 'level="0"' in result(gdb, "-async-frame 0")
    assert 'value="14"' in result(gdb, r'-var-create - * "$async_local(\"basket\").pears"')

    gdb.send("-async-next")
    events = ask(gdb, "-stack-info-frame")
    assert f'line="{at("price-woken")[1]}"' in events[-1]
    assert [line for line in events if line.startswith("*")][-1].startswith("*stopped")
    ask(gdb, "-enable-frame-filters")
    assert 'func="[async] serve"' in result(gdb, "-stack-list-frames")
    assert 'number="2"' in ask(gdb, "-async-break note")[-1]


def test_an_ide_reads_a_core(launch_gdb, start):
    program = GCC_DEBUG.compile("debugged.cpp")
    gdb = launch_gdb("--interpreter=mi", program, start(program, "hold").gcore())
    ask(gdb, "-gdb-version")
    assert 'totals={tasks="10"' in result(gdb, "-async-dump")
