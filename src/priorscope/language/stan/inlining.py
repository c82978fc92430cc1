"""Rewriting a program's priors in their plainest form: out of its own functions, choices and aliases."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

from priorscope.language.stan import tree
from priorscope.language.stan.expressions import MOST_NESTING, MOST_OPERATIONS
from priorscope.language.stan.flow import Flow
from priorscope.language.stan.tree import ADDS, DENSITY, Expression, Function, Statement, Tree

_ROUNDS, _MOST_NODES = 3, 20_000


class _LeftAsItIs(Exception):
    pass


def inlined(program: Tree) -> tuple[Tree, Flow]:
    flow, budget = Flow.of_model(program), [_MOST_NODES]
    for _ in range(_ROUNDS):
        inliner = _Inliner(program, flow, budget)
        names = "transformed parameters", "model"
        blocks = {name: tuple(map(inliner.rewritten, program.blocks[name])) for name in names}
        if not inliner.count:
            break
        program = Tree(program.functions, program.blocks | blocks)
        flow = Flow.of_model(program)
    return program, flow


class _Inliner:
    def __init__(self, program: Tree, flow: Flow, budget: list[int]) -> None:
        self._program, self._flow, self._budget, self.count = program, flow, budget, 0

    def rewritten(self, statement: Statement) -> Statement:
        match statement:
            case tree.Assignment(line, receiver, "+", Expression("+", parts)) if any(
                map(self._holding_a_prior, statement.value.walk())
            ):
                each = (tree.Assignment(line, receiver, "+", part) for part in parts or ())
                return tree.Block(line, tuple(map(self.rewritten, each)))
            case tree.Assignment(
                line, receiver, "+", Expression(tree.CHOICE, (condition, *choices))
            ) if self._flow.of(statement.value).variates:
                self.count += 1
                return tree.If(
                    line, condition, *(tree.Assignment(line, receiver, "+", c) for c in choices)
                )
            case tree.Loop() if self._runs_through_a_parameter(statement):
                return self._by_index(statement)
            case tree.Assignment(_, receiver, "+", call):
                pass
            case tree.Tilde(_, call, None, None):
                receiver = Expression("target")
            case tree.Action(_, call) if ADDS.fullmatch(call.name):
                receiver = Expression("target")
            case _:
                return _rebuilt(statement, self.rewritten, lambda node: node)
        if not (function := self._holding_a_prior(call)):
            return statement
        # No Stan name has a space, so the function's own variables can't meet the caller's.
        own = (
            s
            for s, _ in tree.within((function.body,))
            if isinstance(s, tree.Declaration | tree.Loop)
        )
        names = {s.name: Expression(f"{s.name} {self._budget[0]}") for s in own if s.name}
        for name, is_whole, given in zip(
            function.arguments, function.whole[1:], call.parts, strict=True
        ):
            promoted = replace(
                given, name=tree.AS_REAL, arguments=(given,), value=None, depth=given.depth + 1
            )
            names[name] = given if is_whole or self._flow.of(given).parameters else promoted
        try:
            body = _returning(function.body.inner, receiver, 0)
            found = self._renamed(tree.Block(statement.line, body), names, statement.line)
        except _LeftAsItIs:
            return statement
        self.count += 1
        return found

    def _runs_through_a_parameter(self, loop: tree.Loop) -> bool:
        """A matrix is run through element by element, and indexed row by row."""
        declared = self._program.declared("parameters").get(loop.over.name)
        if not (loop.name and loop.over.is_variable and declared):
            return False
        return bool(declared.type.lengths) or len(declared.type.sizes) == 1

    def _by_index(self, loop: tree.Loop) -> Statement:
        index, size = Expression(f"{loop.name} index"), Expression("size", (loop.over,))
        element = Expression(tree.INDEX, (loop.over, index), text=loop.name, depth=2)
        try:
            body = self._renamed(loop.body, {loop.name: element}, loop.line)
        except _LeftAsItIs:
            return loop
        self.count += 1
        return tree.Loop(
            loop.line, index.name, Expression(tree.BETWEEN, (Expression(value=1), size)), body
        )

    def _holding_a_prior(self, call: Expression) -> Function | None:
        functions = self._program.called(call.name, len(call.parts))
        if len(functions) != 1 or not (found := self._flow.of(call)).variates or found.is_observed:
            return None
        inside = (
            n for s, _ in tree.within((functions[0].body,)) for e in s.reads for n in e.walk()
        )
        return (
            functions[0]
            if any(DENSITY.fullmatch(n.name) or ADDS.fullmatch(n.name) for n in inside)
            else None
        )

    def _renamed(
        self, statement: Statement, names: Mapping[str, Expression], line: int
    ) -> Statement:
        found = _rebuilt(
            statement,
            lambda inner: self._renamed(inner, names, line),
            lambda node: self._substituted(node, names)[0],
        )
        if isinstance(found, tree.Declaration | tree.Loop) and found.name in names:
            found = replace(found, name=names[found.name].name)
        return replace(found, line=line)

    def _substituted(
        self, node: Expression, names: Mapping[str, Expression]
    ) -> tuple[Expression, int]:
        """With its number of nodes."""
        if node.is_variable:
            found = names.get(node.name, node)
            size = sum(1 for _ in found.walk())
        else:
            parts = [self._substituted(part, names) for part in node.parts]
            depth, size = 1 + max((p.depth for p, _ in parts), default=0), 1
            text = re.sub(r"[A-Za-z]\w*", lambda word: _shown(word[0], names), node.text)
            arguments = tuple(part for part, _ in parts) if parts else node.arguments
            found = replace(node, arguments=arguments, text=text, depth=depth)
        self._budget[0] -= size
        if self._budget[0] < 0 or found.depth > MOST_OPERATIONS:
            raise _LeftAsItIs
        return replace(found, text=found.text or node.text), size


def _shown(word: str, names: Mapping[str, Expression]) -> str:
    if not (given := names.get(word)) or not given.text:
        return word
    given = given.parts[0] if given.name == tree.AS_REAL else given
    return given.text if given.base.depth == 1 or given.name[0].isalpha() else f"({given.text})"


def _returning(
    body: tuple[Statement, ...], receiver: Expression, depth: int
) -> tuple[Statement, ...]:
    """The same statements, adding to `receiver` what they would return, and doing no more."""
    for i, statement in enumerate(body):
        if not any(_is_return(each) for each, _ in tree.within((statement,))):
            continue
        before, line, rest = body[:i], statement.line, body[i + 1 :]
        if isinstance(statement, tree.Action):
            return (
                *before,
                *(tree.Assignment(line, receiver, "+", v) for v in statement.call.parts),
            )
        if depth > MOST_NESTING or isinstance(statement, tree.Loop):
            raise _LeftAsItIs
        if not isinstance(statement, tree.If):
            return (*before, *_returning((*statement.inner, *rest), receiver, depth + 1))
        # What follows goes to the one branch that may reach it.
        ends = [_always_returns(branch) for branch in statement.inner]
        if rest and not any(ends):
            raise _LeftAsItIs
        then, otherwise = (
            tree.Block(line, _returning((branch, *(() if is_end else rest)), receiver, depth + 1))
            for branch, is_end in zip(statement.inner, ends, strict=True)
        )
        return (*before, tree.If(line, statement.condition, then, otherwise))
    return body


def _is_return(statement: Statement) -> bool:
    return isinstance(statement, tree.Action) and statement.call.name == "return"


def _always_returns(statement: Statement) -> bool:
    if isinstance(statement, tree.If):
        return all(map(_always_returns, statement.inner))
    is_block = isinstance(statement, tree.Block)
    return any(map(_always_returns, statement.inner)) if is_block else _is_return(statement)


def _rebuilt(statement: Statement, of_statement: Any, of_expression: Any) -> Statement:
    """With each statement and expression in its fields changed."""

    def changed(part: Any) -> Any:
        if isinstance(part, Statement):
            return of_statement(part)
        if isinstance(part, Expression):
            return of_expression(part)
        if isinstance(part, tree.Type):
            return tree.Type(*map(changed, part))
        return tuple(map(changed, part)) if isinstance(part, tuple) else part

    return type(statement)(*(changed(getattr(statement, each.name)) for each in fields(statement)))
