"""`lprior_TAG` and `log_lik_TAG`: the parts of a log density, as brms and priorsense name them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws, Variable, as_columns, first_columns
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.additive import AdditiveFit, smooth_features, spline_features

_PRIOR = "lprior_"
# A ratio or a difference is a quantity of interest.
_LIKELIHOOD = re.compile(r"log_lik_(?!(.*_)?(ratio|diff)).+")
# The fit's likelihood has no term for data that it never saw.
_UNSEEN = re.compile(r".*_(test|new|hold_?out|held_?out|oos|valid(ation)?|pred|rep|tilde)(_.*|\d*)")
_TOTAL = re.compile(r".*_(total|sum|all)")
# These bound the work.
_MOST_ELEMENTS, _MOST_DRAWS = 50, 2000
# As a share of a term's sd: what six digits and a spline may leave of a function of one variable.
_ROUNDING = 2e-3


@quiet
def with_log_terms(draws: Draws) -> Draws:
    """The parts are no quantities. They stand in for the whole where that was not saved."""
    priors = {name: v for name, v in draws.posterior.items() if name.startswith(_PRIOR)}
    likelihoods = {name: v for name, v in draws.posterior.items() if _LIKELIHOOD.fullmatch(name)}
    if not (priors or likelihoods):
        return draws
    if not (rest := {k: v for k, v in draws.posterior.items() if k not in priors | likelihoods}):
        raise InputError("The fit has no posterior draws, only log densities.")
    draws = replace(draws, posterior=rest)
    return _with_likelihoods(_with_priors(draws, priors) if priors else draws, likelihoods)


def tagged_terms(draws: Draws) -> dict[str, Array]:
    """Those that are not already known as some variable's prior, at each draw."""
    terms = draws.prior_terms if draws.summed_log_prior else {}
    return {name: term.total() for name, term in terms.items() if name.startswith(_PRIOR)}


def _with_likelihoods(draws: Draws, terms: Mapping[str, Variable]) -> Draws:
    parts = _without_total({name: v for name, v in terms.items() if not _UNSEEN.fullmatch(name)})
    if not draws.log_likelihood:
        used, left_out = parts, [name for name in terms if _UNSEEN.fullmatch(name)]
    else:
        used = dict(draws.log_likelihood)
        left_out = [] if not terms or _add_up(parts, used) else list(terms)
    notes = [Note("log_likelihoods_left_out", names=left_out)] if left_out else []
    return replace(draws, log_likelihood=used, notes=(*draws.notes, *notes))


def _with_priors(draws: Draws, terms: Mapping[str, Variable]) -> Draws:
    parts, summed = _without_total(terms), draws.summed_log_prior
    draws = replace(draws, prior_terms={**terms, **summed})
    if draws.log_prior or (summed and not _add_up(parts, summed)):
        return draws
    # A tag is any word, and may cover several priors, so its name alone is not believed.
    own = {name.removeprefix(_PRIOR): term for name, term in parts.items()}
    if all(_is_prior_of(name, term, draws.posterior) for name, term in own.items()):
        return replace(draws, log_prior=own, summed_log_prior={})
    return replace(draws, summed_log_prior=summed or parts)


def _without_total(terms: Mapping[str, Variable]) -> Mapping[str, Variable]:
    totals = {name: term.total() for name, term in terms.items()} if len(terms) > 1 else {}
    whole = sum(totals.values())
    for name, total in totals.items():
        # Two equal terms may be those of two equal observations.
        if (len(terms) > 2 or _TOTAL.fullmatch(name)) and _is_close(whole - total, total):
            return {other: term for other, term in terms.items() if other != name}
    return terms


def _add_up(parts: Mapping[str, Variable], whole: Mapping[str, Variable]) -> bool:
    return _is_close(*(sum(v.total() for v in each.values()) for each in (parts, whole)))


def _is_close(first: Any, second: Any) -> bool:
    """To the six digits that Stan may save."""
    return bool(np.allclose(first, second, rtol=2e-5, atol=2e-5))


def _is_prior_of(name: str, term: Variable, posterior: Mapping[str, Variable]) -> bool:
    """Whether it is a function of each element of that variable, and of nothing else."""
    if name not in posterior or (variable := posterior[name]).size > _MOST_ELEMENTS:
        return False
    if term.shape not in ((), variable.shape):
        return False
    values, logs = (as_columns(v.values).T.astype(float) for v in (variable, term))
    # Repeated draws would look like a perfect fit.
    kept = np.sort(np.unique(values[0], return_index=True)[1])[:_MOST_DRAWS]
    values, logs = values[:, kept], logs[:, kept]
    if not (np.isfinite(values).all() and np.isfinite(logs).all()):
        return False
    # The density of its log, or of its square, would be a function of it too.
    steps = np.diff(first_columns(posterior, [name])[:, kept[values[0].argsort()]])
    if ((steps >= 0).all(axis=1) ^ (steps <= 0).all(axis=1)).any():
        return False
    if not term.shape:
        return _is_sum_over(values, logs[0])
    return all(_is_sum_over(row[None], own) for row, own in zip(values, logs, strict=True))


def _is_sum_over(values: Array, logs: Array) -> bool:
    blocks = [smooth_features(row[None]) for row in values]
    if len(values) == 1:
        blocks = [np.vstack([*blocks, spline_features(values)])]
    fit = AdditiveFit(logs, blocks)
    rounding = _ROUNDING * logs.std() + 5e-6 * np.abs(logs).mean()
    return bool(len(fit.used) == len(values) and fit.noise < rounding)
