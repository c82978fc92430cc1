"""Text to a tree: numbers, names, lists, calls, arithmetic and comparisons, and nothing else."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

from priorscope.errors import InputError

MOST_CHARACTERS = 20_000
MOST_DEPTH = 50


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Name:
    """A bare name, or one element of a vector, such as `theta[A]`."""

    text: str


@dataclass(frozen=True)
class Call:
    name: str
    arguments: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...]


@dataclass(frozen=True)
class Chain:
    """Operators of one precedence, left to right. A long sum is wide, not deep."""

    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]


@dataclass(frozen=True)
class Vector:
    """A list in square brackets. A matrix is a list of its rows."""

    items: tuple["Node", ...]


Node = Number | Name | Call | Chain | Vector

COMPARISONS = ("<", "<=", ">", ">=")
JOINS = ("and", "or")
TOKENS = r"""
    (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
  | (?P<name>[^\W\d][\w.]*(?:\[[^\[\]]*\])?)
  | `(?P<quoted>[^`]+)`
  | (?P<symbol>\*\*|<=|>=|[-+*/^(),=<>\[\]])
"""
# What word processors make of typed arithmetic.
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">="})


@lru_cache(maxsize=256)
def parse(text: str, joins: bool = False) -> Node:
    """With `joins`, "and" and "or" are operators. They are still names where a name can stand."""
    return Parser(text, joins).whole()


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Call):
        return (*node.arguments, *[value for _, value in node.keywords])
    if isinstance(node, Chain):
        return (node.first, *[value for _, value in node.rest])
    return node.items if isinstance(node, Vector) else ()


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """The node with each of its children changed."""
    match node:
        case Call(name, arguments, keywords):
            named = tuple((word, change(value)) for word, value in keywords)
            return Call(name, tuple(map(change, arguments)), named)
        case Chain(first, rest):
            return Chain(change(first), tuple((operator, change(n)) for operator, n in rest))
        case Vector(items):
            return Vector(tuple(map(change, items)))
    return node


def join_of(node: Node) -> str | None:
    """Whichever of "and" and "or" joins the node's children."""
    return node.rest[0][0] if isinstance(node, Chain) and node.rest[0][0] in JOINS else None


def walk(node: Node) -> Iterator[Node]:
    """The node and everything below it."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += children(node)[::-1]


def unparse(node: Node) -> str:
    """Text that parses to this tree."""
    match node:
        case Number(value):
            return f"{value:.12g}"
        case Name(text):
            return text
        case Vector(items):
            return f"[{', '.join(map(unparse, items))}]"
        case Call(name, arguments, keywords):
            named = (f"{word}={unparse(value)}" for word, value in keywords)
            return f"{name}({', '.join([*map(unparse, arguments), *named])})"
        case Chain(_, ((join, _), *_)) if join in JOINS:
            parts = (f"({unparse(n)})" if join_of(n) else unparse(n) for n in children(node))
            return f" {join} ".join(parts)
        case Chain(first, rest):
            nested = [
                f"({unparse(n)})" if isinstance(n, Chain) else unparse(n)
                for n in (first, *(n for _, n in rest))
            ]
            start = "" if first == Number(0) and rest[0][0] in "+-" else f"{nested[0]} "
            return start + " ".join(
                f"{op} {text}" for (op, _), text in zip(rest, nested[1:], strict=True)
            )


class Parser:
    """By recursive descent. `statements.py` extends it."""

    token = re.compile(rf"\s*(?:{TOKENS})", re.VERBOSE)
    assignments: tuple[str, ...] = ("=",)

    def __init__(self, text: str, joins: bool = False) -> None:
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"The text has {len(text):,} characters; the limit is {MOST_CHARACTERS:,}."
            )
        self._text = text = text.translate(_TYPOGRAPHY).strip()
        self.expression = self._either if joins else self._comparison
        self.tokens: list[tuple[str, str, int]] = []
        self.next = self._depth = position = 0
        while match := self.token.match(text, position):
            if (kind := str(match.lastgroup)) != "comment":
                self.tokens.append((kind, match[kind], match.start(kind)))
            position = match.end()
        if rest := text[position:].lstrip():
            self.fail(f"{rest[0]!r} is not allowed", len(text) - len(rest))
        self.tokens += [("end", "", len(text))] * 2

    def whole(self) -> Node:
        return self.finished(self.expression())

    def finished(self, node: Node) -> Node:
        if self.tokens[self.next][0] != "end":
            self.unexpected("an operator or the end")
        return node

    def _either(self) -> Node:
        return self._chain(("or",), self._both)

    def _both(self) -> Node:
        return self._chain(("and",), self._comparison)

    def _comparison(self) -> Node:
        return self._chain(COMPARISONS, self._sum)

    def _sum(self) -> Node:
        return self._chain(("+", "-"), self._product)

    def _product(self) -> Node:
        return self._chain(("*", "/"), self._factor)

    def _chain(self, operators: tuple[str, ...], operand: Callable[[], Node]) -> Node:
        first, rest = operand(), []
        while operator := self.accept(*operators):
            rest.append((operator, operand()))
        return Chain(first, tuple(rest)) if rest else first

    def _factor(self) -> Node:
        # Every recursion passes through here.
        self._depth += 1
        if self._depth > MOST_DEPTH + 1:
            self.fail(f"it nests more than {MOST_DEPTH} deep", self.tokens[self.next][2])
        if sign := self.accept("+", "-"):
            node: Node = Chain(Number(0.0), ((sign, self._factor()),))
        else:
            node = self.atom()
            if self.accept("^", "**"):
                node = Chain(node, (("^", self._factor()),))
        self._depth -= 1
        return node

    def atom(self) -> Node:
        if self.accept("("):
            node = self.expression()
            self.expect(")")
            return node
        if self.accept("["):
            return Vector(tuple(self.expression() for _ in self.items_until("]")))
        kind, text, _ = self.tokens[self.next]
        if kind not in ("number", "name", "quoted"):
            self.unexpected("a number or a name")
        self.next += 1
        if kind == "number":
            return Number(float(text))
        return self.call(text) if kind == "name" and self.accept("(") else Name(text)

    def call(self, name: str) -> Call:
        arguments: list[Node] = []
        keywords: list[tuple[str, Node]] = []
        for _ in self.items_until(")"):
            (kind, word, position), following = self.tokens[self.next : self.next + 2]
            if kind == "name" and following[0] != "quoted" and following[1] in self.assignments:
                self.next += 2
                keywords.append((word, self._comparison()))
            elif keywords:
                self.fail("an unnamed argument follows a named one", position)
            else:
                arguments.append(self.expression())
        return Call(name, tuple(arguments), tuple(keywords))

    def items_until(self, closing: str) -> Iterator[None]:
        """It pauses at the start of each item, for the caller to read it."""
        is_first = True
        while not self.accept(closing):
            if not is_first:
                self.expect(",", f"',' or {closing!r}")
                if self.accept(closing):  # Python allows a comma after the last
                    return
            is_first = False
            yield

    def accept(self, *symbols: str) -> str | None:
        kind, text, _ = self.tokens[self.next]
        if kind in ("symbol", "mark") and text in symbols:
            self.next += 1
            return text
        if kind == "name" and text.lower() in symbols:
            self.next += 1
            return text.lower()
        return None

    def expect(self, symbol: str, wanted: str | None = None) -> None:
        if not self.accept(symbol):
            self.unexpected(wanted or repr(symbol))

    def unexpected(self, wanted: str) -> NoReturn:
        kind, text, position = self.tokens[self.next]
        found = "the text ends" if kind == "end" else f"found {text[:20]!r}"
        self.fail(f"expected {wanted} but {found}", position)

    def fail(self, problem: str, position: int) -> NoReturn:
        shown = self._text if len(self._text) <= 80 else self._text[:77] + "..."
        raise InputError(
            f"Can't read {shown!r} at character {position + 1}: {problem}. "
            "The text is read as a formula, such as normal(0, 1), and never run as code."
        )
