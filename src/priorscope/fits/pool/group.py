"""Runs that overlap, as one set of draws that can be weighted to any posterior among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from priorscope.fits.files.draws import Variable
from priorscope.fits.files.storage import loaded
from priorscope.fits.pool.member import Member
from priorscope.fits.pool.points import Ratio
from priorscope.fits.runs.run import map_in_order
from priorscope.fits.variables.quantities import Quantities
from priorscope.numerics.arrays import Array
from priorscope.numerics.draws.ordered import health
from priorscope.numerics.draws.pooling import PooledWeights, Pooling, linked


@dataclass(frozen=True, eq=False)
class Group:
    members: Sequence[Member]
    pooling: Pooling

    @cached_property
    def quantities(self) -> Quantities:
        return joined([member.points.quantities for member in self.members])

    @property
    def method(self) -> str:
        return self.members[-1].method

    def has(self, member: Member) -> bool:
        return member in self.members

    def weights(self, ratio: Ratio) -> PooledWeights:
        return self.pooling.weights(np.hstack([ratio(member.points) for member in self.members]))

    def serving(self, ratio: Ratio) -> list[Member]:
        return [member for member in self.members if any(map(ratio.is_same, member.serves))]

    def r_hats(self, selection: Array | None) -> list[Array]:
        """For each of the user's refits among these runs, that of the selected quantities."""
        return [
            map_in_order(each.points.quantities, partial(health, each.chains), selection)["r_hat"]
            for each in self.members
            if each.is_users
        ]

    def log_evidence(self, weights: PooledWeights) -> tuple[float, float]:
        """Of the posterior with these weights, through the bridge estimate of a run's own."""
        for run, member in reversed([*enumerate(self.members)]):
            if member.log_evidence:
                own = self.pooling.weights(self.pooling.log_priors[run])
                (value, error), (more, other) = member.log_evidence(), weights.log_mean_over(own)
                return value + more, float(np.hypot(error, other))
        return np.nan, np.nan


def grouped(members: Sequence[Member], log_ratios: Sequence[Sequence[Array]]) -> list[Group]:
    """`log_ratios[i][j]` is member i's at member j's draws. The first group has the first member."""
    labels, offsets = linked(log_ratios)
    groups = []
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label).tolist()
        logs = [[log_ratios[i][j] for j in own] for i in own]
        pooling = Pooling(logs, offsets[own], [members[i].chains for i in own])
        groups.append(Group([members[i] for i in own], pooling))
    return groups


def joined(parts: Sequence[Quantities]) -> Quantities:
    """Each one's draws in turn, as one chain."""
    if len(parts) == 1:
        return parts[0]
    return Quantities(
        {
            name: Variable(_Joined([part.variables[name].values for part in parts]), first.coords)
            for name, first in parts[0].variables.items()
        }
    )


class _Joined:
    """Arrays shaped (chain, draw, ...). Like a file's, they are read only a slab at a time."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self._parts = parts
        self.shape = (1, sum(part.shape[0] * part.shape[1] for part in parts), *parts[0].shape[2:])
        self.ndim = len(self.shape)

    def __getitem__(self, index: tuple[Any, ...]) -> Array:
        slabs = (loaded(part[:, :, *index[2:]]) for part in self._parts)
        return np.concatenate([slab.reshape(-1, *slab.shape[2:]) for slab in slabs])[None][
            index[:2]
        ]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[:, :], dtype=dtype)
