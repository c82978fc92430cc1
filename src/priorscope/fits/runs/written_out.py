"""A run's fitted priors as families with arguments, for changes that start from them."""

from collections.abc import Iterator
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.decomposition import is_constant, is_function_of
from priorscope.fits.variables.placement import PriorFactor, Stored, split_by_bounds
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.transforms import on_simplex
from priorscope.priors.build import any_prior
from priorscope.priors.family import Family
from priorscope.priors.identify import arguments_of, likely_families, roundings
from priorscope.priors.lkj import LKJ
from priorscope.priors.prior import Prior
from priorscope.priors.recognise import recognise
from priorscope.priors.zero_sum import zero_sum_axes

# By run and variable. A sweep asks at every point.
_KNOWN: WeakKeyDictionary[Run, dict[str, list[PriorFactor] | None]] = WeakKeyDictionary()


def written_out(run: Run, selection: Array, advice: str = "") -> list[PriorFactor]:
    """A stored prior stays unknown only if no prior on such values has a scale, as on a simplex.

    Any other that can't be recognised is refused. `advice` is a further way on for that `{name}`.
    """
    factors = []
    for piece in run.fitted.on(selection, recognising=False):
        if piece.prior.known:
            factors.append(piece)
            continue
        name = next(run.quantities.split(piece.selection))[0]
        if (found := _recognised(run, name)) is None:
            attach = "" if run.attachment else " Or attach the model."
            raise InputError(
                f"The prior on {name} is known only by its log density, and that is of no family "
                f"that could be recognised. State it, as in priors={{{name!r}: 'normal(0, 1)'}} in "
                f"Fit.{attach}{advice.format(name=name)}"
            )
        for whole in found:
            if (shared := np.intersect1d(whole.selection, piece.selection)).size:
                factors.append(whole.on(shared))
    return factors


def unread(run: Run, selection: Array) -> Array:
    """Those whose priors a model names, but not as any family that is known here."""
    named = run.declared.unknown.keys() & run.draws.log_prior.keys() if run.declared else set()
    stored = (p.selection for p in run.fitted.on(selection, recognising=False) if not p.prior.known)
    parts = ((part, next(run.quantities.split(part))[0]) for part in stored)
    found = [part for part, name in parts if name in named and _recognised(run, name) is None]
    return np.sort(np.hstack([selection[:0], *found]))


def _recognised(run: Run, name: str) -> list[PriorFactor] | None:
    if name not in (known := _KNOWN.setdefault(run.original, {})):
        known[name] = _variable(run, name)
    return known[name]


@quiet
def _variable(run: Run, name: str) -> list[PriorFactor] | None:
    own, stored = run.quantities.of(name), run.draws.log_prior[name].total()
    for priors in _guesses(run, name):
        groups: dict[Prior, list[int]] = {}
        for number, prior in zip(own, priors, strict=True):
            groups.setdefault(prior, []).append(number)
        with suppress(InputError):
            factors = [
                piece
                for prior, numbers in groups.items()
                for piece in split_by_bounds(PriorFactor(np.array(numbers), prior), run.bounds)
            ]
            gaps = run.fitted.log_density(factors) - stored
            if np.isfinite(gaps).all() and is_constant(gaps, stored):
                return factors
    return [PriorFactor(own, Stored())] if _has_no_scale(run, name, stored) else None


def _guesses(run: Run, name: str) -> Iterator[list[Prior]]:
    """A prior for each element. The caller checks them at every draw."""
    own, theta = run.quantities.of(name), run.quantities.shaped(name)
    if zero_sum_axes(theta):
        if scale := _zero_sum_scale(run, name):
            yield [any_prior(f"zero_sum_normal({scale})")] * own.size
    elif priors := _from_the_draws(run, own):
        yield priors


def _zero_sum_scale(run: Run, name: str) -> str | None:
    squares = (run.quantities.values(run.quantities.of(name)) ** 2).sum(axis=0)
    (_, slope), *_ = np.linalg.lstsq(
        np.column_stack([np.ones_like(squares), squares]), run.draws.log_prior[name].total()
    )
    return f"{(-2 * slope) ** -0.5:.7g}" if slope < 0 else None


def _from_the_draws(run: Run, own: Array) -> list[Prior] | None:
    is_stated = any(np.isin(own, piece.selection).any() for piece in run.fitted.stated)
    if not is_stated and (shared := run.fitted.on(own[:1])[0].prior.scalar):
        return [shared] * own.size
    priors: list[Prior] = []
    for number in own:
        theta, logs = run.quantities.values(np.array([number]))[0], run.fitted.stored_for(number)
        if logs is None or not (np.isfinite(logs).all() and is_function_of(theta, logs)):
            return None
        if priors and _matches(priors[-1], theta, logs):
            priors.append(priors[-1])
        elif not logs.any():
            priors.append(any_prior("flat"))
        elif prior := recognise(theta, logs) or _rarer(theta, logs):
            priors.append(prior)
        else:
            return None
    return priors


def _rarer(theta: Array, logs: Array) -> Prior | None:
    few = np.argsort(theta)[np.linspace(0, theta.size - 1, 100).astype(int)]
    for family in likely_families(theta[few], logs[few]) if np.ptp(logs) else ():
        for text in _spellings(family):
            with suppress(InputError):
                if _matches(prior := any_prior(text), theta, logs):
                    return prior
    return None


def _spellings(family: Family) -> Iterator[str]:
    unit = getattr(family, family.scale_name) if family.scale_name else 0.0
    for arguments in roundings(arguments_of(family), unit):
        yield f"{family.names[0]}({', '.join(arguments)})"
        yield f"{family.names[0]}({', '.join(arguments)}, lower=0)"


def _matches(prior: Prior, theta: Array, logs: Array) -> bool:
    """Over a narrow posterior, any family with three arguments comes close, so this is strict."""
    return bool(np.abs(prior.log_density(theta) - logs).max() <= 1e-7 * min(np.ptp(logs), 100))


def _has_no_scale(run: Run, name: str, stored: Array) -> bool:
    """Whether the values are whole numbers or shares, or the prior is LKJ."""
    theta = run.quantities.shaped(name)
    if not (theta % 1).any():
        return True
    if theta.ndim > 1:
        with suppress(InputError):
            return bool(on_simplex(theta, axis=-2).size)
    with suppress(InputError):
        factors = [PriorFactor(run.quantities.of(name), LKJ(eta)) for eta in (1, 2)]
        even, peaked = (factor.log_density(run.quantities) for factor in factors)
        design = np.column_stack([np.ones_like(even), peaked - even])
        rest = stored - even
        fitted = design @ np.linalg.lstsq(design, rest)[0] if np.isfinite(design).all() else 0
        return theta.ndim > 1 and is_constant(rest - fitted, stored)
    return False
