"""From the distributions that a library's model names to its `Declared` priors.

Each one is checked against the model's own log density. One that fails, or is of no known family,
is left unknown, and that density stands in for it.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import count
from math import prod
from typing import NamedTuple

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.samplers.backend import Backend, Box, Hierarchy, Values, point_totals
from priorscope.fits.samplers.graph import Step, formula, is_always_scaled, used_bare
from priorscope.fits.variables.declared import Argument, Declared, Statement
from priorscope.fits.variables.quantities import Quantities
from priorscope.language.syntax import Name, Node, Number
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.priors.formula import from_tree
from priorscope.priors.libraries.law import Law, as_typed, tree_of
from priorscope.priors.multi_normal import MultiNormal
from priorscope.priors.multivariate import Dirichlet
from priorscope.priors.prior import Prior

_CHECKED_DRAWS = 100
# Of a log density, for each element. It allows for constants in single precision.
_TOLERANCE = 1e-5
# With more different priors than this in one variable, its stored log prior is quicker.
_MOST_PRIORS = 500
# The arguments of the distributions that a non-centred offset may have. None stands for any.
_STANDARD: dict[str, tuple[float | None, ...]] = {
    **dict.fromkeys(("normal", "cauchy", "laplace", "logistic"), (0, 1)),
    "student_t": (None, 0, 1),
    "zero_sum_normal": (1,),
}


class Given(NamedTuple):
    """An argument. `at` takes every parameter, and gives it shaped (points, ...)."""

    step: Step
    at: Callable[[Values], Array]


class Reading(NamedTuple):
    """What a model says of one parameter.

    Attributes
    ----------
    title : str
        The library's name for its prior.
    laws : sequence of Law
        A mixture's parts or else one, whose arguments are `Given`; none if it has no known family.
    prior : Step
        Its prior's dependence on the parameters.
    """

    title: str
    laws: Sequence[Law]
    prior: Step


class Source(NamedTuple):
    """A model, read. `data` are the steps of its likelihood, and `reported` its deterministics."""

    readings: Mapping[str, Reading]
    data: Sequence[Step]
    reported: Sequence[Step]


class Readable(Backend):
    """A backend whose library says which distribution each parameter has."""

    @abstractmethod
    def read(self) -> Source: ...

    @cached_property
    def _source(self) -> Source:
        return self.read()

    def is_positive(self, name: str) -> bool:
        box = self.coordinates[name]
        return isinstance(box, Box) and bool(np.all(box.ends[0] >= 0))

    @cached_property
    def hierarchy(self) -> Hierarchy:
        above = {name: each.prior.names - {name} for name, each in self._source.readings.items()}
        centred = [name for name in above if above[name]]
        parents = [name for name in above if any(name in names for names in above.values())]
        return Hierarchy(centred, parents, [*filter(self._holds_offsets, above)])

    def _holds_offsets(self, name: str) -> bool:
        readings, data, reported = self._source
        laws, is_vector = readings[name].laws, prod(self.shapes[name]) > 1
        if not is_vector or name in self.discrete or self.is_positive(name):
            return False
        if not (_is_standard(laws) if laws else name not in self.constrained):
            return False
        priors = [each.prior for other, each in readings.items() if other != name]
        found = is_always_scaled(name, [*data, *priors], used_bare(data))
        return bool(is_always_scaled(name, reported) if found is None else found)

    @quiet
    def declared(self, draws: Draws) -> Declared:
        quantities, few = Quantities(draws.posterior), dict[str, Array]()
        drawn = self.values_in(quantities, max(draws.size // _CHECKED_DRAWS, 1))
        for each in self.coordinates.values():  # this mends constraints that rounding broke
            few |= each.backward(each.forward(drawn))[0]
        quantities, logs = quantities.at(few), self.terms(few).log_priors
        bounds = [(quantities.of(name), ends) for name, ends in self.bounds().items()]

        def is_right(name: str, statements: list[Statement]) -> bool:
            pieces, failed = Declared((), statements).factors(quantities, bounds)
            own = point_totals(logs[name])
            gaps = sum(pieces.values()) - own
            if name not in self.normalised or name in self.constrained:
                gaps -= gaps.mean()
            allowed = _TOLERANCE * (prod(self.shapes[name]) + np.abs(own))
            return not failed and bool(np.isfinite(own).all() and (np.abs(gaps) <= allowed).all())

        statements, unknown = [], {}
        for name, (title, laws, _) in self._source.readings.items():
            writer = _Writer(name, laws, quantities, few, name not in self.bounds())
            for in_formulas in (True, False) if laws else ():
                with suppress(InputError):
                    if (found := writer.statements(in_formulas)) and is_right(name, found):
                        statements += found
                        break
            else:
                unknown[name] = Note("prior_not_read", title=title)
        centred, _, offsets = self.hierarchy
        return Declared(self.shapes, statements, unknown=unknown, levels=[*centred, *offsets])


def _is_standard(laws: Sequence[Law]) -> bool:
    (family, arguments, options), *others = laws
    if family == "multi_normal":  # its covariance may be a correlation matrix
        return bool(arguments[0].step.number == 0)
    if others or options or family not in _STANDARD:
        return False
    pairs = zip(_STANDARD[family], arguments, strict=True)
    return all(wanted in (None, given.step.number) for wanted, given in pairs)


class _Writer:
    """One parameter's laws as statements. `few` are some draws, and `quantities` holds them."""

    def __init__(
        self, name: str, laws: Sequence[Law], quantities: Quantities, few: Values, is_whole: bool
    ) -> None:
        self._name, self._laws, self._quantities, self._few = name, laws, quantities, few
        self._shape, self._is_whole = quantities.variables[name].shape, is_whole
        self._first = {key: values[:1] for key, values in few.items()}

    def statements(self, in_formulas: bool) -> list[Statement]:
        """With `in_formulas`, an argument is written out where it can be."""
        laws = self._laws
        if laws[0].family in ("dirichlet", "multi_normal"):
            if not (whole := self._with_arrays(laws[0])):
                return []
            if isinstance(whole, Prior):
                return [Statement(self._name, whole)]
            laws = [whole]
        if any(law.options["weight"].step.names for law in laws if "weight" in law.options):
            return []
        givens = list(dict.fromkeys(given for law in laws for given in law.values))
        fixed = [given for given in givens if not given.step.names]
        columns = [as_typed(self._by_element(given, self._first)[0]) for given in fixed]
        table = np.column_stack(np.broadcast_arrays(np.zeros(prod(self._shape)), *columns))
        rows, owners = np.unique(table[:, 1:], axis=0, return_inverse=True)
        if len(rows) > _MOST_PRIORS:
            return []
        nodes, computed = self._named([g for g in givens if g.step.names], in_formulas)
        found = []
        for i, row in enumerate(rows.tolist()):
            places = np.flatnonzero(owners.ravel() == i)
            written = nodes | dict(zip(fixed, map(Number, row), strict=True))
            arguments = {
                text: Argument(tuple(sorted(given.step.names)), partial(self._at, given, places))
                for text, given in computed.items()
            }
            prior = from_tree(tree_of([law.map(written.__getitem__) for law in laws]))
            found.append(Statement(self._name, prior, places, arguments, self._is_whole))
        return found

    def _with_arrays(self, law: Law) -> Prior | Law | None:
        """Such a prior must be fixed, and the same for every vector, unless it has no correlations."""
        if any(given.step.names for given in law.arguments):
            return None
        first, *matrix = (as_typed(given.at(self._first)[0]) for given in law.arguments)
        size = self._shape[-1]
        if matrix and not (matrix[0] * (1 - np.eye(size))).any():
            mean, covariance = law.arguments
            sds = np.sqrt(matrix[0].diagonal(0, -2, -1))[None]
            return Law("normal", (mean, covariance._replace(at=lambda _: sds)))
        first = np.broadcast_to(first, self._shape).reshape(-1, size)[0]
        if matrix:
            return MultiNormal.from_arrays(first, matrix[0].reshape(-1, size, size)[0])
        return Dirichlet.from_array(first if np.ptp(first) else first[:1])

    def _by_element(self, given: Given, values: Values) -> Array:
        """Shaped (points, elements), or (points, 1) if they share it."""
        found = given.at(values)
        if found[0].size == 1:
            return found.reshape(-1, 1)
        try:
            spread = np.broadcast_to(np.moveaxis(found, 0, -1), (*self._shape, len(found)))
        except ValueError:
            raise InputError(f"An argument does not fit the shape of {self._name}.") from None
        return spread.reshape(-1, len(found)).T

    def _at(self, given: Given, places: Array, values: Values) -> Array:
        size = len(next(iter(values.values())))
        idle = {k: np.broadcast_to(v, (size, *v.shape[1:])) for k, v in self._first.items()}
        found = self._by_element(given, {**idle, **values})
        return found if found.shape[1] == 1 else found[:, places]

    def _named(
        self, givens: Sequence[Given], in_formulas: bool
    ) -> tuple[dict[Given, Node], dict[str, Given]]:
        """Each argument's text; and by name, those that the model must work out."""
        nodes: dict[Given, Node] = {}
        computed: dict[str, Given] = {}
        for given in givens:
            if not (node := in_formulas and (formula(given.step) or self._element(given))):
                text = next(text for text in _descriptions(given.step) if text not in computed)
                node, computed[text] = Name(text), given
            nodes[given] = node
        return nodes, computed

    def _element(self, given: Given) -> Node | None:
        """Such as mu[0], if that is all that it is."""
        if not (name := _picked_from(given.step)):
            return None
        found, drawn = self._by_element(given, self._few), self._few[name]
        places = np.flatnonzero((drawn.reshape(len(drawn), -1) == found[:, :1]).all(axis=0))
        if np.ptp(found, axis=1).any() or places.size != 1:
            return None
        return Name(self._quantities.names[self._quantities.of(name)[places[0]]])


def _picked_from(top: Step) -> str | None:
    """The parameter, if the step holds only elements of one."""
    while top.kind in ("same", "pick") and len(varying := [x for x in top.inputs if x.names]) == 1:
        (top,) = varying
    return top.label if top.kind == "parameter" else None


def _descriptions(top: Step) -> Iterator[str]:
    """Names for an argument that has no formula, the most telling first."""
    inner = top
    while inner.kind == "same" and not inner.label:
        inner = inner.inputs[0]
    if inner.label and inner.kind != "parameter":
        yield inner.label
    if name := _picked_from(top):
        yield f"{name}[...]"
    names = ", ".join(sorted(top.names))
    yield f"f({names})"
    yield from (f"f{i}({names})" for i in count(2))
