"""The posterior mean of a formula, where the posterior is a distribution."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from math import prod

from priorscope.errors import InputError
from priorscope.language.arithmetic import corners, divisors, evaluate, names_in
from priorscope.language.decisions import Event
from priorscope.language.syntax import Node, Number, unparse
from priorscope.models import events
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.expectation import Undefined, expectation
from priorscope.numerics.two_arms import Parts


def mean_of(
    formula: Node,
    parameters: Sequence[tuple[events.Names, Parts]],
    named: Callable[..., Mapping[str, Numbers]] | None = None,
) -> float:
    """NaN if it has none that quadrature can find.

    Each of the independent `parameters` has the names that are functions of it alone, and its
    posterior as a mixture. For two, `named` gives every name's value from theirs.
    """

    def at(node: Node, *values: Array) -> Numbers:
        own = {name: function(values[0]) for name, function in parameters[0][0]}
        return evaluate(node, named(*values) if named else own)

    def is_on(node: Node, names: events.Names) -> bool:
        return set(names_in(node)) <= dict(names).keys()

    def zeros(names: events.Names, support: tuple[float, float]) -> list[float]:
        signs = (Event.above(node, Number(0)) for node in corners(formula) if is_on(node, names))
        return [
            end for sign in signs for span in events.intervals(sign, names, support) for end in span
        ]

    on_both = [
        partial(at, node)
        for node in divisors(formula)
        if not any(is_on(node, names) for names, _ in parameters)
    ]
    total = 0.0
    for parts in product(*(parts for _, parts in parameters)):
        weights, laws = zip(*parts, strict=True)
        cuts = [zeros(own[0], law.support()) for own, law in zip(parameters, laws, strict=True)]
        try:
            total += prod(weights) * expectation(partial(at, formula), laws, cuts, on_both)
        except Undefined:
            raise undefined(formula) from None
    return total


def undefined(formula: Node) -> InputError:
    text = unparse(formula)[:80]
    return InputError(
        f"E({text}) is undefined, since {text} has no value on part of the posterior. Use a "
        "probability, or a formula that is defined everywhere."
    )
