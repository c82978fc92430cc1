"""The parser of Stan's expressions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from priorscope.language.stan import tree
from priorscope.language.stan.tokens import Tokens
from priorscope.language.stan.tree import Expression

# Of brackets and statements in one another; and of operations, where each term of a sum is one.
MOST_NESTING, MOST_OPERATIONS = 50, 200

_LEVELS = ("||", "&&", "== !=", "< <= > >=", "+ -", "* / .* ./ %", "\\ %/%")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs.split()}
# A bound stops at the > that closes it.
ARITHMETIC = _PRECEDENCE["+"]


class Expressions(Tokens):
    _nesting = 0

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._nesting += 1
        if self._nesting > MOST_NESTING:
            self.fail(f"it nests more than {MOST_NESTING} deep")
        yield
        self._nesting -= 1

    def call(self, name: str, arguments: Sequence[Expression], first: int) -> Expression:
        depth = 1 + max((each.depth for each in arguments), default=0)
        if depth > MOST_OPERATIONS:
            self.fail(f"an expression chains more than {MOST_OPERATIONS} operations")
        return Expression(name, tuple(arguments), text=self.since(first), depth=depth)

    def expression(self) -> Expression:
        with self.nested():
            first, condition = self.at, self.binary(0)
            if not self.accept("?"):
                return condition
            chosen = self.expression()
            self.expect(":")
            return self.call(tree.CHOICE, (condition, chosen, self.expression()), first)

    def binary(self, least: int) -> Expression:
        first, left = self.at, self._unary()
        while (level := _PRECEDENCE.get(self.next.text, -1)) >= least:
            sign = self.take("sign", "an operator")
            left = self.call(sign, (left, self.binary(level + 1)), first)
        return left

    def _unary(self) -> Expression:
        first = self.at
        if sign := self.accept("-", "+", "!"):
            with self.nested():
                operand = self._unary()
            name = tree.NEGATIVE if sign == "-" else sign
            return operand if sign == "+" else self.call(name, (operand,), first)
        base = self.postfix()
        if not self.accept("^", ".^"):
            return base
        with self.nested():
            return self.call("pow", (base, self._unary()), first)

    def postfix(self) -> Expression:
        first, found = self.at, self._atom()
        while True:
            if self.accept("["):
                indexes = self.listed("]", self._index) or [Expression(tree.ALL, ())]
                found = self.call(tree.INDEX, (found, *indexes), first)
            elif self.accept("'"):
                found = self.call("transpose", (found,), first)
            elif self.next.kind == "number" and self.next.text.startswith("."):
                self.at += 1  # a tuple's part
                found = self.call(tree.OTHER, (found,), first)
            else:
                return found

    def _index(self) -> Expression:
        first = self.at
        start = [] if self.next.text in (":", ",", "]") else [self.expression()]
        if not self.accept(":") and start:
            return start[0]
        stop = [] if self.next.text in (",", "]") else [self.expression()]
        return self.call(tree.RANGES[len(start) + 2 * len(stop)], start + stop, first)

    def listed(self, end: str, item: Callable[[], Expression] | None = None) -> list[Expression]:
        found: list[Expression] = []
        while not self.accept(end):
            if found and not self.accept(",", "|"):
                self.unexpected(f"',' or {end!r}")
            if not (found and end == ")" and self.next.text == end):  # as in std_normal_lpdf(x |)
                found.append((item or self.expression)())
        return found

    def _atom(self) -> Expression:
        first, (kind, text, _, _) = self.at, self.next
        if kind in ("number", "string", "name"):
            self.at += 1
        if kind == "name":
            if self.accept("("):
                return self.call(text, self.listed(")"), first)
            return Expression(text, text=text)
        if kind == "number" and not text.endswith("i"):
            digits = text.replace("_", "")
            is_whole = digits.isdigit() and len(digits) < 11
            return Expression(value=int(digits) if is_whole else float(digits), text=text)
        if kind in ("number", "string"):
            return self.call(tree.OTHER, (), first)
        if self.accept("{"):
            return self.call(tree.ARRAY, self.listed("}"), first)
        if self.accept("["):
            return self.call(tree.ROW, self.listed("]"), first)
        if not self.accept("("):
            self.unexpected("an expression")
        inside = self.listed(")")
        return inside[0] if len(inside) == 1 else self.call(tree.OTHER, inside, first)
