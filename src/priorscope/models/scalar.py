"""What all one-parameter models share: choosing between closed forms and quadrature."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from scipy import special

from priorscope.errors import InputError
from priorscope.language.arithmetic import evaluate, is_linear, names_in
from priorscope.language.decisions import Event, require_names
from priorscope.language.syntax import Node
from priorscope.models import events, means
from priorscope.models.base import Evidence, require_proper
from priorscope.models.exact import OneNumberModel
from priorscope.models.planning.sampling import Sampling
from priorscope.models.tilts import QuadratureTilts, Tilts
from priorscope.numerics.arrays import EPS, Numbers, everywhere, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import Interval, Kernel, Landmark, Points
from priorscope.numerics.pair import Pair, Rows, RowwiseDistribution, RowwisePair
from priorscope.numerics.quadrature.mesh import Divergent
from priorscope.numerics.quadrature.pair import MeshPair
from priorscope.numerics.quadrature.tabulated import tabulate
from priorscope.numerics.quadrature.target import Target
from priorscope.priors import build
from priorscope.priors.family import Family
from priorscope.priors.scalar import ScalarPrior

T = TypeVar("T")


class Part(NamedTuple):
    prior: ScalarPrior
    before: float
    after: Numbers
    posterior: Distribution


class ScalarModel(OneNumberModel):
    """A likelihood for one parameter, or a batch of them.

    A new model needs `parameter`, `support` and `kernel`.
    """

    support: Interval
    references: ClassVar[Mapping[str, Family]] = {}
    # The value that means no effect, if there is one.
    no_effect: ClassVar[float | None] = None
    # What decisions call the parameter and its transforms.
    names: ClassVar[events.Names] = (("theta", np.positive),)

    @abstractmethod
    def kernel(self, **summaries: float) -> Kernel:
        """The likelihood of one row, as a function of the parameter."""

    @property
    def arms(self) -> Mapping[str, "ScalarModel"]:
        return {self.places[0]: self}

    def resolve(self, prior: build.PriorLike) -> ScalarPrior:
        """The prior on this model's parameter: reference priors spelled out, and cut to range."""
        return _resolved(build.scalar_prior(self._unnamed(prior)), self.support, type(self))

    def _unnamed(self, prior: Any) -> build.PriorLike:
        return self.by_place(prior)[self.places[0]] if isinstance(prior, dict) else prior

    def exact_posterior(self, prior: ScalarPrior) -> Distribution | None:
        """The posterior in closed form, if the prior is conjugate."""
        return None

    def posterior(self, prior: ScalarPrior) -> Distribution:
        if exact := self.exact_posterior(prior):
            return exact

        def solve(row: int) -> Distribution:
            return self._on_row(row, [prior], lambda kernel: tabulate(prior.target(kernel)))

        if not self.batch.shape:
            return solve(0)
        return RowwiseDistribution(self._rows(solve), prior.support())

    def pair(self, first: ScalarPrior, second: ScalarPrior) -> Pair:
        def solve(row: int) -> Pair:
            pair = self._on_row(row, [first, second], lambda k: _PriorPair(k, first, second))
            for prior, posterior in zip((first, second), pair.posteriors, strict=True):
                if not posterior.has_mean:
                    self.batch.refuse(row, no_mean(prior))
            return pair

        if not self.batch.shape:
            return solve(0)
        return RowwisePair(self._rows(solve), (self.posterior(first), self.posterior(second)))

    def checked_null(self, null: Any) -> float | Interval:
        """A point, or an interval."""
        if null is None and self.no_effect is not None:
            return self.no_effect
        if null is None:
            raise InputError(
                f"Say which {self.parameter} the null hypothesis holds, as in null=0.5."
            )
        if np.ndim(null):
            return build.checked_interval(null, "null")
        if not (
            isinstance(null, int | float | np.number)
            and self.support[0] <= null <= self.support[1]
            and np.isfinite(null)
        ):
            raise InputError(
                f"null must be a possible {self.parameter}, or an interval; got {null!r}."
            )
        return float(null)

    def evidence(self, prior: Any, null: Any) -> Evidence:
        return self._against(self.resolve(prior), self.checked_null(null))

    def _against(self, prior: ScalarPrior, null: Any) -> Evidence:
        require_proper(prior)
        inside = not isinstance(null, tuple) and self.support[0] < null < self.support[1]
        if inside and (exact := self.exact_posterior(prior)):
            found = self._savage_dickey(prior, null, exact)
            # Its two densities cancel if the null is far out in a very narrow prior.
            if everywhere(found.error < 1e-7 * (1 + abs(found.log_bf10))):
                return found
        sides: Sequence[Target]
        if isinstance(null, tuple):
            sides = prior.target().outside(*null), prior.target().between(*null)
            if not all(side.terms for side in sides):
                raise InputError(
                    f"The prior {prior} must have mass both inside and outside the null interval."
                )
        else:
            sides = (prior.target(),)
        masses = [tabulate(side).log_evidence for side in sides] if sides[1:] else [prior.log_mass]

        def against_null(kernel: Kernel) -> tuple[float, float]:
            tables = [tabulate(Target(side.terms, likelihood=kernel)) for side in sides]
            logs = [table.log_evidence - mass for table, mass in zip(tables, masses, strict=True)]
            error = sum(table.log_evidence_error for table in tables)
            if tables[1:]:
                return logs[0] - logs[1], error
            point = Points.at([null])
            return logs[0] - kernel.log_kernel(point)[0], error + np.sum(kernel.log_error(point))

        value, error = self.by_row(lambda row: self._on_row(row, [prior], against_null))
        return Evidence(value, error, prior, null)

    def by_row(self, solve: Callable[[int], Sequence[Numbers]]) -> Sequence[Numbers]:
        """The numbers that `solve` gives for a row: as they are, or as arrays for a batch."""
        return self._rows(solve).collect(lambda answer: answer) if self.batch.shape else solve(0)

    def _savage_dickey(self, prior: ScalarPrior, null: float, density: Distribution) -> Evidence:
        before = float(prior.log_density(np.array(null)))
        after = density.logpdf(null)
        error = 1e-12 * (1 + abs(before) + abs(after)) + 1e-14 * abs(null) / density.typical_width()
        return Evidence(before - after, error, prior, null)

    def region(self, event: Event) -> tuple[Interval, ...]:
        return events.intervals(event, self.names, self.support)

    def probability(self, event: Event, posterior: Any) -> Numbers:
        return events.probability(posterior.distribution, self.region(event))

    def expectation(self, formula: Node, posterior: Any) -> Numbers:
        names, functions = names_in(formula), dict(self.names)
        require_names(names, functions)
        if is_linear(formula) and all(functions[name] is np.positive for name in names):
            return evaluate(formula, dict.fromkeys(names, posterior.distribution.mean()))
        if self.shape:
            return self.expectation_by_row(formula, posterior.prior)
        parts = [(part.after, part.posterior) for part in self.parts(posterior.prior)]
        return means.mean_of(formula, [(self.names, parts)])

    def clearances(self, event: Event, posterior: Any) -> dict[Hashable, float]:
        return self.clearances_from(self.region(event), posterior.prior, posterior.distribution)

    def clearances_from(
        self, region: tuple[Interval, ...], prior: ScalarPrior, posterior: Distribution
    ) -> dict[Hashable, float]:
        parts: dict[Hashable, Distribution] = {"whole": posterior}
        if (count := len(prior.parts)) > 1:
            parts |= {(count, i): self.posterior(part) for i, (_, part) in enumerate(prior.parts)}
        return events.clearances(parts, region, self.support)

    @property
    def peaks(self) -> list[Landmark]:
        """Those of one analysis's likelihood."""
        return [peak for peak in self.kernel(**self.batch.row(0)).landmarks if peak.scale > 0]

    def tilts(self, prior: Any, event: Event | None) -> Tilts:
        prior, region = self.resolve(prior), self.region(event) if event else ()
        likelihood = self.kernel(**self.batch.row(0))
        return QuadratureTilts(
            f"the {self.parameter}", prior, likelihood, self.posterior(prior), region
        )

    def usual_alternatives(self, prior: ScalarPrior) -> dict[str, Any]:
        """The prior's neighbours, unless it is a reference prior; and a reference prior."""
        found: dict[str, Any] = {} if prior.alias in self.references else prior.neighbours()
        for name in ("jeffreys", "flat") if "jeffreys" in self.references else ("flat",):
            if self.resolve(name).components != prior.components:
                return found | {"reference": name}
        if not (found or self.shape):
            reach = float(np.max(np.abs(self.posterior(prior).interval(0.95))))
            found["weakly informative"] = f"normal(0, {2 * reach:.1g})"
        return found

    def parts(self, prior: ScalarPrior) -> list[Part]:
        """The posterior as a mixture, with one part for each of the prior's components."""
        if len(prior.parts) == 1:
            return [Part(prior.parts[0][1], 1.0, 1.0, self.posterior(prior.parts[0][1]))]
        # Bayes factors against any one point are in proportion to the parts' evidence.
        posteriors = [self.posterior(part) for _, part in prior.parts]
        point = float(
            np.clip(
                np.median(posteriors[0].median()),
                np.nextafter(self.support[0], 1),
                np.nextafter(self.support[1], 0),
            )
        )
        logs = np.array(
            [np.log(w) + self._against(part, point).log_bf10 for w, part in prior.parts]
        )
        after = special.softmax(logs, axis=0)
        return [
            Part(p, w, *rest) for (w, p), *rest in zip(prior.parts, after, posteriors, strict=True)
        ]

    def sampling(self) -> Sampling:
        """How the statistic of one analysis varies between studies."""
        raise InputError(
            f"This needs to know what other data could have arisen, and {type(self).__name__} does not say."
        )

    def _rows(self, solve: Callable[[int], T]) -> Rows[T]:
        return Rows(solve, list(self.batch.values.values()), self.batch.on_dask)

    @quiet
    def _on_row(self, row: int, priors: Sequence[ScalarPrior], solve: Callable[[Kernel], T]) -> T:
        try:
            return solve(self.kernel(**self.batch.row(row)))
        except Divergent as error:
            self.batch.refuse(row, improper(priors[error.index]))
        except InputError as error:
            self.batch.refuse(row, str(error))


class _PriorPair(MeshPair):
    def __init__(self, likelihood: Kernel, first: ScalarPrior, second: ScalarPrior) -> None:
        super().__init__(first.target(likelihood), second.target(likelihood))
        self._priors = first, second

    def log_evidence_ratio(self) -> float:
        first, second = self._priors
        ratio = super().log_evidence_ratio() - (second.log_mass - first.log_mass)
        rounding = 4 * EPS * (abs(first.log_mass) + abs(second.log_mass))
        return ratio if rounding < 1e-7 * (1 + abs(ratio)) else np.nan


@lru_cache(maxsize=64)
def _resolved(prior: ScalarPrior, support: Interval, model: type[ScalarModel]) -> ScalarPrior:
    return prior.for_parameter(support, model.references)


def improper(prior: ScalarPrior) -> str:
    return (
        f"The posterior under {prior} is improper: these data are too few to give it a finite "
        "total. Use a proper prior."
    )


def no_mean(prior: ScalarPrior) -> str:
    return (
        f"The posterior under {prior} has no mean, so the distance is infinite or undefined. "
        "Use a prior with lighter tails, or more data."
    )
