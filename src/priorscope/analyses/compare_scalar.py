"""`compare` for one-parameter models: how far apart two priors' posteriors are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from priorscope.analyses.result import Result, field, labels_column
from priorscope.analyses.verdict import verdict
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Numbers, anywhere, select
from priorscope.numerics.distribution import Distribution, quiet
from priorscope.numerics.pair import Pair, UpperBounds
from priorscope.priors.build import PriorLike
from priorscope.priors.families import Flat
from priorscope.priors.prior import Prior


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The distance between two posteriors. Pairs are in the order (prior, alternative).

    Attributes:
        distance: The Wasserstein-1 distance, in the parameter's units.
        error: A bound on the distance's numerical error.
        lower_bound: The difference of the posterior means.
        relative: The distance over `width`.
        width: The first posterior's sd, or half its 68% interval if its tails are heavy.
    """

    model: ScalarModel
    priors: tuple[Prior, Prior]
    distance: Numbers
    error: Numbers
    lower_bound: Numbers
    relative: Numbers
    width: Numbers
    reliable: Numbers
    thresholds: tuple[float, float]
    notes: tuple[str, ...]
    _pair: Pair

    verb = "compare"

    @property
    def method(self) -> str:
        return self._pair.method

    @property
    def posteriors(self) -> tuple[Distribution, Distribution]:
        return self._pair.posteriors

    @cached_property
    def verdict(self) -> Any:
        return field(verdict(self.relative, self.thresholds))

    @property
    def upper_bounds(self) -> Mapping[str, Numbers]:
        """Theorem 1's bound, its variance form, and the paper's closed form; infinite if none."""
        return MappingProxyType(self._upper_bounds)

    @cached_property
    def upper_bound(self) -> Numbers:
        return field(np.minimum.reduce(list(self._upper_bounds.values())))

    @property
    def monotone(self) -> Numbers:
        """Whether the priors' ratio is monotone, so that the distance equals `lower_bound`."""
        return field(self._theorem.monotone)

    @cached_property
    @quiet
    def log_evidence_ratio(self) -> Numbers:
        """The log of the alternative's evidence over the prior's; NaN if one is improper."""
        proper = all(prior.proper for prior in self.priors)
        return field(
            select(self.reliable, self._pair.log_evidence_ratio() if proper else np.nan, np.nan)
        )

    @cached_property
    @quiet
    def _theorem(self) -> UpperBounds:
        return self._pair.upper_bounds()

    @cached_property
    @quiet
    def _upper_bounds(self) -> dict[str, Numbers]:
        # Where a bound is tight, rounding could leave it a hair below the distance.
        stein = np.maximum(self._theorem.stein, self.distance)
        return {
            "stein": field(stein),
            "variance": field(np.maximum(self._theorem.variance, stein)),
            "closed_form": field(
                np.maximum(self.model.closed_form_bound(*self.priors), self.distance)
            ),
        }

    def _columns(self) -> Mapping[str, Any]:
        labels = self.model.batch.labels
        columns = {} if labels is None else {"label": labels_column(labels)}
        names = (
            "distance",
            "error",
            "relative",
            "verdict",
            "reliable",
            "lower_bound",
            "upper_bound",
        )
        columns |= {name: getattr(self, name) for name in names}
        columns |= {f"upper_bounds_{name}": bound for name, bound in self._upper_bounds.items()}
        columns |= {
            name: getattr(self, name) for name in ("monotone", "log_evidence_ratio", "method")
        }
        for when, posterior in zip(("before", "after"), self.posteriors, strict=True):
            summary = (posterior.mean(), posterior.std(), *posterior.interval(0.95))
            for name, values in zip(("mean", "sd", "low", "high"), summary, strict=True):
                columns[f"{name}_{when}"] = select(self.reliable, values, np.nan)
        return columns | {k: v for k, v in self.model.batch.values.items() if k != "function"}

    def _context(self) -> Mapping[str, Any]:
        return {
            "model": repr(self.model),
            "parameter": self.model.parameter,
            "prior": echo(self.priors[0]),
            "alternative": echo(self.priors[1]),
            "thresholds": self.thresholds,
        }


@quiet
def compare_scalar(
    model: ScalarModel, prior: PriorLike, alternative: PriorLike, thresholds: tuple[float, float]
) -> Comparison:
    priors = model.resolve(prior), model.resolve(alternative)
    pair = model.pair(*priors)
    distance, error, lower = pair.distance()
    width = pair.width()
    reliable = (error <= 1e-4 * distance + 1e-7 * width) & (distance < np.inf) & (width > 0)
    notes = [*model.notes, *cut_notes(*priors)]
    if anywhere(withheld := np.logical_not(reliable)):
        notes.append(_withheld_note(model, withheld))
        distance, error, lower = (select(reliable, v, np.nan) for v in (distance, error, lower))
    distance = select(lower > distance, lower, distance)
    numbers = map(field, (distance, error, lower, distance / width, width, reliable))
    return Comparison(model, priors, *numbers, thresholds, tuple(notes), pair)  # type: ignore[call-arg]


def echo(prior: Prior) -> dict[str, Any]:
    """A prior as it was understood."""
    return {"text": str(prior), "interval": prior.interval(0.95) if prior.proper else None}


def cut_notes(*priors: Prior) -> list[str]:
    return [
        f"The prior {prior} reaches past the parameter's range, so it was cut to "
        f"{prior.limits[0]:g} to {prior.limits[1]:g} and renormalised."
        for prior in priors
        if prior.is_cut and prior.components[0].family != Flat()
    ]


def _withheld_note(model: ScalarModel, withheld: Numbers) -> str:
    where = ""
    if model.batch.shape:
        where = (
            f" in {withheld.sum()} row(s), first {model.batch.name_row(int(withheld.argmax()))},"
        )
    return (
        f"The result is withheld{where} because its numerical error is too large: the densities "
        "are too noisy or too extreme for double precision. Centre and rescale the parameter, and "
        "compute any function of your own in logs."
    )
