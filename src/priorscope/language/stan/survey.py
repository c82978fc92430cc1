"""Running a program's priors, to learn which elements each is on, and with what arguments."""

from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from priorscope.language.stan import tree
from priorscope.language.stan.data import Data
from priorscope.language.stan.library import PICKING, REARRANGING
from priorscope.language.stan.machine import FAILURES, Machine
from priorscope.language.stan.slices import Slicer
from priorscope.language.stan.terms import Term, Terms
from priorscope.language.stan.tree import Expression, Statement, Tree
from priorscope.language.stan.values import NotEvaluated, Value, indexed
from priorscope.numerics.arrays import Array

_BLOCKS = "transformed parameters", "model"


class Visit(NamedTuple):
    """One evaluation of a term. A part that can't be worked out is None.

    `elements` holds the variate's numbers, which run through all the saved variables in turn.
    """

    term: Term
    factor: float | None
    elements: Value | None
    operands: list[Value | None]


def operands_of(term: Term) -> list[Expression]:
    """A mixture's weight, the densities' arguments, and then the ends of any T[,]."""
    if term.kind == "tail":
        return list(term.node.parts)
    weight = term.node.parts[:1] if term.densities[1:] else ()
    ends = term.statement.reads[1:] if isinstance(term.statement, tree.Tilde) else ()
    return [*weight, *(part for call in term.densities for part in call.parts[1:]), *ends]


class Survey:
    """`saved` has the parameters and any transformed ones that a fit holds, at two points."""

    def __init__(
        self,
        program: Tree,
        terms: Terms,
        slicer: Slicer,
        data: Data,
        saved: Mapping[str, Value | None],
    ) -> None:
        self._program, self._terms, self._slicer, self._data = program, terms, slicer, data
        self.saved = {name: value for name, value in saved.items() if value}
        self._given = {*data, *saved, *terms.totals}
        sizes = [prod(value.shape) for value in self.saved.values()]
        self.starts = dict(zip(self.saved, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._ledger: dict[str, dict[tuple[int, ...], list[Visit]]] = {"target": {(): []}}
        self._numbered: dict[str, Value] = {}
        run = [term for term in terms if term.kind in ("prior", "tail", "total")]
        totals = [each for name in terms.totals for each in slicer.setting(name)]
        places = {term.statement for term in run}
        if self._carries:
            places |= set(totals)
        else:
            places = {each for each in places if terms.receiver(each) == "target"}
        nodes = [node for term in run for node in (term.node, *term.factors, *operands_of(term))]
        nodes += [each.target for each in totals if isinstance(each, tree.Assignment)]
        chosen, _ = slicer.needed(places, nodes, self._given)
        self._machine = Machine(program, ChainMap(saved, data), chosen, self._visit)  # type: ignore[arg-type]
        self._machine.run_blocks(*_BLOCKS)

    @property
    def _carries(self) -> bool:
        """Whether any total holds a prior. If none does, their statements need not be run."""
        return any(
            term.kind in ("prior", "tail") and self._terms.receiver(term.statement) != "target"
            for term in self._terms
        )

    @property
    def visits(self) -> list[Visit]:
        """Those that reach the target."""
        return self._ledger["target"][()]

    def is_lost(self, term: Term) -> bool:
        """Whether its visits may be too many or too few."""
        lost, receiver = self._machine.lost, self._terms.receiver
        if receiver(term.statement) == "target":
            return term.statement in lost
        carrying = {t.statement for t in self._terms if t.kind == "total"}
        return any(s in carrying or receiver(s) not in ("", "target") for s in lost)

    def is_dead(self, term: Term) -> bool:
        """Whether the data alone switch it off."""
        machine, path = Machine(self._program, self._data), (*term.outer, term.statement)
        for outer, inner in pairwise(path):
            found = machine.attempt(outer.condition) if isinstance(outer, tree.If) else None
            if found and not found.shape and bool(found.number) != (inner is outer.inner[0]):
                return True
        return False

    def _visit(self, statement: Statement) -> bool:
        if isinstance(statement, tree.Declaration) and statement.name in self._terms.totals:
            self._ledger[statement.name] = {}
            return True
        if not (name := self._terms.receiver(statement)):
            return False
        terms = self._terms.by_statement.get(statement, ())
        visits = [visit for term in terms for visit in self._visits_of(term)]
        key: tuple[int, ...] = ()
        if name != "target" and isinstance(statement, tree.Assignment):
            key = self._key(statement.target)
            if not statement.operator:
                kept = self._ledger[name].items()
                self._ledger[name] = {k: v for k, v in kept if k[: len(key)] != key}
        self._ledger[name].setdefault(key, []).extend(visits)
        self._machine.spend(len(visits))
        return True

    def _key(self, node: Expression) -> tuple[int, ...]:
        if node.name != tree.INDEX and not node.is_variable:
            raise NotEvaluated
        own = tuple(self._machine.value(part).integer for part in node.parts[1:])
        return (*self._key(node.parts[0]), *own) if node.parts else own

    def _visits_of(self, term: Term) -> Iterable[Visit]:
        if term.kind == "total":
            if not self._ledger.get(term.node.base.name):
                return []
            key, entries = self._key(term.node), self._ledger[term.node.base.name].items()
            held = (visit for k, visits in entries if k[: len(key)] == key for visit in visits)
            return [v._replace(factor=v.factor and term.sign * v.factor) for v in held]
        if term.kind not in ("prior", "tail"):
            return []
        try:
            factor = term.sign * prod(self._machine.value(each).number for each in term.factors)
            elements = self._elements(term.variate) if term.kind == "prior" else None
        except FAILURES:
            factor, elements = None, None
        return [Visit(term, factor, elements, _copied(self._machine, operands_of(term)))]

    def _elements(self, node: Expression) -> Value:
        if node.is_variable:
            if node.name not in self._numbered:
                like = self.saved[node.name]
                numbers = self.starts[node.name] + np.arange(prod(like.shape))
                self._numbered[node.name] = Value.of(numbers.reshape(like.shape), like.kind)
            return self._numbered[node.name]
        if node.name == tree.INDEX:
            return indexed(self._elements(node.parts[0]), self._machine.indexes(node))
        if node.name in self._program.functions:
            raise NotEvaluated
        rest = map(self._machine.value if node.name in PICKING else self._elements, node.parts[1:])
        return REARRANGING[node.name](self._elements(node.parts[0]), *rest)

    def inputs(self, term: Term, node: Expression) -> tuple[str, ...]:
        """The saved variables that an expression in a term is worked out from."""
        _, names = self._slicer.needed([term.statement], [node], self._given)
        return tuple(name for name in self.saved if name in names)

    def again(self, term: Term, node: Expression, points: Mapping[str, Array]) -> list[Value]:
        """An expression at each visit to its term. `points` has its `inputs`, shaped (points, ...)."""
        values = {
            name: Value(np.moveaxis(np.asarray(array, dtype=float), 0, -1), self.saved[name].kind)
            for name, array in points.items()
        }
        found: list[Value] = []

        def visit(statement: Statement) -> bool:
            if statement is term.statement:
                found.extend(filter(None, _copied(machine, [node])))
            return statement is term.statement

        chosen, _ = self._slicer.needed([term.statement], [node], self._given)
        machine = Machine(self._program, ChainMap(values, self._data), chosen, visit)  # type: ignore[arg-type]
        machine.run_blocks(*_BLOCKS)
        return found

    def is_early(self, term: Term, names: Collection[str]) -> bool:
        """Whether it may use one of these saved variables before that has its final value."""
        later = (s for name in names for s in self._slicer.setting(name))
        return any(self._slicer.comes_after(s, term.statement) for s in later)


def _copied(machine: Machine, nodes: list[Expression]) -> list[Value | None]:
    """A local variable may be written to again."""
    values = map(machine.attempt, nodes)
    return [value and Value(value.array.copy(), value.kind) for value in values]
