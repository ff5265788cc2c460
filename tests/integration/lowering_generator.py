"""Seeded random async C, with no undefined behaviour and no reliance on an unspecified order.

Run as `lowering_generator.py FIRST_SEED COUNT`, it compares that many programs with plain C.
"""

import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from async_c import GCC_O0, ORDINARY, SANITIZED, Configuration, output_of

PROGRAMS_A_FILE = 100
FUNCTIONS = 2
ARRAY_LENGTH = 20
SWEPT = [*SANITIZED, *ORDINARY]


@dataclass(frozen=True)
class Local:
    name: str
    # "plain" may be assigned and have its address taken; "fixed" may only be read.
    kind: str


class FunctionWriter:
    def __init__(self, chance: random.Random, callees: list[str]) -> None:
        self.chance = chance
        self.callees = callees
        self.lines: list[str] = []
        self.scopes = [[Local("x", "plain"), Local("y", "fixed"), Local("witness", "fixed")]]
        self.exits: list[str] = []
        self.name_count = 0

    def fresh(self, prefix: str) -> str:
        self.name_count += 1
        return f"{prefix}{self.name_count}"

    def visible(self, *kinds: str) -> list[str]:
        innermost = {local.name: local for scope in self.scopes for local in scope}
        return [name for name, local in innermost.items() if local.kind in kinds]

    def pick(self, *makers):
        return self.chance.choice(makers)()

    def call(self, function: str, *arguments: str) -> str:
        counts = Counter(local.name for scope in self.scopes for local in scope)
        watched = [name for name in self.visible("plain", "fixed") if counts[name] == 1]
        site = "AT(" + "".join(f'{{"{name}", &{name}}}, ' for name in watched) + ")"
        return f"await({function}({', '.join([site, *arguments])}))"

    def place(self, depth: int) -> str:
        """Something that can be assigned."""
        name = self.chance.choice(self.visible("plain", "array", "pair", "pointer", "narrow"))
        if name in self.visible("array"):
            return f"{name}[{self.value(depth - 1)} % {ARRAY_LENGTH}]"
        if name in self.visible("pair"):
            return f"{name}.{self.chance.choice('ab')}"
        return f"(*{name})" if name in self.visible("pointer") else name

    def value(self, depth: int) -> str:
        """An unsigned expression that changes no variable."""
        if depth <= 0:
            return self.chance.choice([*self.visible("plain", "fixed"), "3U", "200U"])

        def inner() -> str:
            return self.value(depth - self.chance.randint(1, 2))

        return self.pick(
            lambda: self.call("later", inner()),
            lambda: self.call("later", inner()),
            lambda: self.call(self.chance.choice(self.callees), "fuel - 1", inner(), inner()),
            lambda: f"({self.call('pair_of', inner(), inner())}.{self.chance.choice('ab')} + 0U)",
            lambda: self.call("total", f"(unsigned[]){{{inner()}, {inner()}}}", "2"),
            lambda: f"effect({inner()})",
            lambda: f"({self.place(depth)} + 0U)",
            lambda: f"({inner()} {self.chance.choice('+-*^|')} {inner()})",
            lambda: f"({inner()} {self.chance.choice('+-*^|')} {inner()})",
            lambda: f"(({self.test(inner())} {self.chance.choice(['&&', '||'])} {inner()}) + 0U)",
            lambda: f"({self.test(inner())} ? {inner()} : {inner()})",
            lambda: f"({inner()} % 2 ?: {inner()})",
            lambda: f"({inner()}, {inner()})",
            lambda: f"((unsigned)sizeof({inner()}))",
            lambda: f"((unsigned)(sizeof x + {inner()}))",
            lambda: f"_Generic({inner()}, int: {inner()}, unsigned: {inner()})",
            lambda: self.statement_expression(inner(), inner()),
        )

    def statement_expression(self, first: str, second: str) -> str:
        name = self.fresh("inner")
        return f"({{ struct pair {name} = {{{first}}}; {name}.a + {second}; }})"

    def test(self, value: str) -> str:
        return f"({value} % {self.chance.randint(2, 3)} {self.chance.choice(['==', '!='])} 0)"

    def action(self, depth: int) -> str:
        """An expression whose changes are all sequenced."""
        operator = self.chance.choice(["=", "=", "+=", "^="])
        if depth <= 0 or self.chance.random() < 0.6:
            return f"({self.place(2)} {operator} {self.value(2)})"
        left, right = self.action(depth - 1), self.action(depth - 1)
        return self.pick(
            lambda: f"({left}, {right})",
            lambda: f"({self.test(left)} {self.chance.choice(['&&', '||'])} {right})",
            lambda: f"({self.test(self.value(1))} ? {left} : {right})",
        )

    def declaration(self) -> None:
        taken = {local.name for local in self.scopes[-1]}
        hideable = [name for name in self.visible("plain") if name not in taken]
        if hideable and self.chance.random() < 0.3:
            # The initializer would see the new variable, so it names none.
            name = self.chance.choice(hideable)
            self.lines.append(f"unsigned {name} = effect({self.chance.randint(0, 99)});")
            self.scopes[-1].append(Local(name, "plain"))
            return
        name, value = self.fresh("v"), self.value(2)
        text, kind = self.chance.choice(
            [
                (f"unsigned {name} = {value};", "plain"),
                (f"unsigned {name} = {value};", "plain"),
                (f"unsigned {name} __attribute__((cleanup(note_at))) = {value};", "plain"),
                (f"const unsigned {name} = {value};", "fixed"),
                (f"register unsigned char {name} = {value};", "narrow"),
                (f"volatile unsigned short {name} = {value};", "narrow"),
                (
                    f"unsigned {name}[] = {{{value}, [{ARRAY_LENGTH - 1}] = {self.value(1)}}};",
                    "array",
                ),
                (f"struct pair {name} = {self.call('pair_of', value, self.value(0))};", "pair"),
                (f"unsigned *{name} = &(unsigned){{{value}}};", "pointer"),
                (f"unsigned *{name} = &{self.chance.choice(self.visible('plain'))};", "pointer"),
            ]
        )
        self.lines.append(text)
        self.scopes[-1].append(Local(name, kind))

    @contextmanager
    def allowing(self, *exits: str) -> Iterator[None]:
        self.exits += exits
        yield
        del self.exits[-len(exits) :]

    def block(self, depth: int, before: str = "", after: str = "") -> None:
        self.lines.append(f"{before} {{")
        self.scopes.append([])
        for _ in range(self.chance.randint(1, 3)):
            self.statement(depth - 1)
        for name in self.visible("plain", "fixed", "narrow"):
            if self.chance.random() < 0.25:
                self.lines.append(f"note({name});")
        self.scopes.pop()
        self.lines.append(f"}} {after}")

    def loop(self, depth: int) -> None:
        counter = self.fresh("i")
        self.scopes.append([])
        start = f"unsigned {counter} = {self.value(1)} % 2;"
        self.scopes[-1].append(Local(counter, "fixed"))
        more = f"{counter} < 2 + {self.value(1)} % 2"
        before, after = self.pick(
            lambda: (f"for ({start} {more}; {counter} += 1 + {self.value(1)} % 2)", ""),
            lambda: (f"{start} while ({counter}++, {more})", ""),
            lambda: (f"{start} do", f"while (++{counter}, {more});"),
        )
        with self.allowing("break;", "continue;"):
            self.block(depth, f"{{ {before}", f"{after} }}")
        self.scopes.pop()

    def branch(self, depth: int) -> None:
        self.block(
            depth, f"if {self.test(self.pick(lambda: self.value(2), lambda: self.action(0)))}"
        )
        if self.chance.random() < 0.5:
            self.block(depth, "else")

    def switch(self, depth: int) -> None:
        self.lines.append(f"switch ({self.value(2)} % 3) {{")
        with self.allowing("break;"):
            for case in self.chance.sample(["case 0:", "case 1:", "default:"], 2):
                self.block(depth, case, self.chance.choice(["break;", ""]))
        self.lines.append("}")

    def goto(self, depth: int) -> None:
        label = self.fresh("label")
        if self.chance.random() < 0.5:
            with self.allowing(f"goto {label};"):
                self.block(depth, after=f"{label}:;")
        else:
            again = f"if (!{label}_taken++) goto {label}; }}"
            self.block(depth, f"{{ int {label}_taken = 0; {label}:", again)

    def leave(self) -> None:
        way = self.chance.choice([*self.exits, *self.exits, f"return {self.value(1)} + witness;"])
        # GCC and Clang agree on all of these from inside a statement expression.
        form = self.chance.choice(["if {0} {1}", "note(({{ if {0} {1} 1U; }}));"])
        self.lines.append(form.format(self.test(self.value(1)), way))

    def statement(self, depth: int) -> None:
        target = self.chance.choice(self.visible("plain"))
        simple = [
            self.declaration,
            self.declaration,
            self.leave,
            lambda: self.lines.append(f"{self.action(2)};"),
            lambda: self.lines.append(f"note({self.value(3)});"),
            lambda: self.lines.append(f"{self.call('bump', f'&{target}', self.value(1))};"),
        ]
        if depth > 0 and self.chance.random() < 0.45:
            self.chance.choice([self.loop, self.loop, self.branch, self.switch, self.goto])(depth)
        else:
            self.pick(*simple)


def signature(name: str) -> str:
    parameters = "const struct site *site, unsigned fuel, unsigned x, const unsigned y"
    return f"static async unsigned {name}({parameters})"


def program(seed: int) -> str:
    chance = random.Random(seed)
    names = [f"program_{seed}_{index}" for index in range(FUNCTIONS)]
    lines = [f"{signature(name)};" for name in names]
    for name in names:
        writer = FunctionWriter(chance, names)
        for _ in range(chance.randint(1, 3)):
            writer.statement(2)
        result = " + ".join([writer.place(0), writer.value(1), "witness"])
        lines += [signature(name), "{", "ENTER;", "unsigned witness = x * 7 + y;"]
        lines += ["if (!fuel) return witness;", "TRACED;", *writer.lines, f"return {result};", "}"]
    return "\n".join(lines)


def write_programs(seeds: range, folder: Path) -> Path:
    """A source that runs each program, and prints a line for it."""
    runs = [
        f"note(block_on(program_{seed}_{index}(NULL, 2, {seed}, {index})));"
        + (f' printf("program {seed} %u\\n", sum + trace); sum = trace = 0;' if index else "")
        for seed in seeds
        for index in range(FUNCTIONS)
    ]
    source = folder / f"programs_{seeds.start}.c"
    parts = ['#include "generated.h"', *map(program, seeds), "int main(void) {", *runs, "}", ""]
    source.write_text("\n".join(parts))
    return source


def compare(seeds: range, configuration: Configuration, folder: Path) -> None:
    source = write_programs(seeds, folder)
    expected = output_of(GCC_O0.compile_plainly(source, folder, "-g0")).splitlines()
    assert len(expected) == len(seeds)
    assert output_of(configuration.lower(source, folder, "-w", "-g1")).splitlines() == expected


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for turn, start in enumerate(range(first, first + count, PROGRAMS_A_FILE)):
        chosen = SWEPT[turn % len(SWEPT)]
        with tempfile.TemporaryDirectory() as directory:
            compare(range(start, start + PROGRAMS_A_FILE), chosen, Path(directory))
        print(f"{PROGRAMS_A_FILE} programs from seed {start} agree under {chosen}", flush=True)
