"""Random valid frame descriptions, with the truth about each type beside it."""

import random
from dataclasses import dataclass

BASES = {"char": 1, "u8": 1, "bool": 1, "short": 2, "int": 4, "f32": 4, "u64": 8, "long double": 16}
FILES = ["main.lang", "lib/ünïcode dir/net.lang", "/usr/share/lang/std.lang"]


@dataclass(frozen=True)
class Type:
    expression: str
    size: int
    shape: tuple  # such as ("pointer", ("named", "int"))


def named(name, size):
    return Type(name, size, ("named", name))


def pointer(target):
    return Type(f"{target.expression} *", 8, ("pointer", target.shape))


class Generator:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.data = [named(name, size) for name, size in BASES.items()]
        self.links = []
        self.types = []
        self.shapes = {}
        self.frame_names = [f"frame{index}" for index in range(self.dice.randint(1, 8))]
        self.coroutines = []
        for name in self.frame_names:
            for _ in range(self.dice.randrange(4)):
                self.dice.choice([self.struct, self.union, self.enum, self.typedef, self.holder])()
            self.coroutines.append(self.coroutine(name))
        self.dice.shuffle(self.types)
        self.dice.shuffle(self.coroutines)

    def description(self):
        return {
            "version": 1,
            "directory": "/source",
            "types": self.types,
            "coroutines": self.coroutines,
        }

    def derived(self, type_):
        for _ in range(self.dice.choice([0, 0, 0, 1, 1, 2])):
            text, size, shape = type_.expression, type_.size, type_.shape
            choice = self.dice.choice(["pointer", "const", "volatile", "array"])
            if choice == "pointer":
                type_ = pointer(type_)
            elif choice != "array":
                type_ = Type(f"{text} {choice}", size, (choice, shape))
            elif not text.endswith("]") and size < 200:
                rows, columns = self.dice.randint(1, 3), self.dice.randint(0, 3)
                shape = ("array", rows, ("array", columns, shape))
                type_ = Type(f"{text}[{rows}][{columns}]", size * rows * columns, shape)
        return type_

    def link_type(self):
        any_frame = pointer(named(self.dice.choice(self.frame_names), 0))
        return self.derived(self.dice.choice([any_frame, *(t for t in self.links if t.size < 500)]))

    def field(self, name, type_, offset, **more):
        self.shapes[type_.expression] = type_.shape
        return {"name": name, "type": type_.expression, "offset": offset, **more}

    def fields(self, prefix, offset, roles=()):
        """Some fields from `offset` on, and where they end."""
        fields = []
        for index in range(self.dice.randrange(5)):
            more = {"artificial": True} if self.dice.random() < 0.2 else {}
            if roles and self.dice.random() < 0.4:
                type_, more["role"] = self.link_type(), self.dice.choice(roles)
            elif self.dice.random() < 0.2:
                type_ = named("int", 4)
                more |= {"bit": self.dice.randrange(16), "bits": self.dice.randint(1, 16)}
            else:
                type_ = self.derived(self.dice.choice([t for t in self.data if t.size < 500]))
            offset += self.dice.choice([0, 0, 1, 200])
            fields.append(self.field(f"{prefix}{index}", type_, offset, **more))
            offset += type_.size
        return fields, offset

    def define(self, pool, bytes_taken, **definition):
        name = f"type{len(self.types)}"
        self.types.append({"name": name, **definition})
        pool.append(named(name, bytes_taken))

    def struct(self):
        fields, size = self.fields("m", 0)
        self.define(self.data, size, kind="struct", size=size, fields=fields)

    def union(self):
        members = self.dice.sample(self.data, 3)
        size = max(member.size for member in members)
        fields = [self.field(f"u{index}", member, 0) for index, member in enumerate(members)]
        self.define(self.data, size, kind="union", size=size, fields=fields)

    def enum(self):
        prefix = f"e{len(self.types)}_"
        type_, size, values = self.dice.choice(
            [("i8", 1, [-128, -1, 127]), ("u32", 4, [0, 2**32 - 1]), ("u64", 8, [1, 2**64 - 1])]
        )
        values = {f"{prefix}{index}": value for index, value in enumerate(values)}
        self.define(self.data, size, kind="enum", type=type_, values=values)

    def typedef(self):
        target = self.derived(self.dice.choice(self.data))
        self.shapes[target.expression] = target.shape
        self.define(self.data, target.size, kind="typedef", type=target.expression)

    def holder(self):
        word, link = named("u64", 8), self.link_type()
        opaque = pointer(named("void", 0))
        itself = pointer(named(f"type{len(self.types)}", 0))
        kind, parts = self.dice.choice(
            [
                ("keyed", [("key", word, 0), ("frame", opaque, 8)]),
                ("keyed", [("key", opaque, -16), ("frame", named("frame_start", 0), 0)]),
                ("slice", [("items", pointer(pointer(link)), 0), ("count", word, 8)]),
                ("list", [("next", itself, 0), ("item", link, 8)]),
                ("struct", [("awaits", pointer(link), -8), ("owns", link, 8)]),
            ]
        )
        fields = [self.field(f"the_{role}", type_, at, role=role) for role, type_, at in parts]
        size = 16 + link.size
        self.define(self.links, size, kind=kind, size=size, fields=fields)
        if any(at < 0 for _, _, at in parts):
            self.links.append(pointer(self.links.pop()))

    def coroutine(self, name):
        dice, roles = self.dice, ["awaits", "owns", "parent"]
        width, state_offset = dice.choice([1, 2, 4, 8]), dice.choice([0, 8, 300])
        always, start = self.fields("always", state_offset + width, roles)
        top = 2 ** (8 * width)
        values = dice.sample(
            [0, 1, 2, 100, top // 2 - 1, -top // 2, -2, top - 1], dice.randint(1, 6)
        )
        size, states = start, []
        for index, value in enumerate(values):
            fields, end = self.fields(f"live{index}_", start, roles)
            size = max(size, end)
            state = {"name": f"state{index}", "value": value, "fields": fields}
            state |= {"kind": dice.choice(["await", "yield", "start", "done"])}
            state |= {"line": dice.randint(1, 100_000), "column": dice.randint(1, 200)}
            states.append(state | dice.choice([{}, {"awaited": "a → b"}, {"file": "macro.lang"}]))
        self.links.append(named(name, size))
        keys = [f"{name}_table+{offset}" for offset in dice.sample([0, 8, 16], dice.randrange(3))]
        return {
            "name": f"módulo::{name}<a b>",
            "type": name,
            "file": dice.choice(FILES),
            "line": dice.randint(1, 1000),
            "size": size,
            "library": dice.random() < 0.3,
            "state": {"offset": state_offset, "size": width},
            "fields": always,
            "states": states,
            "keys": keys,
        } | ({} if keys and dice.random() < 0.5 else {"resume": f"{name}_resume"})
