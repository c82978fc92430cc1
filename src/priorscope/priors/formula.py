"""Priors whose arguments are not all numbers: other quantities, or shared hyperparameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priorscope.errors import InputError
from priorscope.language.arithmetic import CONSTANTS, FUNCTIONS, evaluate
from priorscope.language.syntax import Call, Chain, Name, Node, Number, rebuilt, unparse, walk
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.kernel import REAL, Interval
from priorscope.numerics.quadrature.target import Term
from priorscope.priors.aliases import without_aliases
from priorscope.priors.family import plain_name
from priorscope.priors.hierarchy import conditional_log_density, marginal_log_density
from priorscope.priors.mixture import Component, array_terms
from priorscope.priors.prior import NOTHING, STANDALONE, Given, Prior
from priorscope.priors.scalar import ScalarPrior
from priorscope.priors.scaling import have_scales, is_positive, scaled_tree
from priorscope.priors.text import components, family_named, is_distribution


@dataclass(frozen=True, repr=False)
class Formula(Prior):
    """A prior's tree. In `body`, each inner distribution is a name: #0, #1 and so on."""

    tree: Node
    body: Node
    hyperpriors: tuple[Node, ...]
    limits: Interval = REAL

    def __repr__(self) -> str:
        return unparse(self.tree)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return free_names(self.tree)

    @cached_property
    def hypers(self) -> tuple[ScalarPrior, ...]:
        priors = tuple(ScalarPrior(components(node, {})) for node in self.hyperpriors)
        if improper := [prior for prior in priors if not prior.proper]:
            raise InputError(f"The hyperprior {improper[0]} in {self} must be proper.")
        return priors

    @cached_property
    def proper(self) -> bool:
        """As far as is known while it has names."""
        if self.names:
            return True
        typical = [hyper.centre[0] for hyper in self.hypers]
        return all(part.family.proper for part in self.components_at(hypers=typical))

    def bind(self, values: Mapping[str, float]) -> Prior:
        bound = from_tree(substituted(self.tree, values))
        return bound if self.limits == REAL else bound.cut(self.limits)

    def cut(self, limits: Interval) -> "Formula":
        return self if limits == self.limits else replace(self, limits=limits)

    def scaled(self, factor: float, given: Given = NOTHING) -> Prior | None:
        if self.hypers or not have_scales(parts := self.components_at(given)):
            return None
        if factor == 1:
            return self
        positive = is_positive(parts, *self.support_given(given))
        return from_tree(scaled_tree(self.tree, factor, positive)).cut(self.limits)

    def components_at(
        self, given: Given = NOTHING, hypers: Sequence[Numbers] = ()
    ) -> tuple[Component, ...]:
        if isinstance(self.tree, Call) and plain_name(self.tree.name) in STANDALONE:
            raise InputError(f"The arguments of {self} must be numbers, not other quantities.")
        numbered = {f"#{i}": value for i, value in enumerate(hypers)}
        parts = components(self.body, {**given, **numbered})
        return tuple(part.within(self.limits) for part in parts)

    def terms_at(self, given: Given = NOTHING, hypers: Sequence[Numbers] = ()) -> tuple[Term, ...]:
        return array_terms(self.components_at(given, hypers), self.limits)

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        if self.hypers and not hypers:
            return marginal_log_density(self, theta, given)
        return conditional_log_density(self, theta, given, hypers)

    def support(self) -> Interval:
        return self.limits if self.names else self.support_given(NOTHING)

    def support_given(self, given: Given) -> tuple[Numbers, Numbers]:
        ends: list[Numbers] = []
        for level in (1e-9, 1 - 1e-9):
            for part in self.components_at(given, [hyper.ppf(level) for hyper in self.hypers]):
                ends += part.support
        stacked = np.clip(np.broadcast_arrays(*ends), *self.limits)
        return stacked.min(axis=0), stacked.max(axis=0)


def free_names(tree: Node) -> tuple[str, ...]:
    """The names that need values from outside."""
    found = (node for node in walk(tree) if isinstance(node, Name))
    free = (n.text for n in found if n.text.casefold() not in CONSTANTS and not is_distribution(n))
    return tuple(dict.fromkeys(free))


def from_tree(tree: Node) -> Prior:
    tree = without_aliases(tree)
    call = Call(tree.text, (), ()) if isinstance(tree, Name) else tree
    if isinstance(call, Call) and plain_name(call.name) in STANDALONE:
        return _standalone(call)
    hyperpriors: list[Node] = []
    formula = Formula(tree, _lifted(tree, hyperpriors), tuple(hyperpriors))
    if isinstance(tree, Name) or not (formula.names or hyperpriors):
        return ScalarPrior(components(tree, {}))
    if len(hyperpriors) > 2:
        raise InputError(f"{formula} has {len(hyperpriors)} hyperparameters; the limit is 2.")
    if not formula.names:
        _check_hyperpriors(formula)
    return formula


def _standalone(call: Call) -> Prior:
    key = plain_name(call.name)
    kind = STANDALONE[key]
    if prior := kind.from_call(call, from_tree):
        return prior
    if (template := Formula(call, call, ())).names:
        return template
    spelling = next(word for word in kind.spellings if plain_name(word) == key)
    arguments = [float(evaluate(node, {})) for node in call.arguments]
    keywords = {word.casefold(): float(evaluate(node, {})) for word, node in call.keywords}
    if len(keywords) < len(call.keywords):
        raise InputError(f"{call.name} got the same keyword twice.")
    return kind.from_arguments(spelling, arguments, keywords)


def _check_hyperpriors(formula: Formula) -> None:
    extremes = (
        hyper.ppf([1e-9, 1 - 1e-9]).clip(-1e100, 1e100).reshape((2,) + (1,) * i)
        for i, hyper in enumerate(formula.hypers)
    )
    try:
        formula.components_at(hypers=list(extremes))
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


def substituted(node: Node, values: Mapping[str, float]) -> Node:
    if isinstance(node, Name) and node.text in values:
        return Number(float(values[node.text]))
    return rebuilt(node, lambda child: substituted(child, values))
