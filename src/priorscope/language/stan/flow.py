"""What each of a Stan program's variables and expressions may depend on, whatever its data."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from priorscope.errors import InputError
from priorscope.language.stan import tree
from priorscope.language.stan.library import PICKING, REARRANGING, SIZES
from priorscope.language.stan.tree import DENSITY, TAIL, Expression, Function, Statement, Tree

_SUMS = ("reduce_sum", "reduce_sum_static")
_PRODUCTS = ("*", ".*", "diag_pre_multiply", "diag_post_multiply")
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
    """

    parameters: frozenset[str] = frozenset()
    has_data: bool = False
    is_picked: bool = False
    is_observed: bool = False
    variates: frozenset[str] = frozenset()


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
        given |= {name: Sources(frozenset([name])) for name in program.declared("parameters")}
        blocks = "transformed data", "transformed parameters", "model"
        return cls(program, sum((program.blocks[name] for name in blocks), ()), given)

    def _follow(self, statement: Statement, outer: tuple[Statement, ...]) -> None:
        match statement:
            case tree.Assignment(_, _, _, value):
                names, found = tree.written(statement), [self.of(value), self.control(outer)]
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
            for _, flow in self._called(name, parts)
            for result in ("return", "target")
        ]
        return together([*parts, *inside, _as_density(name, parts[0])])

    def _called(self, name: str, parts: list[Sources]) -> Iterator[tuple[Function, "Flow"]]:
        """Each of the program's own functions that a call may be of."""
        for function in self._program.called(name, len(parts)):
            if (key := (function, tuple(parts))) not in self._bodies:
                given = dict(zip(function.arguments, parts, strict=True))
                body: tuple[Statement, ...] = (function.body,)
                if self._calls == _MOST_CALLS or len(self._bodies) > _MOST_BODIES:
                    # Unread, it may hold a prior on anything that it is given.
                    given, body = {"return": Sources(variates=together(parts).parameters)}, ()
                self._bodies[key] = Flow(self._program, body, given, self._bodies, self._calls + 1)
            yield function, self._bodies[key]

    def is_only_scaled(self, name: str, apart_from: Collection[int] = ()) -> bool:
        """Whether it is used, and always times another parameter. `apart_from` has the ids of calls to skip."""
        uses = [
            use
            for statement, _ in self.statements
            for node in statement.reads
            for use in self._uses(name, node, False, apart_from)
        ]
        return bool(uses) and all(uses)

    def _uses(
        self, name: str, node: Expression, is_scaled: bool, skipped: Collection[int]
    ) -> Iterator[bool]:
        if node.is_variable and node.name == name:
            yield is_scaled
        if id(node) in skipped or node.name in SIZES:
            return
        factors = len(node.parts) * (node.name in _PRODUCTS) or 2 * (
            node.name in ("fma", "/", "./")
        )
        for i, part in enumerate(node.parts):
            if node.name in self._program.functions and part.base.name == name:
                for function, flow in self._called(node.name, [*map(self.of, node.parts)]):
                    yield flow.is_only_scaled(function.arguments[i])
                continue
            has_scale = False
            if i < factors == 2 <= len(node.parts) and name in part.variables:
                has_scale = bool(self.of(node.parts[1 - i]).parameters - self.of(part).parameters)
            stays = is_scaled and (i < factors or node.name in (tree.INDEX, *REARRANGING))
            yield from self._uses(name, part, has_scale or stays, skipped)


def _as_density(name: str, variate: Sources) -> Sources:
    """A density of both data and parameters, as of residuals, may be either kind."""
    is_density = DENSITY.fullmatch(name)
    if not (is_density or TAIL.fullmatch(name)):
        return NONE
    if variate.parameters:
        return NONE if variate.has_data else Sources(variates=variate.parameters)
    # A tail at a fixed number may be what normalises a prior.
    return Sources(is_observed=bool(is_density or variate.has_data))
