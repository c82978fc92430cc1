"""The terms of a Stan program's log density that are not plainly its likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from priorscope.language.stan import tree
from priorscope.language.stan.flow import Flow, Sources, together
from priorscope.language.stan.tree import ADDS, DENSITY, TAIL, Expression, Statement, Tree

TARGETS = ("target", "jacobian")
# A "total" is a variable that gathers terms, as `lprior` does. A "tail" may normalise a prior.
# What is "like data" may be a likelihood that is written out by hand.
# A "mirror", such as 0 ~ normal(b, 1), may be an observation or a prior written backwards.
Kind = Literal["prior", "tail", "total", "like data", "mirror", "unclear"]
_SYMMETRIC = ("normal", "cauchy", "student_t", "double_exponential", "logistic", "von_mises")


@dataclass(frozen=True, eq=False)
class Term:
    """`node`, times the sign and the factors, which depend on no parameter."""

    kind: Kind
    node: Expression
    sign: int
    factors: tuple[Expression, ...]
    sources: Sources
    statement: Statement
    outer: tuple[Statement, ...]

    @property
    def densities(self) -> tuple[Expression, ...]:
        """Of a prior: its one call, or those that it mixes."""
        return self.node.parts[1:] if self.node.name == "log_mix" else (self.node,)

    @property
    def variate(self) -> Expression:
        return self.densities[0].parts[0]


class _Part(NamedTuple):
    node: Expression
    sign: int = 1
    factors: tuple[Expression, ...] = ()


class Terms:
    """Attributes
    ----------
    totals : set of str
        The variables that carry terms to the target.
    by_statement : dict
    """

    def __init__(self, program: Tree, flow: Flow) -> None:
        self._flow = flow
        self._types = {
            s.name: s.type for s, _ in flow.statements if isinstance(s, tree.Declaration)
        }
        self._assignments = flow.assignments
        self._targets = {name for name in TARGETS if name not in self._types}
        self.totals = self._find_totals()
        self.by_statement = {
            statement: terms
            for statement, outer in flow.statements
            if (terms := [*self._added(statement, outer), *self._hidden(statement, outer)])
        }

    def __iter__(self) -> Iterator[Term]:
        return (term for terms in self.by_statement.values() for term in terms)

    def receiver(self, statement: Statement) -> str:
        """The variable that a statement gives terms to, if any."""
        if isinstance(statement, tree.Assignment):
            name = statement.target.base.name
            return "target" if name in self._targets else name if name in self.totals else ""
        return "target" if isinstance(statement, tree.Tilde) else ""

    def _find_totals(self) -> set[str]:
        found, waiting = set[str](), list(self._targets)
        while waiting:
            for statement in self._assignments.get(waiting.pop(), ()):
                for node, _, factors in self._parts(_Part(statement.value)):
                    name = node.base.name
                    if name not in found and not factors and self._gathers(node.base):
                        found.add(name)
                        waiting.append(name)
        return found

    def _gathers(self, node: Expression) -> bool:
        if not (node.is_variable and (declared := self._types.get(node.name))):
            return False
        sources, rank = self._flow.of(node), len(declared.lengths + declared.sizes)
        return bool(sources.variates or (sources.is_observed and not rank)) and all(
            each.operator in ("", "+", "-")
            and (
                max(len(each.target.parts) - 1, 0) == rank
                or not self._flow.of(each.value).parameters
            )
            for each in self._assignments.get(node.name, ())
        )

    def _parts(self, whole: _Part) -> Iterator[_Part]:
        node, sign, factors = whole
        if node.name in ("+", "-", tree.NEGATIVE, "sum") and node.parts:
            for part in node.parts[:-1]:
                yield from self._parts(_Part(part, sign, factors))
            flips = node.name in ("-", tree.NEGATIVE)
            yield from self._parts(_Part(node.parts[-1], -sign if flips else sign, factors))
            return
        for factor, rest in (node.parts, node.parts[::-1]) if node.name == "*" else ():
            if factor.name == tree.NEGATIVE:
                factor, sign = factor.parts[0], -sign
            if not self._flow.of(factor).parameters and self._is_about_one_variate(rest):
                yield _Part(rest, sign, (*factors, factor))
                return
            sign = whole.sign
        yield whole

    @staticmethod
    def _is_about_one_variate(node: Expression) -> bool:
        return bool(node.parts and (DENSITY.fullmatch(node.name) or TAIL.fullmatch(node.name)))

    def _added(self, statement: Statement, outer: tuple[Statement, ...]) -> Iterator[Term]:
        if isinstance(statement, tree.Tilde):
            parts = [_Part(statement.density)]
        elif isinstance(statement, tree.Assignment) and self.receiver(statement):
            parts = list(
                self._parts(_Part(statement.value, -1 if statement.operator == "-" else 1))
            )
        else:
            return
        control = self._flow.control(outer)
        is_beside_data = any(self._flow.of(part.node).is_observed for part in parts)
        for part in parts:
            sources = together([self._flow.of(part.node), control._replace(is_observed=False)])
            if kind := self._kind(part, sources, is_beside_data):
                yield Term(kind, *part, sources, statement, outer)

    def _kind(self, part: _Part, sources: Sources, is_beside_data: bool) -> Kind | None:
        """None for a constant, or for the likelihood."""
        node = part.node
        if node.base.is_variable and node.base.name in self.totals and not part.factors:
            return "total"
        if not sources.parameters:
            return None
        if self._is_prior(node):
            return "prior"
        if node.parts and TAIL.fullmatch(node.name) and not self._flow.of(node.parts[0]).parameters:
            return "tail" if part.sign < 0 else None  # a tail that is added is censored data
        if sources.is_observed and not sources.variates:
            return "like data" if sources.loose else "mirror" if self._is_mirror(node) else None
        # As in log(p[y[n]]). Indexes alone are not enough, since a prior on a graph has those.
        is_picked_chance = sources.is_picked and node.name in ("log", "log_sum_exp")
        return "like data" if sources.has_data or is_beside_data or is_picked_chance else "unclear"

    def _is_mirror(self, node: Expression) -> bool:
        is_symmetric = node.name.rpartition("_")[0] in _SYMMETRIC and node.parts[2:]
        return bool(
            is_symmetric and not node.parts[0].variables and node.parts[-2].base.is_variable
        )

    def _is_prior(self, node: Expression) -> bool:
        if node.name == "log_mix" and len(node.parts) == 3:
            first, second = node.parts[1:]
            # Dropped constants would change the weights.
            are_whole = all(p.name.endswith("_lpdf") and self._is_prior(p) for p in (first, second))
            return are_whole and first.parts[0] == second.parts[0]
        if not (node.parts and DENSITY.fullmatch(node.name)):
            return False
        variate = self._flow.of(node.parts[0])
        return bool(variate.parameters) and not variate.has_data

    def _hidden(self, statement: Statement, outer: tuple[Statement, ...]) -> Iterator[Term]:
        """What functions add by themselves, and rejections, which cut the priors."""
        for node in (node for whole in statement.reads for node in whole.walk() if node.parts):
            if node.name == "reject":
                sources = self._flow.control(outer)
            elif ADDS.fullmatch(node.name):
                sources = self._flow.of(node)
            else:
                continue
            if sources.parameters:
                kind: Kind = "like data" if sources.is_observed else "unclear"
                yield Term(kind, node, 1, (), sources, statement, outer)
