"""From the tree of a prior's text to its components."""

from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.language.arithmetic import FUNCTIONS, evaluate
from priorscope.language.syntax import Call, Chain, Name, Node, Number, children
from priorscope.numerics.arrays import Numbers, anywhere, everywhere
from priorscope.numerics.kernel import REAL
from priorscope.priors.aliases import ALIASES, ENDS
from priorscope.priors.family import FAMILIES, Family, plain_name
from priorscope.priors.mixture import Component
from priorscope.priors.prior import STANDALONE

MOST_COMPONENTS = 200

# Spellings whose arguments mean one thing in one tradition and something else in another.
_AMBIGUOUS = {
    "dnorm": "normal(mean, sd) as in R, or normal(mean, precision=...) as in BUGS and JAGS",
    "n": "normal(mean, sd), or normal(mean, variance=...) as in most textbooks",
    "dlnorm": "lognormal(meanlog, sdlog) as in R, or a precision 1/sdlog² as in BUGS and JAGS",
    "dt": "student_t(df, location, scale), or (location, precision, df) as in BUGS and JAGS",
    "dlogis": "logistic(location, scale) as in R, or a rate 1/scale as in BUGS and JAGS",
    "exp": "exponential(rate=...), or exponential(scale=...)",
}


def components(node: Node, values: Mapping[str, Numbers]) -> tuple[Component, ...]:
    """The prior that a tree describes, with `values` for the names in it."""
    parts = _weighted(node, values)
    if len(parts) > MOST_COMPONENTS:
        raise InputError(
            f"The mixture has {len(parts)} components; the limit is {MOST_COMPONENTS}."
        )
    for part in parts:
        if not everywhere(part.weight >= 0):
            raise InputError(
                f"Mixture weights can't be negative or NaN; got {np.min(part.weight):g}."
            )
    total = sum(part.weight for part in parts)
    if anywhere(wrong := abs(total - 1) > 1e-9):
        shown = np.ravel(total)[np.argmax(wrong)]
        raise InputError(f"Mixture weights must sum to 1, but these sum to {shown:.12g}.")
    return tuple(
        Component(p.family, p.weight / total, p.lower, p.upper)
        for p in parts
        if anywhere(p.weight > 0)
    )


def is_distribution(node: Node, values: Container[str] = ()) -> bool:
    """Whether the tree holds a distribution, as opposed to arithmetic only."""
    if isinstance(node, Name):
        return node.text not in values and _needs_no_arguments(node.text)
    if isinstance(node, Call) and node.name.casefold() not in FUNCTIONS:
        return True
    return not isinstance(node, Number) and any(
        is_distribution(part, values) for part in children(node)
    )


def _needs_no_arguments(name: str) -> bool:
    return plain_name(name) in FAMILIES and not FAMILIES[plain_name(name)].parameters()


def _weighted(node: Node, values: Mapping[str, Numbers]) -> list[Component]:
    match node:
        case Name(text):
            return [_component(Call(text, (), ()), values)]
        case Call():
            return [_component(node, values)]
        case Chain(first, rest) if all(operator == "+" for operator, _ in rest):
            operands = [first, *(operand for _, operand in rest)]
            return [part for operand in operands for part in _weighted(operand, values)]
        case Chain(first, rest) if rest[0][0] in "*/":
            factors = [("*", first), *rest]
            found = [f for f in factors if is_distribution(f[1], values)]
            if len(found) == 1 and found[0][0] == "*":
                weight = 1.0
                for operator, factor in (f for f in factors if f is not found[0]):
                    value = evaluate(factor, values)
                    weight = weight * value if operator == "*" else np.divide(weight, value)
                return [
                    replace(p, weight=p.weight * weight) for p in _weighted(found[0][1], values)
                ]
    raise InputError(
        "A prior is a distribution, such as normal(0, 1), or a sum of distributions with positive "
        "weights, such as 0.8*beta(11, 32) + 0.2*beta(1, 1)."
    )


def family_named(name: str) -> type[Family]:
    key = plain_name(name)
    if key in _AMBIGUOUS:
        raise InputError(f"{name}(...) could mean {_AMBIGUOUS[key]}. Write the one that you mean.")
    if key in STANDALONE:
        advice = " To mix or truncate jzs, write it as a cauchy." if key == "jzs" else ""
        raise InputError(f"{name} must stand alone.{advice}")
    if key not in FAMILIES:
        known = dict.fromkeys(family.names[0] for family in FAMILIES.values())
        known.update(dict.fromkeys(alias.names[0] for alias in ALIASES.values()))
        for kind in STANDALONE.values():
            known.update(dict.fromkeys(kind.spellings))
        raise InputError(f"Unknown prior family {name[:40]!r}. {suggest(name, known)}")
    return FAMILIES[key]


def _component(call: Call, values: Mapping[str, Numbers]) -> Component:
    family = family_named(call.name)
    keywords = {word.casefold(): evaluate(value, values) for word, value in call.keywords}
    if len(keywords) < len(call.keywords):
        raise InputError(f"{call.name} got the same keyword twice.")
    ends = {}
    for word, end in ENDS.items():
        if word in keywords and family.synonyms.get(word, word) not in family.parameters():
            if end in ends:
                raise InputError(f"{call.name} got its {end} bound twice.")
            ends[end] = keywords.pop(word)
    arguments = [evaluate(argument, values) for argument in call.arguments]
    component = Component(family.from_arguments(arguments, keywords), **ends)
    if ends:
        component = component.within(REAL)
    if ends and not everywhere(np.less(*component.support)):
        raise InputError(
            f"Truncation leaves nothing of {family.names[0]}: lower must be less than upper, and "
            "the range must overlap the family's own."
        )
    if ends and family.end_names == ("lower", "upper"):  # or its text would have each word twice
        return Component(family.from_arguments(component.support, {}))
    return component
