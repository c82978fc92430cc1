"""Weighted draws, made equally weighted so that every verb can take them as a posterior sample."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from priorscope.errors import InputError, suggest
from priorscope.fits.files import signs
from priorscope.fits.files.draws import MOST_DRAWS, Draws, Variable, as_columns, first_columns
from priorscope.fits.files.weight_names import is_ambiguous_name, is_weight_name, log_of_base
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.ordered import health
from priorscope.numerics.draws.weights import Weights, systematic_resample

# R's posterior package and `weighted_draws` reserve these names, so they need no confirming.
_RESERVED_COLUMN, EXPORTED = ".log_weight", "weight"


@quiet
def equally_weighted(draws: Draws, weights: Any) -> Draws:
    """`weights` is a column's name, an array in the draws' order, False for none, or None to look for them."""
    if weights is None:
        weights = _declared(draws)
    if weights is None or weights is False:
        if draws.approximation:
            raise InputError(
                f"These draws are from an approximation, such as ADVI, Pathfinder or Laplace's (they have "
                f"{draws.approximation}), and not from the posterior. Run MCMC, or give importance "
                "weights that correct them with weights=."
            )
        return _without(draws, _RESERVED_COLUMN)
    if isinstance(weights, str):
        values, draws = _column(draws, weights), _without(draws, weights)
    else:
        values = weights
    return _resampled(draws, _checked(values, draws.size))


def _declared(draws: Draws) -> str | None:
    for name in draws.posterior:
        if name.casefold() == _RESERVED_COLUMN:
            return name
    if EXPORTED in draws.sample_stats:
        return EXPORTED
    # Elsewhere the sampler has told its own columns from the parameters.
    columns = {
        name: variable
        for name, variable in draws.posterior.items()
        if draws.form == "table"
        or (draws.form == "dict" and (_names_log_weights(name) or is_ambiguous_name(name)))
    }
    for name, variable in {**columns, **draws.sample_stats}.items():
        if not variable.shape and (
            _could_be_weights(name, variable) or _act_as_weights(draws, name)
        ):
            raise InputError(
                f"The column {name!r} may hold the draws' weights. If so, pass weights={name!r} "
                f"(--weights {shlex.quote(name)}); if it is a parameter, pass weights=False "
                "(--weights none)."
            )
    return None


def _names_log_weights(name: str) -> bool:
    return is_weight_name(name) and log_of_base(name) is not None


def _could_be_weights(name: str, variable: Variable) -> bool:
    if _names_log_weights(name):
        return True
    values = np.asarray(variable.values)
    return bool(values.min() >= 0 and (is_weight_name(name) or abs(values.sum() - 1) < 1e-4))


def _act_as_weights(draws: Draws, name: str) -> bool:
    """A name such as `w` is no ground for asking, so the values must be."""
    if not is_ambiguous_name(name):
        return False
    if name in draws.sample_stats:
        return True
    values = draws.posterior[name].total()
    if log_of_base(name):  # a model's own log ratio is a function of its parameters too
        return signs.are_normalised(np.exp(values))
    if not (values.min() >= 0 and 0 < values.max() < np.inf):
        return False
    if signs.are_normalised(values):
        return True
    # Several chains are a sampler's, and there a function of the parameters is a derived quantity.
    others = first_columns(draws.posterior, [name])
    return draws.chains == 1 and (signs.are_repeats(values) or signs.are_determined(values, others))


def _column(draws: Draws, name: str) -> Array:
    columns = {**draws.posterior, **draws.sample_stats}
    if name not in columns:
        raise InputError(f"The draws have no column {name!r} of weights. {suggest(name, columns)}")
    values = as_columns(columns[name].values).astype(float).ravel()
    factor = log_of_base(name)
    return np.exp(factor * (values - values.max())) if factor else values


def _without(draws: Draws, name: str) -> Draws:
    if name in draws.sample_stats:
        return draws
    if not (kept := {key: v for key, v in draws.posterior.items() if key != name}):
        raise InputError("The fit has no posterior draws, only their weights.")
    return replace(draws, posterior=kept)


def _checked(weights: Array, size: int) -> Array:
    if weights.size != size:
        raise InputError(f"There are {weights.size:,} weights for {size:,} draws.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise InputError(
            "Weights must be finite, not negative, and not all zero. If they are logs, call their "
            "column log_weight."
        )
    return weights


def _is_nested_run(weights: Array) -> bool:
    """Its weights die away at an end, and most of their variance is a trend along the run."""
    eighths = weights[: weights.size // 8 * 8].reshape(8, -1)
    dies_away = min(eighths[0].mean(), eighths[-1].mean()) < 0.1 * weights.mean()
    return bool(dies_away and health(4, eighths.reshape(1, -1))["r_hat"][0] > 2**0.5)


def _resampled(draws: Draws, weights: Array) -> Draws:
    """A draw's copies stay side by side, where errors and R-hat count them as autocorrelation."""
    rng, repeats = np.random.default_rng(0), _repeats(weights, draws.chains)
    is_nested = not repeats and draws.chains == 1 and _is_nested_run(weights)
    # A nested run is no chain, and its order means nothing.
    order = rng.permutation(draws.size) if is_nested else np.arange(draws.size)
    found = Weights(np.log(weights[order]), draws.chains, known_share=1.0)
    needed = min(limits.LEAST_EFFECTIVE_DRAWS, draws.size / 2)
    if found.is_too_uneven or found.effective_draws < needed:
        raise InputError(
            f"A few draws carry the weight (they are worth {found.effective_draws:,.0f}, and Pareto k is "
            f"{found.pareto_k:.2f}), so they don't describe a posterior. Sample closer to it."
        )
    chosen = order[systematic_resample(weights[order], rng, repeats or draws.size)]
    note = Note(
        "resampled", draws=draws.size, effective=found.effective_draws, independent=is_nested
    )
    taken = _taken(replace(draws, sample_stats={}), chosen)
    return replace(taken, approximation="", notes=(*draws.notes, note))


def _repeats(weights: Array, chains: int) -> int | None:
    """The chain's length, if the weights count repeats, as Metropolis samplers write them."""
    if chains > 1 or not np.all(weights % 1 == 0) or weights.sum() > MOST_DRAWS:
        return None
    return int(weights.sum()) // int(np.gcd.reduce(weights.astype(int)))


def _taken(draws: Draws, chosen: Array) -> Draws:
    def rows_of(variable: Variable) -> Variable:
        rows = as_columns(variable.values)[chosen]
        return Variable(rows.reshape(draws.chains, -1, *variable.shape), variable.coords)

    def group(variables: Mapping[str, Variable]) -> dict[str, Variable]:
        return {name: rows_of(variable) for name, variable in variables.items()}

    return replace(draws.with_each_group(group), length=chosen.size // draws.chains)
