"""Writes a random program of coroutines: `program_generator.py SEED > program.cpp`.

The program stands alone. Built with -DTRUTH it reports the true stack of each of its tasks; see
tests/subjects/generated_prelude.h. No expression has two side effects in an unspecified order, so
every compiler's build follows the same schedule.
"""

import itertools
import random
import re
import sys
from typing import NamedTuple

from toolchains import SUBJECTS, source_files

MAX_NESTING = 2

# What an await's operand may have in it, and the classes of the awaiter that then results.
AWAITER_CLASSES = {
    "Empty": ["Empty"],
    "SometimesReady": ["SometimesReady"],
    "Declining": ["Declining"],
    "Transferring": ["Transferring"],
    "OutOfLine": ["OutOfLine"],
    "Storing": ["Storing"],
    "inlined_helper": ["Storing"],
    "AWAIT_IN_MACRO": ["Storing"],
    "Owning": ["Owning", "Storing"],
    "suspend_always": ["std::suspend_always"],
    "lazy": ["Enter<LazyTask::promise_type>"],
    "eager": ["EagerTask::Join"],
    "pull": ["Enter<StreamTask::promise_type>"],
    "YIELDING": ["ReturnToCaller"],
}


class Function(NamedTuple):
    name: str
    result: str


def indent(lines):
    return [f"    {line}" for line in lines]


class BodyWriter:
    """Writes the statements of one coroutine. Each await is on one line, so its line is plain."""

    def __init__(self, rng, function, callees):
        self.rng = rng
        self.is_stream = function.result == "StreamTask"
        self.tasks = [callee for callee in callees if callee.result != "StreamTask"]
        self.streams = [callee for callee in callees if callee.result == "StreamTask"]
        self.serials = itertools.count()

    def body(self):
        lines = self.statements(self.rng.randint(2, 4), nesting=0)
        if self.is_stream:
            return [*lines, *self.yields(), "co_return 0;"]
        result = self.await_value() if self.rng.random() < 0.2 else "total"
        return [*lines, f"co_return {result};"]

    def statements(self, count, nesting):
        simple = [self.plain, self.plain, self.repeated, self.initializer, self.argument]
        simple += [self.macro, self.lvalue_awaiter]
        simple += [self.lvalue_task, self.nested_call] if self.tasks else []
        simple += [self.yields, self.yields] if self.is_stream else []
        compound = [self.branch, self.identical_branches, self.condition, self.loop]
        compound += [self.unrollable_loop, self.awaiting_loop, self.switch, self.try_block]
        compound += [self.guarded, self.early_return]
        compound += [self.pull_loop] if self.streams else []

        lines = []
        for _ in range(count):
            if nesting < MAX_NESTING and self.rng.random() < 0.6 / (1 + 2 * nesting):
                lines += self.rng.choice(compound)(nesting + 1)
            else:
                lines += self.rng.choice(simple)()
            if self.rng.random() < 0.25:
                lines.append("work(total);")
        return lines

    def block(self, nesting):
        return indent(self.statements(self.rng.randint(1, 2), nesting))

    def variable(self, stem):
        return f"{stem}{next(self.serials)}"

    def awaiter(self):
        amount = self.rng.randint(1, 3)
        plain = ["Empty{}", "SometimesReady{}", "Declining{}", "Transferring{}", "OutOfLine{}"]
        helpers = [f"inlined_helper({amount})", f"twice_inlined_helper({amount})"]
        return self.rng.choice([*plain, *helpers, f"Storing{{{amount}}}", f"Owning({amount})"])

    def call(self, argument="total & 3"):
        callee = self.rng.choice(self.tasks)
        return f"{self.rng.choice(['', '', 'forward_to_'])}{callee.name}({argument})"

    def await_value(self):
        operand = self.call() if self.tasks and self.rng.random() < 0.3 else self.awaiter()
        return f"co_await AT({operand})"

    def plain(self):
        if self.rng.random() < 0.2:
            return ["co_await AT(std::suspend_always{});"]
        return [f"{self.await_value()};"]

    def repeated(self):
        return self.plain() * self.rng.randint(2, 3)

    def initializer(self):
        name = self.variable("value")
        return [f"int {name} = {self.await_value()};", f"total = (total + {name}) & 255;"]

    def argument(self):
        return [f"work({self.await_value()});"]

    def macro(self):
        return [f"AWAIT_IN_MACRO({self.rng.randint(1, 3)});"]

    def lvalue_awaiter(self):
        name = self.variable("awaiter")
        awaits = [f"co_await AT({name});"] * self.rng.randint(1, 2)
        return [f"auto {name} = {self.awaiter()};", *awaits]

    def lvalue_task(self):
        name = self.variable("task")
        return ["{", *indent([f"auto {name} = {self.call()};", f"co_await AT({name});"]), "}"]

    def nested_call(self):
        return [f"co_await AT({self.call(f'co_await AT({self.awaiter()})')});"]

    def yields(self):
        return [f"co_yield YIELDING({self.rng.randint(1, 3)});", "PULLED_AGAIN;"]

    def branch(self, nesting):
        return ["if (roll(2)) {", *self.block(nesting), "} else {", *self.block(nesting), "}"]

    def identical_branches(self, _nesting):
        tail = indent(self.plain())
        return ["if (roll(2)) {", "    work(1);", *tail, "} else {", "    work(2);", *tail, "}"]

    def condition(self, nesting):
        return [f"if ({self.await_value()}) {{", *self.block(nesting), "}"]

    def counted_loop(self, start, body):
        name = self.variable("left")
        return [f"for (int {name} = {start}; {name} > 0; {name}--) {{", *body, "}"]

    def loop(self, nesting):
        return self.counted_loop("roll(3)", self.block(nesting))

    def unrollable_loop(self, _nesting):
        return self.counted_loop(self.rng.randint(2, 4), indent(self.plain()))

    def awaiting_loop(self, nesting):
        awaiter = self.rng.choice(["SometimesReady{}", "Declining{}", "OutOfLine{}"])
        return [f"while (co_await AT({awaiter})) {{", *self.block(nesting), "}"]

    def switch(self, nesting):
        cases = self.rng.randint(3, 5)
        shared = indent(self.plain())
        lines = [f"switch (roll({cases})) {{"]
        for case in range(cases):
            body = shared if self.rng.random() < 0.5 else indent(self.statements(1, nesting))
            ending = ["    break;"] if self.rng.random() < 0.8 else []
            lines += [f"case {case}: {{", *body, *ending, "}"]
        return [*lines, "}"]

    def try_block(self, nesting):
        caught = self.variable("caught")
        attempt = [*self.block(nesting), "    maybe_throw();", *indent(self.plain())]
        return [
            f"bool {caught} = false;",
            *["try {", *attempt, "} catch (int) {", f"    {caught} = true;", "}"],
            *[f"if ({caught}) {{", *indent(self.plain()), "}"],
        ]

    def guarded(self, nesting):
        return ["{", f"    Guard {self.variable('guard')}{{total}};", *self.block(nesting), "}"]

    def early_return(self, _nesting):
        return ["if (roll(4) == 0) {", *indent(self.plain()), "    co_return 0;", "}"]

    def pull_loop(self, nesting):
        name = self.variable("source")
        creation = f"StreamTask {name} = {self.rng.choice(self.streams).name}(total & 3);"
        loop = [f"while (co_await AT({name}.pull())) {{", *self.block(nesting), "}"]
        return ["{", *indent([creation, *loop]), "}"]


def define(rng, function, callees):
    name, result = function
    is_stream = result == "StreamTask"
    # A stream that Clang elided would be a branch of its owner rather than a root.
    specifier = "NOINLINE " if is_stream else rng.choice(["", "", "static ", "NOINLINE "])
    entry = f'ENTER_{"STREAM" if is_stream else "TASK"}("generated::{name}");'
    # g++ 12 miscompiles an await in a condition unless the function has a local.
    body = [entry, "int total = start;", *BodyWriter(rng, function, callees).body()]
    lines = [f"{specifier}{result} {name}(int start)", "{", *indent(body), "}", ""]
    if not is_stream:
        lines += [f"ALWAYS_INLINE {result} forward_to_{name}(int n) {{ return {name}(n); }}", ""]
    return lines


def prelude():
    headers = reversed(list(source_files(SUBJECTS / "generated_prelude.h")))
    lines = [line for header in headers for line in header.read_text().splitlines()]
    return [line for line in lines if not line.startswith(("#pragma once", '#include "'))]


def generate(seed):
    rng = random.Random(seed)
    functions = []
    lines = [*prelude(), "", "namespace generated", "{"]
    for index in range(rng.randint(20, 26)):
        result = rng.choices(["LazyTask", "EagerTask", "StreamTask"], weights=[5, 3, 2])[0]
        function = Function(f"{result.removesuffix('Task').lower()}{index}", result)
        lines += define(rng, function, callees=functions)
        functions.append(function)
    drives = [f"drive(generated::{f.name});" for f in functions if f.result != "StreamTask"]
    lines += ["} // namespace generated", "", "int main()", "{"]
    lines += [*indent([*drives, "stage::hold_still();"]), "}", ""]
    return "\n".join(lines)


def awaiters_on(lines, number):
    """The classes, base classes included, of the awaiters on a line of a generated program."""
    text = lines[number - 1]
    if named := re.search(r"AT\((\w+)\)", text):
        text = next(line for line in reversed(lines[:number]) if f"auto {named[1]} " in line)
    return {name for sign, names in AWAITER_CLASSES.items() if sign in text for name in names}


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    sys.stdout.write(generate(int(sys.argv[1])))
