"""A Stan program's priors, from its text and data. What can't be told for sure is left in doubt."""

from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.language.stan.data import Data
from priorscope.language.stan.inlining import inlined
from priorscope.language.stan.machine import FAILURES, Machine, kind_of
from priorscope.language.stan.offsets import is_only_scaled
from priorscope.language.stan.parser import parse
from priorscope.language.stan.slices import Slicer
from priorscope.language.stan.survey import Survey
from priorscope.language.stan.terms import Terms
from priorscope.language.stan.tree import Expression, Type
from priorscope.language.stan.values import Value, filled
from priorscope.language.stan.written import Doubt, Findings, Shape, Written
from priorscope.numerics.arrays import Array
from priorscope.numerics.transforms import from_line


class Reader:
    """`data` may lack any variables."""

    def __init__(self, text: str, data: Mapping[str, Any]) -> None:
        self.tree, self.flow = inlined(parse(text))
        self._slicer, self._terms = Slicer(self.flow.statements), Terms(self.tree, self.flow)
        self.parameters = self.tree.declared("parameters")
        self.declared = self.tree.declared("parameters", "transformed parameters")
        self._given = dict(data)
        self._data = Data(self.tree, self._given, self._slicer)

    def take_sizes(self, shapes: Mapping[str, Shape]) -> None:
        """Where a size is simply an integer that the data lack, a fit's shapes give it."""
        for name in self.declared.keys() & shapes.keys():
            for size, length in zip(self.declared[name].reads, shapes[name], strict=False):
                if size.is_variable:
                    self._given.setdefault(size.name, length)
        self._data = Data(self.tree, self._given, self._slicer)

    def is_plainly_sized(self, name: str) -> bool:
        """Whether its shape follows from the data with no work."""
        sizes = (size.variables for size in self.declared[name].reads)
        return self.tree.declared("data").keys() >= set().union(*sizes)

    def shape(self, name: str) -> Shape | None:
        try:
            kind_of(self.declared[name].type)
            return Machine(self.tree, self._data).shape_of(self.declared[name].type)
        except FAILURES:
            return None

    def end(self, node: Expression) -> Array | None:
        """A declared bound, if the data fix it."""
        found = Machine(self.tree, self._data).attempt(node)
        return found and found.array[..., 0].astype(float)

    def priors(self, shapes: Mapping[str, Shape]) -> tuple[list[Written], list[Doubt]]:
        """For a fit that holds variables of these shapes."""
        saved = {
            name: self._stand_in(name, shapes[name] if name in shapes else self.shape(name))
            for name in self.declared
            if (name in self.parameters or name in shapes)
            and self.flow.of(Expression(name)).parameters
            and name not in self._terms.totals
        }
        survey = Survey(self.tree, self._terms, self._slicer, self._data, saved)
        found = Findings(survey, self._terms, self.flow, set(shapes))
        if self._data.faults:
            raise InputError(f"In the Stan data, {self._data.faults[0]}.")
        return found.written, found.doubts

    def _stand_in(self, name: str, shape: Shape | None) -> Value | None:
        """Two points, so that whatever depends on it shows."""
        with suppress(*FAILURES):
            if shape is not None:
                return filled(shape, np.full(2, np.nan), kind_of(self.declared[name].type))
        return None

    def behind_bounds(self) -> set[str]:
        """The parameters whose priors the bounds of a transformed one may cut."""
        found = set[str]()
        for name in self.declared.keys() - self.parameters.keys():
            (_, _, _, lower, upper), sources = (
                self.declared[name].type,
                self.flow.of(Expression(name)),
            )
            made_by = {each.value.name for each in self.flow.assignments.get(name, ())}
            holds_below = lower is None or (lower.value == 0 and not sources.is_signed)
            holds_above = upper is None or (upper.value == 1 and made_by <= {"inv_logit", "Phi"})
            if not ((holds_below and holds_above) or self._stays_inside(name)):
                found |= sources.parameters
        return found

    def _stays_inside(self, name: str) -> bool:
        """Whether a transformed number keeps its bounds all over its parameters' ranges, as far as a search shows."""
        declared, rng, points = self.declared[name].type, np.random.default_rng(0), {}
        with suppress(*FAILURES):
            for own in self.flow.of(Expression(name)).parameters:
                kind = self.parameters[own].type
                if declared.lengths or declared.sizes or kind.name != "real" or kind.lengths:
                    return False
                points[own] = Value(from_line(5 * rng.standard_normal(1000), *self._ends(kind))[0])
            chosen, _ = self._slicer.needed((), [Expression(name)], {*self._data, *points})
            machine = Machine(self.tree, ChainMap(points, self._data), chosen)  # type: ignore[arg-type]
            machine.run_blocks("transformed parameters")
            values, (low, high) = machine.value(Expression(name)).array, self._ends(declared)
            return bool(((values >= low) & (values <= high)).all())
        return False

    def _ends(self, declared: Type) -> list[float]:
        ends = (declared.lower, -np.inf), (declared.upper, np.inf)
        return [Machine(self.tree, self._data).value(end).number if end else no for end, no in ends]

    def is_offset(self, name: str) -> bool:
        """Whether it is only ever multiplied by a scale, as non-centred scores are."""
        own = {id(t.node) for t in self._terms if t.kind == "prior" and name in t.variate.variables}
        declared = self.declared[name].type
        return not (declared.lower or declared.upper) and is_only_scaled(self.flow, name, own)
