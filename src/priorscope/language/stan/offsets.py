"""Telling a non-centred hierarchy's standard scores, by what they are multiplied with."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from priorscope.language.stan import tree
from priorscope.language.stan.flow import Flow
from priorscope.language.stan.library import REARRANGING, SIZES
from priorscope.language.stan.tree import DENSITY, Expression, Statement

# Their first two arguments are multiplied or divided.
_PRODUCTS = ("*", ".*", "/", "./", "diag_pre_multiply", "diag_post_multiply", "fma")
# A scale may be applied after these as well as before.
_LINEAR = (tree.INDEX, tree.NEGATIVE, "cumulative_sum", *REARRANGING)


def is_only_scaled(flow: Flow, name: str, apart_from: Collection[int]) -> bool:
    """Whether it is used, and always times a scale. `apart_from` has the ids of calls to skip.

    A scale that the likelihood also has by itself, as the noise's, is learnt there and only sets the units.
    """
    nodes = (node for each, _ in flow.statements for whole in each.reads for node in whole.walk())
    of_data = (n for n in nodes if n.parts and DENSITY.fullmatch(n.name) and flow.of(n).is_observed)
    arguments = (flow.of(part).parameters for node in of_data for part in node.parts[2:])
    bare = {each for names in arguments if name not in names for each in names}
    return _Search(flow, name, apart_from, bare).is_only_scaled


class _Search(NamedTuple):
    flow: Flow
    name: str
    skipped: Collection[int]
    bare: Collection[str]

    @property
    def is_only_scaled(self) -> bool:
        uses = [
            use
            for statement, _ in self.flow.statements
            for node in statement.reads
            for use in self._uses(node, self._is_scaled_later(statement))
        ]
        return bool(uses) and all(uses)

    def _is_scale(self, node: Expression) -> bool:
        sources = self.flow.of(node)
        return bool(sources.parameters.difference(self.bare)) and not sources.is_signed

    def _is_scaled_later(self, statement: Statement) -> bool:
        """As in u = z; u *= tau."""
        if not isinstance(statement, tree.Assignment) or statement.operator:
            return False
        return any(
            other.operator in _PRODUCTS and self._is_scale(other.value)
            for other in self.flow.assignments[statement.target.base.name]
        )

    def _uses(self, node: Expression, is_scaled: bool) -> Iterator[bool]:
        if node.is_variable and node.name == self.name:
            yield is_scaled
        if id(node) in self.skipped or node.name in SIZES:
            return
        for i, part in enumerate(node.parts):
            if self.name not in part.variables:
                continue
            called = [*self.flow.called(node.name, [*map(self.flow.of, node.parts)])]
            if called and part.base.name == self.name:
                for function, inner in called:
                    yield self._replace(flow=inner, name=function.arguments[i]).is_only_scaled
            elif node.name in _PRODUCTS and i < 2 <= len(node.parts):
                yield from self._uses(part, is_scaled or self._is_scale(node.parts[1 - i]))
            else:
                yield from self._uses(part, is_scaled and node.name in _LINEAR)
