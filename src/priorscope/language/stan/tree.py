"""The parts of a Stan program."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

# What is written with brackets or signs is a call with one of these names, or its operator's.
INDEX, ARRAY, ROW, NEGATIVE, CHOICE = "x[]", "{}", "[]", "-x", "?:"
# Integers as reals. Stan does that unasked, where a function is declared so.
AS_REAL = "(real)"
RANGES = ALL, FROM, UP_TO, BETWEEN = ":", "a:", ":b", "a:b"
# That which is parsed and never evaluated: strings, tuples and complex numbers.
OTHER = "?"
DENSITY = re.compile(r"(.+)_lu?p[dm]f")
TAIL = re.compile(r"(.+)_lc?cdf")
# Functions with these endings add to the density by themselves.
ADDS = re.compile(r".+_(lp|jacobian)")


@dataclass(frozen=True)
class Expression:
    """A number has a `value`, a variable a `name`, and a call a `name` and `arguments`.

    `text` is as the program has it.
    """

    name: str = ""
    arguments: "tuple[Expression, ...] | None" = None
    value: float | None = None
    text: str = field(default="", compare=False)
    depth: int = field(default=1, compare=False)

    @property
    def is_variable(self) -> bool:
        return self.arguments is None and self.value is None

    @property
    def parts(self) -> "tuple[Expression, ...]":
        return self.arguments or ()

    @property
    def base(self) -> "Expression":
        """What is left without any indexes."""
        return self.parts[0].base if self.name in (INDEX, OTHER) and self.parts else self

    def walk(self) -> "Iterator[Expression]":
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.parts

    @property
    def variables(self) -> set[str]:
        return {node.name for node in self.walk() if node.is_variable}


class Type(NamedTuple):
    """`lengths` are an array's, and `sizes` those of each vector or matrix in it."""

    name: str
    lengths: tuple[Expression, ...] = ()
    sizes: tuple[Expression, ...] = ()
    lower: Expression | None = None
    upper: Expression | None = None


@dataclass(frozen=True, eq=False)
class Statement:
    line: int

    @property
    def reads(self) -> tuple[Expression, ...]:
        """Its own expressions, without those of any statements inside it."""
        return ()

    @property
    def inner(self) -> "tuple[Statement, ...]":
        return ()


@dataclass(frozen=True, eq=False)
class Declaration(Statement):
    name: str
    type: Type

    @property
    def reads(self) -> tuple[Expression, ...]:
        return (*self.type.lengths, *self.type.sizes)


@dataclass(frozen=True, eq=False)
class Assignment(Statement):
    """`operator` is "+" for +=, and empty for =. The target may be `target` itself."""

    target: Expression
    operator: str
    value: Expression

    @property
    def reads(self) -> tuple[Expression, ...]:
        return self.target, self.value


@dataclass(frozen=True, eq=False)
class Tilde(Statement):
    """`density` is the call as `target +=` would have it. `lower` and `upper` are from T[,]."""

    density: Expression
    lower: Expression | None
    upper: Expression | None

    @property
    def reads(self) -> tuple[Expression, ...]:
        return tuple(filter(None, (self.density, self.lower, self.upper)))


@dataclass(frozen=True, eq=False)
class Action(Statement):
    """A call that stands alone; or "return", "break" or "continue", written as one."""

    call: Expression

    @property
    def reads(self) -> tuple[Expression, ...]:
        return (self.call,)


@dataclass(frozen=True, eq=False)
class Block(Statement):
    body: tuple[Statement, ...]

    @property
    def inner(self) -> tuple[Statement, ...]:
        return self.body


@dataclass(frozen=True, eq=False)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement

    @property
    def reads(self) -> tuple[Expression, ...]:
        return (self.condition,)

    @property
    def inner(self) -> tuple[Statement, ...]:
        return self.then, self.otherwise


@dataclass(frozen=True, eq=False)
class Loop(Statement):
    """`name` takes each value in `over`. Without a name, `over` is a while loop's condition."""

    name: str
    over: Expression
    body: Statement

    @property
    def reads(self) -> tuple[Expression, ...]:
        return (self.over,)

    @property
    def inner(self) -> tuple[Statement, ...]:
        return (self.body,)


class Function(NamedTuple):
    """`whole` says of its result, and then of each argument, whether that is declared as integers."""

    arguments: tuple[str, ...]
    whole: tuple[bool, ...]
    body: Statement


class Tree(NamedTuple):
    """A function's name may be overloaded."""

    functions: dict[str, list[Function]]
    blocks: dict[str, tuple[Statement, ...]]

    def called(self, name: str, count: int) -> list[Function]:
        """Those of its own functions that a call with so many arguments may be of."""
        stem = DENSITY.fullmatch(name)
        names = (f"{stem[1]}_lpdf", f"{stem[1]}_lpmf") if stem else (name,)
        return [f for n in names for f in self.functions.get(n, ()) if len(f.arguments) == count]

    def declared(self, *blocks: str) -> dict[str, Declaration]:
        """The variables of these blocks, without their local ones."""
        every = (each for name in blocks for each in self.blocks[name])
        return {each.name: each for each in every if isinstance(each, Declaration)}


def within(
    statements: tuple[Statement, ...], outer: tuple[Statement, ...] = ()
) -> Iterator[tuple[Statement, tuple[Statement, ...]]]:
    """Every statement at any depth, with those that hold it."""
    for statement in statements:
        yield statement, outer
        yield from within(statement.inner, (*outer, statement))


def written(assignment: Assignment) -> set[str]:
    """The variables that it assigns to: several, if it unpacks a tuple."""
    target = assignment.target
    is_tuple = target.name == OTHER and len(target.parts) > 1
    return target.variables if is_tuple else {target.base.name}


def is_jump(statement: Statement) -> bool:
    return isinstance(statement, Action) and statement.call.name in ("return", "break", "continue")
