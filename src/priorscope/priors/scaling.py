"""A prior k times as wide: θ → kθ if θ is positive, and otherwise about each component's location.

Truncation marks the parameter's range, so it stays where it is.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from priorscope.language.syntax import Call, Chain, Node, Number
from priorscope.numerics.arrays import Numbers
from priorscope.priors.family import Family
from priorscope.priors.mixture import Component
from priorscope.priors.text import family_named, is_distribution


def is_positive(parts: Sequence[Component], low: Numbers, high: Numbers) -> bool:
    """Between two ends, as on a probability, a family that has a location keeps it."""
    is_located = any(part.family.location_name for part in parts)
    return bool(np.min(low) >= 0 and (np.min(high) == np.inf or not is_located))


def have_scales(parts: Sequence[Component]) -> bool:
    return all(part.family.proper and part.family.units for part in parts)


def scaled_component(part: Component, factor: float, positive: bool) -> Component:
    family = part.family
    numbers: dict[str, Node] = {name: Number(getattr(family, name)) for name in family.parameters()}
    scaled = _scaled_arguments(type(family), numbers, factor, positive)
    values = {name: node.value for name, node in scaled.items() if isinstance(node, Number)}
    return replace(part, family=family.from_arguments((), values))


def scaled_tree(node: Node, factor: float, positive: bool) -> Node:
    """For a prior whose arguments name other quantities."""
    if isinstance(node, Chain):
        rest = tuple((operator, scaled_tree(n, factor, positive)) for operator, n in node.rest)
        return Chain(scaled_tree(node.first, factor, positive), rest)
    if not (isinstance(node, Call) and is_distribution(node)):
        return node
    kind = family_named(node.name)
    unnamed = kind.parameters()[: len(node.arguments)]
    named = [kind.synonyms.get(word.casefold(), word.casefold()) for word, _ in node.keywords]
    nodes = [*node.arguments, *(value for _, value in node.keywords)]
    arguments = dict(zip(unnamed + named, nodes, strict=True))
    if kind.log_location and kind.log_location not in arguments:
        named.append(kind.log_location)
        arguments[kind.log_location] = Number(0.0)
    scaled = _scaled_arguments(kind, arguments, factor, positive)
    keywords = tuple((name, scaled[name]) for name in named)
    return Call(node.name, tuple(scaled[name] for name in unnamed), keywords)


def _scaled_arguments(
    kind: type[Family], arguments: dict[str, Node], factor: float, positive: bool
) -> dict[str, Node]:
    scaled = dict(arguments)
    if kind.end_names and kind.any_sign and not positive:
        low, high = (arguments[name] for name in kind.end_names)
        own, other = Number((1 + factor) / 2), Number((1 - factor) / 2)
        for name, near, far in zip(kind.end_names, (low, high), (high, low), strict=True):
            scaled[name] = _joined(_joined(own, "*", near), "+", _joined(other, "*", far))
        return scaled
    for name, node in arguments.items():
        if name == kind.log_location:
            scaled[name] = _joined(node, "+", Number(float(np.log(factor))))
        elif name in kind.units and (positive or name != kind.location_name):
            scaled[name] = times(factor ** kind.units[name], node)
    return scaled


def times(factor: float, node: Node) -> Node:
    """Twice 0.07*sigma is written 0.14*sigma."""
    if isinstance(node, Chain) and node.rest[0][0] in "*/":
        if isinstance(node.first, Number):
            return Chain(Number(factor * node.first.value), node.rest)
        return Chain(Number(factor), (("*", node.first), *node.rest))
    return _joined(Number(factor), "*", node)


def _joined(first: Node, operator: str, second: Node) -> Node:
    if isinstance(first, Number) and isinstance(second, Number):
        return Number(first.value * second.value if operator == "*" else first.value + second.value)
    return Chain(first, ((operator, second),))
