"""Running chosen statements of a Stan program in NumPy, at many points at once."""

from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from math import prod

import numpy as np

from priorscope.language.stan import parser, tree
from priorscope.language.stan.library import FUNCTIONS, as_real
from priorscope.language.stan.tree import Expression, Statement, Tree, Type
from priorscope.language.stan.values import (
    Index,
    Kind,
    NotEvaluated,
    Value,
    assigned,
    filled,
    indexed,
)

# Each operation is a step, and so is each thousand numbers that it makes for one point.
MOST_STEPS, _MOST_CALLS = 1_000_000, 3
# What NumPy and Python raise for the faults in types and sizes that Stan's compiler would find.
FAILURES = (NotEvaluated, ArithmeticError, LookupError, TypeError, ValueError, RecursionError)


_number = lru_cache(maxsize=256, typed=True)(Value.of)


class _Jump(Exception):
    def __init__(self, word: str, value: Value | None) -> None:
        self.word, self.value = word, value


class _Scope(dict[str, Value | None]):
    """As a ChainMap, at a tenth of the cost."""

    def __init__(self, given: Mapping[str, Value | None]) -> None:
        self._given = given

    def __missing__(self, name: str) -> Value | None:
        return self.setdefault(name, self._given[name])


def kind_of(declared: Type) -> Kind:
    if declared.name in parser.NOT_REAL:
        raise NotEvaluated
    kinds: tuple[Kind, ...] = (
        "scalar",
        "row" if declared.name == "row_vector" else "vector",
        "matrix",
    )
    return kinds[len(declared.sizes)]


class Machine:
    """It skips all but the `chosen` statements, and tells `visit` of each that it comes to.

    A variable that can't be worked out has the value None. A statement that may have been passed
    over, or come to the wrong number of times, is `lost`.
    """

    def __init__(
        self,
        program: Tree,
        given: Mapping[str, Value | None],
        chosen: Container[Statement] = (),
        visit: Callable[[Statement], bool] = lambda _: False,
    ) -> None:
        self._program, self._chosen, self._visit = program, chosen, visit
        self.scope: dict[str, Value | None] = _Scope(given)
        self.lost: set[Statement] = set()
        self._steps = self._calls = 0

    def run_blocks(self, *names: str) -> None:
        for statement in (each for name in names for each in self._program.blocks[name]):
            with suppress(NotEvaluated, _Jump):  # a jump outside any loop, which Stan refuses
                self.run((statement,))

    def attempt(self, node: Expression) -> Value | None:
        with suppress(*FAILURES):
            return self.value(node)
        return None

    def run(self, statements: tuple[Statement, ...]) -> None:
        for statement in statements:
            if self._calls:
                self._execute(statement)
            elif statement in self._chosen:
                try:
                    if not self._visit(statement):
                        self._execute(statement)
                except FAILURES:
                    self._lose(statement)

    def _lose(self, statement: Statement) -> None:
        for each, outer in tree.within((statement,)):
            self.lost.add(each)
            if isinstance(each, tree.Declaration) and each in self._chosen:
                self.scope[each.name] = None
            elif isinstance(each, tree.Assignment) and each in self._chosen:
                self.scope.update(dict.fromkeys(tree.written(each), None))
            elif tree.is_jump(each) and not any(isinstance(s, tree.Loop) for s in outer):
                raise NotEvaluated  # so the loop that it would leave is lost too

    def _execute(self, statement: Statement) -> None:
        self.spend(1)
        match statement:
            case tree.Declaration(_, name, declared):
                blank = np.full(1, -(2**31) if declared.name == "int" else np.nan)
                self.scope[name] = filled(self.shape_of(declared), blank, kind_of(declared))
            case tree.Assignment(_, target, operator, value):
                right = self.value(value)
                self._assign(
                    target, FUNCTIONS[operator](self.value(target), right) if operator else right
                )
            case tree.If(_, condition, then, otherwise):
                self.run((then if self.value(condition).number else otherwise,))
            case tree.Loop():
                self._loop(statement)
            case tree.Action(_, call) if tree.is_jump(statement):
                raise _Jump(call.name, self.value(call.parts[0]) if call.parts else None)
            case _:
                self.run(statement.inner)

    def _assign(self, target: Expression, part: Value) -> None:
        steps: list[list[Index]] = []
        while target.name == tree.INDEX:
            steps.insert(0, self.indexes(target))
            target = target.parts[0]
        if not target.is_variable:
            raise NotEvaluated
        whole = self.value(target)
        if part.array.ndim > 1:
            self.spend(prod(whole.shape) // 1000)
        if not steps:
            if part.shape != whole.shape:
                raise NotEvaluated
            whole = Value(part.array.astype(whole.array.dtype), whole.kind)
        self.scope[target.name] = assigned(whole, steps, part) if steps else whole

    def _loop(self, loop: tree.Loop) -> None:
        for value in self._turns(loop):
            self.spend(1)
            self.scope[loop.name] = value
            try:
                self.run((loop.body,))
            except _Jump as jump:
                if jump.word == "return":
                    raise
                if jump.word == "break":
                    return

    def _turns(self, loop: tree.Loop) -> Iterator[Value | None]:
        if not loop.name:
            while self.value(loop.over).number:
                yield None
        elif loop.over.name == tree.BETWEEN:
            first, last = (self.value(end).integer for end in loop.over.parts)
            self.spend(max(last - first, 0))  # so that a vast loop is given up at once
            yield from map(Value.of, range(first, last + 1))
        else:
            over = self.value(loop.over)
            over = over if over.lengths else Value(over.flat)
            yield from (indexed(over, [i]) for i in range(over.shape[0]))

    def shape_of(self, declared: Type) -> tuple[int, ...]:
        return tuple(self.value(size).integer for size in (*declared.lengths, *declared.sizes))

    def indexes(self, node: Expression) -> list[Index]:
        return [self._index(part) for part in node.parts[1:]]

    def _index(self, node: Expression) -> Index:
        if node.name in tree.RANGES:
            ends = [self.value(end).integer for end in node.parts]
            start = ends[0] - 1 if node.name in (tree.FROM, tree.BETWEEN) else 0
            stop = ends[-1] if node.name in (tree.UP_TO, tree.BETWEEN) else None
            return slice(0, 0) if stop is not None and stop <= start else slice(start, stop)
        array = self.value(node).array
        if array.dtype.kind != "i" or array.shape[-1] > 1:
            raise NotEvaluated
        return array[..., 0] - 1 if array.ndim > 1 else array.item() - 1

    def value(self, node: Expression) -> Value:
        if node.arguments is None:
            found = self.scope[node.name] if node.value is None else _number(node.value)
            if found is None:
                raise NotEvaluated
            return found
        found = self._called(node)
        self.spend(1 if found.array.ndim == 1 else 1 + prod(found.shape) // 1000)
        return found

    def _called(self, node: Expression) -> Value:
        parts = node.parts
        if node.name == tree.INDEX:
            return indexed(self.value(parts[0]), self.indexes(node))
        if node.name == tree.CHOICE:
            chosen, other = parts[1:] if self.value(parts[0]).number else parts[:0:-1]
            found = self.value(chosen)  # which is real if either is
            return found if not found.is_whole or self.value(other).is_whole else as_real(found)
        if node.name in ("&&", "||"):
            first = bool(self.value(parts[0]).number)
            is_settled = first == (node.name == "||")
            return Value.of(int(first if is_settled else bool(self.value(parts[1]).number)))
        if node.name in self._program.functions:
            return self._users(node.name, [*map(self.value, parts)])
        return FUNCTIONS[node.name](*map(self.value, parts))

    def _users(self, name: str, values: list[Value]) -> Value:
        (function,) = (f for f in self._program.called(name, len(values)))
        if self._calls == _MOST_CALLS or name in FUNCTIONS:
            raise NotEvaluated
        values = [
            v if is_whole else as_real(v)
            for v, is_whole in zip(values, function.whole[1:], strict=True)
        ]
        outer, self.scope = self.scope, dict(zip(function.arguments, values, strict=True))
        self._calls += 1
        try:
            self._execute(function.body)
        except _Jump as jump:
            if jump.value is not None:
                return jump.value if function.whole[0] else as_real(jump.value)
        finally:
            self.scope, self._calls = outer, self._calls - 1
        raise NotEvaluated

    def spend(self, steps: int) -> None:
        if self._steps + steps > MOST_STEPS:
            raise NotEvaluated
        self._steps += steps
