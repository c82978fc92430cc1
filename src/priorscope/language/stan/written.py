"""The priors that a survey of a program found, and the doubts that its other terms raise."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import repeat
from math import prod
from typing import NamedTuple

import numpy as np

from priorscope.language.stan.flow import Flow
from priorscope.language.stan.machine import FAILURES
from priorscope.language.stan.survey import Survey, Visit, operands_of
from priorscope.language.stan.terms import Term, Terms
from priorscope.language.stan.tree import DENSITY, TAIL, Expression
from priorscope.language.stan.values import NotEvaluated, Value
from priorscope.numerics.arrays import Array

Shape = tuple[int, ...]
_Spread = Callable[[list[Value]], Array]
# Their arguments belong to a whole vector or matrix, and not to each element.
NORMALS = ("multi_normal", "multi_normal_cholesky", "multi_normal_prec")
JOINT = ("dirichlet", "lkj_corr", "lkj_corr_cholesky", *NORMALS)


class Operand(NamedTuple):
    """A prior's argument: `fixed` numbers, one for each element; or else `at` any points of its `inputs`.

    A joint prior's is fixed in its own shape, if it is the same for every vector. Its `at` gives
    (points, vectors or 1, ...).
    """

    text: str
    fixed: Array | None
    inputs: tuple[str, ...] = ()
    at: Callable[[Mapping[str, Array]], Array] | None = None


class Component(NamedTuple):
    family: str
    operands: list[Operand]


@dataclass(frozen=True, eq=False)
class Written:
    """A prior on these `places` of one variable, which are in C order.

    A mixture has two components, and the first one's `weight`. `ends` are those of a truncation.
    """

    term: Term
    variable: str
    places: Array
    components: list[Component]
    weight: Operand | None = None
    ends: dict[str, Operand] = field(default_factory=dict)


class Doubt(NamedTuple):
    """About one parameter, from one term. If it `is_mild`, it only rules out that the prior is flat."""

    name: str
    term: Term
    is_mild: bool = False


class Findings:
    def __init__(self, survey: Survey, terms: Terms, flow: Flow, held: set[str]) -> None:
        self._survey, self._terms, self._flow, self._held = survey, terms, flow, held
        self._visits: dict[Term, list[Visit]] = {}
        for visit in survey.visits:
            self._visits.setdefault(visit.term, []).append(visit)
        live = [term for term in terms if term.kind != "total" and not survey.is_dead(term)]
        # By family and arguments, the terms that hold a tail of that distribution.
        self._tails: dict[object, list[Term]] = {}
        for term in live:
            for node in term.node.walk():
                if node.parts and (match := TAIL.fullmatch(node.name)):
                    self._tails.setdefault((match[1], node.parts[1:]), []).append(term)
        self.written: list[Written] = []
        self.doubts: list[Doubt] = []
        self._normalising: set[Term] = set()
        for term in (term for term in live if term.kind == "prior"):
            self._read(term)
        for term in live:
            if term.kind != "prior" and term not in self._normalising:
                self.doubts += self._doubts(term)

    def _read(self, term: Term) -> None:
        visits = self._visits.get(term, [])
        try:
            if self._survey.is_lost(term):
                raise NotEvaluated
            found = list(self._written(term, visits)) if visits else []
        except FAILURES:
            self.doubts += [Doubt(name, term) for name in self._flow.of(term.variate).parameters]
            return
        self.written += found
        for each in found:
            behind = self._flow.of(Expression(each.variable)).parameters - {each.variable}
            self.doubts += [Doubt(name, term) for name in behind]

    def _doubts(self, term: Term) -> Iterator[Doubt]:
        sources = term.sources
        if term.kind == "tail" and self._normalises_data(term):
            return
        if term.kind == "mirror":
            yield from (
                Doubt(name, term, True) for name in self._flow.of(term.node.parts[-2]).parameters
            )
            return
        # Beside a density of some parameters, the others are its arguments.
        is_mild = term.kind in ("like data", "tail") or bool(sources.variates)
        for name in sources.loose | sources.variates if sources.is_observed else sources.parameters:
            yield Doubt(name, term, is_mild and name not in sources.variates)

    def _normalises_data(self, tail: Term) -> bool:
        family = tail.node.name.rpartition("_")[0]
        nodes = (n for s, _ in self._flow.statements for whole in s.reads for n in whole.walk())
        return any(
            node.parts[1:] == tail.node.parts[1:] and self._flow.of(node).is_observed
            for node in nodes
            if node.parts and (match := DENSITY.fullmatch(node.name)) and match[1] == family
        )

    def _written(self, term: Term, visits: list[Visit]) -> Iterator[Written]:
        parts = [visit.elements for visit in visits if visit.elements and visit.factor == 1]
        families = [call.name.rpartition("_")[0] for call in term.densities]
        is_joint, is_mixture = families[0] in JOINT, len(families) > 1
        if len(parts) < len(visits) or (is_mixture and any(part.shape for part in parts)):
            raise NotEvaluated
        numbers = np.hstack([(p.array if is_joint else p.flat).ravel() for p in parts]).astype(int)
        spreads = _spreads(families[0], parts)
        operands = [
            self._operand(term, node, spread, [visit.operands[i] for visit in visits], is_joint)
            for i, (node, spread) in enumerate(zip(operands_of(term), spreads, strict=False))
        ]
        if len(operands) < len(operands_of(term)):
            raise NotEvaluated
        names = [name for name in ("lower", "upper") if getattr(term.statement, name, None)]
        ends = dict(zip(names, operands[len(operands) - len(names) :], strict=True))
        ends |= self._normalised_by(term, families, numbers.size, bool(ends))
        for variable, start in self._survey.starts.items():
            like = self._survey.saved[variable]
            own = np.flatnonzero((numbers >= start) & (numbers < start + like.array.size // 2))
            if not own.size:
                continue
            if self._survey.is_early(term, [variable]):
                raise NotEvaluated
            if is_joint and not _in_whole_draws(
                numbers - start, parts, like, 1 + ("lkj" in families[0])
            ):
                raise NotEvaluated
            rest = iter(operands if is_joint else [_taken(each, own) for each in operands])
            weight = next(rest) if is_mixture else None
            components = [
                Component(family, [next(rest) for _ in call.parts[1:]])
                for family, call in zip(families, term.densities, strict=True)
            ]
            cut = {name: _taken(end, own) for name, end in ends.items()}
            yield Written(term, variable, numbers[own] - start, components, weight, cut)

    def _operand(
        self,
        term: Term,
        node: Expression,
        spread: _Spread,
        values: list[Value | None],
        is_joint: bool,
    ) -> Operand:
        at_two = spread([value for value in values if value])
        if len(at_two) == 1 and not is_joint:
            return Operand(node.text, at_two[0])
        if at_two.shape[:2] == (1, 1):
            return Operand(node.text, at_two[0, 0], at=lambda _: at_two)
        inputs = self._survey.inputs(term, node)
        if not self._held.issuperset(inputs) or self._survey.is_early(term, inputs):
            raise NotEvaluated

        def at(points: Mapping[str, Array]) -> Array:
            return spread(self._survey.again(term, node, {name: points[name] for name in inputs}))

        at({name: np.moveaxis(self._survey.saved[name].array, -1, 0) for name in inputs})
        return Operand(" ".join(node.text.split()), None, inputs, at)

    def _normalised_by(
        self, term: Term, families: list[str], count: int, is_truncated: bool
    ) -> dict[str, Operand]:
        """The end of a truncation that is written as a tail, taken away once for each element."""
        pairs = zip(families, term.densities, strict=True)
        tails = [t for family, call in pairs for t in self._tails.get((family, call.parts[1:]), [])]
        # Those beside another prior of the same form are that one's.
        tails = [t for t in tails if t.statement is term.statement] or tails
        if not tails:
            return {}
        (tail,), (_,) = tails, families
        if (
            is_truncated
            or tail.kind != "tail"
            or self._survey.is_lost(tail)
            or tail in self._normalising
        ):
            raise NotEvaluated
        ends, taken = set(), 0.0
        for _, factor, _, values in self._visits[tail]:
            if factor is None or not (values[0] and all(values)):
                raise NotEvaluated
            ends.add(values[0].number)
            taken -= factor * max(len(value.flat) for value in values if value)
        (end,) = ends
        if taken != count:
            raise NotEvaluated
        self._normalising.add(tail)
        name = "lower" if tail.node.name.endswith("lccdf") else "upper"
        return {name: Operand(tail.node.parts[0].text, np.full(count, float(end)))}


def _spreads(family: str, variates: list[Value]) -> Iterable[_Spread]:
    """For each of a family's arguments, what lays its values out beside the variates."""
    if family not in JOINT:
        return repeat(partial(_by_element, [variate.array.size for variate in variates]))
    size, rank = variates[0].shape[-1:], 1 + ("lkj" in family)
    shapes = [size, size * 2] if family in NORMALS else [size if rank == 1 else ()]
    counts = [prod(variate.shape[:-rank]) for variate in variates]
    return [partial(_by_vector, counts, shape) for shape in shapes]


def _by_element(counts: list[int], values: list[Value]) -> Array:
    """(points, elements), from an argument at each visit to a term, whose variates had these sizes."""
    points = max(value.array.shape[-1] for value in values)
    if any(value.shape[1:] for value in values):
        raise NotEvaluated
    pairs = zip(counts, values, strict=True)
    return np.vstack([np.broadcast_to(v.flat, (count, points)) for count, v in pairs]).T * 1.0


def _by_vector(counts: list[int], own: Shape, values: list[Value]) -> Array:
    """(points, vectors, ...), with one vector for all if they have the same argument."""
    first, points = values[0], max(value.array.shape[-1] for value in values)
    is_shared = len(values) == len(counts) and not first.lengths
    if is_shared and all(np.array_equal(v.array, first.array, equal_nan=True) for v in values):
        counts, values = [1], [first]
    if any(value.shape[len(value.lengths) :] != own for value in values):
        raise NotEvaluated
    pairs = zip(counts, values, strict=True)
    stacked = np.vstack([np.broadcast_to(v.array, (count, *own, points)) for count, v in pairs])
    return np.moveaxis(stacked, -1, 0) * 1.0


def _taken(operand: Operand, own: Array) -> Operand:
    if at := operand.at:
        return operand._replace(at=lambda points: at(points)[:, own])
    return operand._replace(fixed=None if operand.fixed is None else operand.fixed[own])


def _in_whole_draws(places: Array, variates: list[Value], like: Value, rank: int) -> bool:
    """Whether a joint prior is on some of a variable's own vectors or matrices, as they are."""
    draw = like.shape[-rank:]
    if any(each.shape[len(each.lengths) :] != draw for each in variates) or not draw:
        return False
    rows = places.reshape(-1, np.prod(draw))
    size = rows.shape[1]
    return np.array_equal(rows, rows[:, :1] // size * size + np.arange(size))
