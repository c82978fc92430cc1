"""The runs that one call of a verb has: the fit, the user's refits, and those that it makes."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from priorscope.fits.pool.group import Group, grouped
from priorscope.fits.pool.joint import Joint, ends_under
from priorscope.fits.pool.member import FITTED, Member, own_member
from priorscope.fits.pool.points import Ratio
from priorscope.fits.pool.refits import Refit, as_refit
from priorscope.fits.pool.sampling import Plan, missing_sampler, new_run
from priorscope.fits.runs.run import Run
from priorscope.fits.runs.soundness import divergence
from priorscope.fits.samplers.backend import Values
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.pooling import PooledWeights
from priorscope.numerics.draws.tempering import tempering_power
from priorscope.numerics.draws.weights import systematic_resample
from priorscope.progress import Progress

T = TypeVar("T")

# A run serves at most this many posteriors. A sweep's others lie between them.
_MOST_SERVED = 8
# With fewer effective draws, a posterior's evidence is too rough to give it a share of a mixture.
_LEAST_TO_SHARE = 10
# A sampler seldom crosses between posteriors that share less of their mass: normals 4.5 sds apart.
_LEAST_OVERLAP = 0.025
_CLOUD = 2000


class Pool:
    """It only grows.

    Attributes
    ----------
    members : list of Member
        The fit's own run is the first, unless it diverged.
    runs, made : int
        How many runs of a sampler it may make, and has made. Failed ones count.
    """

    def __init__(self, run: Run, seed: int = 0) -> None:
        self.run, self.runs, self.seed, self.made = run, run.runs, seed, 0
        self.own, self.divergence = own_member(run), divergence(run)
        self._refits: list[Refit] = list(getattr(run, "refits", ()))
        self.members = [self.own] * (not self.divergence) + [each.member for each in self._refits]
        self._remembered: dict[Hashable, Any] = {}
        self._log_ratios: dict[tuple[Member, Member], Array] = {}
        self._failures: list[tuple[Ratio, Note]] = []
        self._is_open = True

    @classmethod
    def of(cls, run: Run, seed: int = 0) -> "Pool":
        """That of the call which is working on this run; outside any, a new one."""
        return getattr(run, "call_pool", None) or cls(run, seed)

    def remember(self, key: Hashable, find: Callable[[], T]) -> T:
        """For what is costly to find, and a sweep asks for at every point."""
        if key not in self._remembered:
            self._remembered[key] = find()
        return self._remembered[key]

    def take(self, other: Run) -> Refit:
        """A user's refit. It joins the pool if it can."""
        if not (refit := next((r for r in self._refits if r.source.draws is other.draws), None)):
            self._refits.append(refit := as_refit(self.run, other))
            if not (refit.apart or refit.failure):
                self.add(refit.member)
        return refit

    def close(self) -> None:
        """What a result works out later must not change what it has already given."""
        self._is_open = False

    def add(self, member: Member) -> None:
        self.members.append(member)
        vars(self).pop("groups", None)

    @property
    def is_one_run(self) -> bool:
        return self.members == [self.own]

    @property
    def may_grow(self) -> bool:
        return self._is_open and self.made < self.runs and self.run.has_model

    def serves(self, ratio: Ratio) -> bool:
        return any(group.serving(ratio) for group in self.groups)

    @cached_property
    def groups(self) -> list[Group]:
        known, members = self._log_ratios, self.members
        for pair in ((a, b) for a in members for b in members if (a, b) not in known):
            known[pair] = pair[0].log_ratio(pair[1].points)
        return grouped(members, [[known[a, b] for b in members] for a in members])

    def best(self, ratio: Ratio) -> tuple[Group, PooledWeights] | None:
        """The group that was made for a posterior, or else that which leaves it the most draws."""
        if not self.members or (ratio.needs_model and not self.run.attachment):
            return None
        groups = [group for group in self.groups if group.serving(ratio)] or self.groups
        return max(((g, g.weights(ratio)) for g in groups), key=lambda pair: pair[1].even_draws)

    def why_no_run(self, ratio: Ratio) -> Note | None:
        """Why no new run can be made for a posterior."""
        if self.run.has_model and not (self.run.attachment or self.may_grow):
            return Note("no_runs_left", runs=self.runs)
        if cause := self.run.attach() or Joint.why_not(self.run, ratio):
            return cause
        if failure := next((n for other, n in self._failures if ratio.is_same(other)), None):
            return Note("sampling_failed", cause=failure)
        attachment = self.run.attachment
        assert attachment
        if not (self.divergence or attachment.converged):
            return Note("start_not_converged")
        if not self.may_grow:
            return Note("no_runs_left", runs=self.runs)
        return missing_sampler(attachment.backend)

    def run_for(self, ratios: Sequence[Ratio]) -> None:
        """Make one run for as many of these as it can serve, and if it fails, a more careful one."""
        chosen, offsets = self._chosen(ratios)
        start = self._start(chosen, offsets)
        plan: Plan | None = Plan()
        assert self.run.attachment
        joint = Joint(self.run, chosen, offsets, not self.run.attachment.backend.is_differentiable)
        while plan:
            self.made += 1
            tell = Progress(f"sampling, run {self.made} of at most {self.runs}")
            found = new_run(joint, start, plan, np.random.default_rng([self.seed, self.made]), tell)
            if isinstance(found, Member):
                self.add(found)
                return
            if not (plan := plan.after(found) if self.may_grow else None):
                # The others may do better without the hardest.
                self._failures.append((chosen[0], found))

    def _chosen(self, ratios: Sequence[Ratio]) -> tuple[list[Ratio], Array]:
        """The hardest first, and others spread over the list. Each is weighted by 1 over its evidence."""
        found = [self._in_hand(ratio) for ratio in ratios]
        weights = [each for _, each in found]
        draws = [each.even_draws for each in weights]
        # A run on the widest support covers the narrower ones too.
        spans = [self._widened_span(ratio) for ratio in ratios]
        lead = min(range(len(ratios)), key=lambda i: (-spans[i], draws[i]))
        others = [
            i
            for i, (group, _) in enumerate(found)
            if i != lead
            and group is found[lead][0]
            and _overlap(weights[i], weights[lead]) > _LEAST_OVERLAP
            and self._fit_together(ratios[i], ratios[lead])
        ]
        if draws[lead] < _LEAST_TO_SHARE or not others:
            return [ratios[lead]], np.zeros(1)
        spread = np.unique(np.linspace(0, len(others) - 1, _MOST_SERVED - 1).round().astype(int))
        chosen = [lead, *(others[i] for i in spread)]
        return [ratios[i] for i in chosen], -np.array([weights[i].log_mean[0] for i in chosen])

    def _widened_span(self, ratio: Ratio) -> float:
        ends = ends_under(self.run, ratio) if ratio.widened else []
        return sum(np.arctan(high) - np.arctan(low) for _, (low, high) in ends)

    def _fit_together(self, one: Ratio, other: Ratio) -> bool:
        def support(ratio: Ratio) -> object:
            ends = [(selection.tolist(), ends) for selection, ends in ends_under(self.run, ratio)]
            return ends, [old.selection.tolist() for old in ratio.widened]

        return not (one.adds_hypers or other.adds_hypers) and support(one) == support(other)

    def _in_hand(self, ratio: Ratio) -> tuple[Group, PooledWeights]:
        """The fit's own draws will do to start from even if they diverged."""
        return self.best(ratio) or (self._own_group, self._own_group.weights(ratio))

    @cached_property
    def _own_group(self) -> Group:
        return grouped([self.own], [[FITTED(self.own.points)]])[0]

    def _start(self, ratios: Sequence[Ratio], offsets: Array) -> Values:
        """Draws in hand that lean towards the mixture, as far as they can and stay varied."""
        group = self._in_hand(ratios[0])[0]
        each = [
            group.weights(r).log_ratio + offset for r, offset in zip(ratios, offsets, strict=True)
        ]
        logs = np.fmax(np.logaddexp.reduce(each), -np.inf)
        if np.isfinite(logs).mean() < 0.05:
            logs = np.zeros(logs.size)
        weights = np.exp(tempering_power(logs, 1.0, 0.1) * (logs - logs.max()))
        return self.values(group.quantities, weights)

    def values(self, quantities: Quantities, weights: Array) -> Values:
        """The model's parameters at draws that are picked by these weights."""
        assert self.run.attachment
        chosen = systematic_resample(weights, np.random.default_rng(self.seed), _CLOUD)
        names = self.run.attachment.backend.shapes
        return {name: quantities.by_point(name)[chosen] for name in names}


def _overlap(first: PooledWeights, second: PooledWeights) -> float:
    return float(np.minimum(first.values, second.values).mean())
