"""Telling a non-centred hierarchy's standard scores, by what they are multiplied with."""

from collections.abc import Collection, Iterator

from priorscope.language.stan import tree
from priorscope.language.stan.flow import Flow
from priorscope.language.stan.library import REARRANGING, SIZES
from priorscope.language.stan.tree import Expression, Statement

# Their first two arguments are multiplied or divided.
_PRODUCTS = ("*", ".*", "/", "./", "diag_pre_multiply", "diag_post_multiply", "fma")
# A scale may be applied after these as well as before.
_LINEAR = (tree.INDEX, tree.NEGATIVE, "cumulative_sum", *REARRANGING)


def is_only_scaled(flow: Flow, name: str, apart_from: Collection[int] = ()) -> bool:
    """Whether it is used, and always times a scale. `apart_from` has the ids of calls to skip."""
    uses = [
        use
        for statement, _ in flow.statements
        for node in statement.reads
        for use in _uses(flow, name, node, _is_scaled_later(flow, statement), apart_from)
    ]
    return bool(uses) and all(uses)


def _is_scale(flow: Flow, node: Expression) -> bool:
    sources = flow.of(node)
    return bool(sources.parameters) and not sources.is_signed


def _is_scaled_later(flow: Flow, statement: Statement) -> bool:
    """As in u = z; u *= tau."""
    if not isinstance(statement, tree.Assignment) or statement.operator:
        return False
    return any(
        other.operator in _PRODUCTS and _is_scale(flow, other.value)
        for other in flow.assignments[statement.target.base.name]
    )


def _uses(
    flow: Flow, name: str, node: Expression, is_scaled: bool, skipped: Collection[int]
) -> Iterator[bool]:
    if node.is_variable and node.name == name:
        yield is_scaled
    if id(node) in skipped or node.name in SIZES:
        return
    for i, part in enumerate(node.parts):
        if name not in part.variables:
            continue
        if part.base.name == name and (
            called := [*flow.called(node.name, [*map(flow.of, node.parts)])]
        ):
            yield from (is_only_scaled(inner, function.arguments[i]) for function, inner in called)
        elif node.name in _PRODUCTS and i < 2 <= len(node.parts):
            has_scale = is_scaled or _is_scale(flow, node.parts[1 - i])
            yield from _uses(flow, name, part, has_scale, skipped)
        else:
            yield from _uses(flow, name, part, is_scaled and node.name in _LINEAR, skipped)
