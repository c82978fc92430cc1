"""The statements that must be run to know some values. A likelihood's loops are seldom among them."""

from collections.abc import Container, Iterable

from priorscope.language.stan import tree
from priorscope.language.stan.tree import Expression, Statement


class Slicer:
    def __init__(self, statements: list[tuple[Statement, tuple[Statement, ...]]]) -> None:
        self._outer = dict(statements)
        self._order = {statement: i for i, statement in enumerate(self._outer)}
        # By variable, the statements that set it; and by loop, those that leave it.
        self._setting: dict[str | Statement, list[Statement]] = {}
        for statement, outer in statements:
            keys: Iterable[str | Statement] = ()
            if isinstance(statement, tree.Declaration):
                keys = [statement.name]
            elif isinstance(statement, tree.Assignment):
                keys = tree.written(statement)
            elif tree.is_jump(statement):
                keys = [each for each in outer if isinstance(each, tree.Loop)][-1:]
            for key in keys:
                self._setting.setdefault(key, []).append(statement)

    def setting(self, name: str) -> list[Statement]:
        return self._setting.get(name, [])

    def comes_after(self, one: Statement, other: Statement) -> bool:
        return self._order[one] > self._order[other]

    def needed(
        self, places: Iterable[Statement], nodes: Iterable[Expression], given: Container[str]
    ) -> tuple[set[Statement], set[str]]:
        """To come to the `places` and work out the `nodes`: the statements, and the variables that they read."""
        chosen = set(places)
        names = {name for node in nodes for name in node.variables}
        waiting = [outer for place in chosen for outer in self._outer[place]]
        waiting += [each for name in names if name not in given for each in self.setting(name)]
        while waiting:
            if (statement := waiting.pop()) in chosen:
                continue
            chosen.add(statement)
            read = {name for node in statement.reads for name in node.variables} - names
            names |= read
            waiting += [*self._outer[statement][-1:], *self._setting.get(statement, ())]
            waiting += [each for name in read if name not in given for each in self.setting(name)]
        return chosen, names
