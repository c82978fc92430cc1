"""Priors whose arguments are not all numbers: other quantities, or shared hyperparameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from priorscope.errors import InputError
from priorscope.language.arithmetic import CONSTANTS, FUNCTIONS, evaluate
from priorscope.language.syntax import Call, Chain, Name, Node, Number, unparse, walk
from priorscope.numerics.arrays import Numbers
from priorscope.priors.family import plain_name
from priorscope.priors.g_priors import G_PRIORS, GPrior
from priorscope.priors.multivariate import Dirichlet
from priorscope.priors.scalar import Component, ScalarPrior
from priorscope.priors.text import components, family_named, is_distribution


@dataclass(frozen=True, repr=False)
class Formula:
    """A prior's tree. In `body`, each inner distribution is a name: #0, #1 and so on."""

    tree: Node
    body: Node
    hyperpriors: tuple[Node, ...]

    def __repr__(self) -> str:
        return unparse(self.tree)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names that need values from outside."""
        found = (node for node in walk(self.tree) if isinstance(node, Name))
        free = (
            n.text for n in found if n.text.casefold() not in CONSTANTS and not is_distribution(n)
        )
        return tuple(dict.fromkeys(free))

    @cached_property
    def hypers(self) -> tuple[ScalarPrior, ...]:
        priors = tuple(ScalarPrior(components(node, {})) for node in self.hyperpriors)
        if improper := [prior for prior in priors if not prior.proper]:
            raise InputError(f"The hyperprior {improper[0]} in {self} must be proper.")
        return priors

    def bind(self, values: Mapping[str, float]) -> "AnyPrior":
        """The prior with a number in place of each name that has one."""
        return from_tree(_substituted(self.tree, values))

    def components(self, values: Mapping[str, Numbers], *hypers: Numbers) -> tuple[Component, ...]:
        return components(self.body, {**values, **{f"#{i}": h for i, h in enumerate(hypers)}})


AnyPrior = ScalarPrior | Formula | Dirichlet | GPrior


def hypers_of(prior: AnyPrior | None) -> tuple[ScalarPrior, ...]:
    return prior.hypers if isinstance(prior, Formula) else ()


def from_tree(tree: Node) -> AnyPrior:
    if isinstance(tree, Call) and plain_name(tree.name) == "dirichlet" and not tree.keywords:
        if (formula := Formula(tree, tree, ())).names:
            return formula
        return Dirichlet(tuple(float(evaluate(argument, {})) for argument in tree.arguments))
    call = Call(tree.text, (), ()) if isinstance(tree, Name) else tree
    if isinstance(call, Call) and plain_name(call.name) in G_PRIORS:
        arguments = [*call.arguments, *(value for _, value in call.keywords)]
        if isinstance(tree, Call) and (formula := Formula(tree, tree, ())).names:
            return formula
        return GPrior.named(plain_name(call.name), [float(evaluate(a, {})) for a in arguments])
    hyperpriors: list[Node] = []
    formula = Formula(tree, _lifted(tree, hyperpriors), tuple(hyperpriors))
    if isinstance(tree, Name) or not (formula.names or hyperpriors):
        return ScalarPrior(components(tree, {}))
    if len(hyperpriors) > 2:
        raise InputError(f"{formula} has {len(hyperpriors)} hyperparameters; the limit is 2.")
    if not formula.names:
        _check_hyperpriors(formula)
    return formula


def _check_hyperpriors(formula: Formula) -> None:
    extremes = (
        hyper.ppf([1e-9, 1 - 1e-9]).clip(-1e100, 1e100).reshape((2,) + (1,) * i)
        for i, hyper in enumerate(formula.hypers)
    )
    try:
        formula.components({}, *extremes)
    except InputError as error:
        raise InputError(
            f"A hyperprior in {formula} reaches invalid values. {error} "
            "For a scale, use a positive family such as half_cauchy."
        ) from None


def _lifted(node: Node, hyperpriors: list[Node]) -> Node:
    """The tree with each distribution in an argument's place moved to `hyperpriors`."""

    def argument(inner: Node) -> Node:
        if not is_distribution(inner):
            return inner
        if isinstance(inner, Call) and inner.name.casefold() in FUNCTIONS:
            return replace(inner, arguments=tuple(map(argument, inner.arguments)))
        deeper: list[Node] = []
        hyperpriors.append(_lifted(inner, deeper))
        if deeper:
            raise InputError("A hyperprior's own arguments must be numbers.")
        return Name(f"#{len(hyperpriors) - 1}")

    if isinstance(node, Chain):
        rest = tuple((operator, _lifted(operand, hyperpriors)) for operator, operand in node.rest)
        return Chain(_lifted(node.first, hyperpriors), rest)
    if isinstance(node, Call) and is_distribution(node):
        family_named(node.name)
        arguments = tuple(map(argument, node.arguments))
        return Call(node.name, arguments, tuple((k, argument(v)) for k, v in node.keywords))
    return node


def _substituted(node: Node, values: Mapping[str, float]) -> Node:
    match node:
        case Name(text) if text in values:
            return Number(float(values[text]))
        case Call(name, arguments, keywords):
            named = tuple((word, _substituted(value, values)) for word, value in keywords)
            return Call(name, tuple(_substituted(value, values) for value in arguments), named)
        case Chain(first, rest):
            rest = tuple((operator, _substituted(value, values)) for operator, value in rest)
            return Chain(_substituted(first, values), rest)
    return node
