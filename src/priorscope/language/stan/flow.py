"""What each of a Stan program's variables and expressions may depend on, whatever its data."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from priorscope.errors import InputError
from priorscope.language.stan import tree
from priorscope.language.stan.library import PICKING, SIZES
from priorscope.language.stan.tree import DENSITY, TAIL, Expression, Function, Statement, Tree

_SUMS = ("reduce_sum", "reduce_sum_static")
_MIXTURES = ("log_mix", "log_sum_exp")
_POSITIVE = ("exp", "sqrt", "inv_sqrt", "square", "inv_logit", "Phi", "log1p_exp", "abs", "fabs")
_SIGNED = ("-", tree.NEGATIVE, "log", "logit")
_UNBOUNDED = ("real", "vector", "row_vector", "matrix", "ordered", "sum_to_zero_vector")
MOST_PASSES, _MOST_CALLS, _MOST_BODIES = 100, 4, 500


class Sources(NamedTuple):
    """Attributes
    ----------
    parameters : frozenset of str
    has_data : bool
        Whether the elements of a data vector, matrix or array go into it, other than as indexes.
    is_picked : bool
        Whether they go into it as indexes.
    is_observed : bool
        Whether a density of data goes into it.
    variates : frozenset of str
        The parameters of which a density goes into it.
    loose : frozenset of str
        The parameters that go into it other than through a density of data, or a mixture of those.
    is_signed : bool
        Whether the parameters may make it negative.
    """

    parameters: frozenset[str] = frozenset()
    has_data: bool = False
    is_picked: bool = False
    is_observed: bool = False
    variates: frozenset[str] = frozenset()
    loose: frozenset[str] = frozenset()
    is_signed: bool = False


NONE = Sources()


def together(each: Iterable[Sources]) -> Sources:
    found = NONE
    for one in each:
        if found is NONE:
            found = one
        elif one is not NONE:
            found = Sources._make(a | b for a, b in zip(found, one, strict=True))  # type: ignore[operator]
    return found


_Bodies = dict[tuple[Function, tuple[Sources, ...]], "Flow"]


class Flow:
    """Of some statements, given the sources of the variables that they start with."""

    def __init__(
        self,
        program: Tree,
        statements: tuple[Statement, ...],
        given: Mapping[str, Sources],
        bodies: _Bodies | None = None,
        calls: int = 0,
    ) -> None:
        self._program, self._calls, self.variables = program, calls, dict(given)
        self._bodies: _Bodies = {} if bodies is None else bodies
        self.statements = list(tree.within(statements))
        self.assignments: dict[str, list[tree.Assignment]] = {}
        for statement, _ in self.statements:
            if isinstance(statement, tree.Assignment):
                self.assignments.setdefault(statement.target.base.name, []).append(statement)
        for _ in range(MOST_PASSES):
            before = dict(self.variables)
            for statement, outer in self.statements:
                self._follow(statement, outer)
            if self.variables == before:
                return
        raise InputError(
            f"The Stan program's variables feed back through over {MOST_PASSES} steps."
        )

    @classmethod
    def of_model(cls, program: Tree) -> "Flow":
        given = {
            name: Sources(has_data=bool(each.type.lengths or each.type.sizes))
            for name, each in program.declared("data").items()
        }
        for name, each in program.declared("parameters").items():
            lower, own = each.type.lower, frozenset([name])
            is_signed = each.type.name in _UNBOUNDED and (lower is None or lower.value is None)
            given[name] = Sources(own, loose=own, is_signed=is_signed)
        blocks = "transformed data", "transformed parameters", "model"
        return cls(program, sum((program.blocks[name] for name in blocks), ()), given)

    def _follow(self, statement: Statement, outer: tuple[Statement, ...]) -> None:
        match statement:
            case tree.Assignment(_, _, operator, value):
                names, found = tree.written(statement), [self.of(value), self.control(outer)]
                found += [Sources(is_signed=True)] * (operator == "-")
            case tree.Loop(_, name, over) if name and over.name != tree.BETWEEN:
                names, found = {name}, [self.of(over)]
            case tree.Action(_, call) if call.name == "return":
                names, found = {"return"}, [self.of(call), self.control(outer)]
            case tree.Tilde(_, added) | tree.Action(_, added) if self._calls:
                names, found = {"target"}, [self.of(added)]
            case _:
                return
        for name in names:
            self.variables[name] = together([self.variables.get(name, NONE), *found])

    def control(self, outer: tuple[Statement, ...]) -> Sources:
        """Of the conditions under which a statement is run."""
        return together(
            self.of(each.reads[0])
            for each in outer
            if isinstance(each, tree.If) or (isinstance(each, tree.Loop) and not each.name)
        )

    def of(self, node: Expression) -> Sources:
        if not node.parts:
            return self.variables.get(node.name, NONE) if node.is_variable else NONE
        if node.name in SIZES:
            return NONE
        if node.name in PICKING:
            found, places = self.of(node.parts[0]), together(map(self.of, node.parts[1:]))
            return found._replace(is_picked=True) if places.has_data else found
        name, parts = node.name, [self.of(part) for part in node.parts]
        if name in _SUMS and len(parts) > 2:
            name, parts = node.parts[0].name, [parts[1], NONE, NONE, *parts[3:]]
        inside = [
            flow.variables.get(result, NONE)
            for _, flow in self.called(name, parts)
            for result in ("return", "target")
        ]
        found = together([*parts, *inside, own := _as_density(name, parts[0])])
        if not found.parameters:
            return found
        made_of = together(inside) if inside else found
        is_all_data = own.is_observed or (found.is_observed and name in _MIXTURES)
        return found._replace(
            loose=frozenset() if is_all_data else made_of.loose,
            is_signed=name not in _POSITIVE and (made_of.is_signed or name in _SIGNED),
        )

    def called(self, name: str, parts: list[Sources]) -> Iterator[tuple[Function, "Flow"]]:
        """Each of the program's own functions that a call may be of."""
        for function in self._program.called(name, len(parts)):
            if (key := (function, tuple(parts))) not in self._bodies:
                given = dict(zip(function.arguments, parts, strict=True))
                body: tuple[Statement, ...] = (function.body,)
                if self._calls == _MOST_CALLS or len(self._bodies) > _MOST_BODIES:
                    # Unread, it may hold a prior on anything that it is given.
                    every = together(parts)
                    given, body = {"return": every._replace(variates=every.parameters)}, ()
                self._bodies[key] = Flow(self._program, body, given, self._bodies, self._calls + 1)
            yield function, self._bodies[key]


def _as_density(name: str, variate: Sources) -> Sources:
    """A density of both data and parameters, as of residuals, may be either kind."""
    is_density = DENSITY.fullmatch(name)
    if not (is_density or TAIL.fullmatch(name)):
        return NONE
    if variate.parameters:
        return NONE if variate.has_data else Sources(variates=variate.parameters)
    # A tail at a fixed number may be what normalises a prior.
    return Sources(is_observed=bool(is_density or variate.has_data))
