"""Diagnostics of chains, cheap enough for 100,000 quantities: Monte Carlo error, efficiency and R-hat."""

from functools import lru_cache

import numpy as np
from scipy import special

from priorscope.numerics.arrays import Array

_BATCHES = 24


def mean_error(values: Array) -> Array:
    """The standard error of each row's mean, by batch means, which allow for autocorrelation."""
    size = values.shape[-1]
    edges = np.linspace(0, size, min(_BATCHES, size // 6 * 3) + 1).astype(int)
    means = np.add.reduceat(values, edges[:-1], axis=-1) / np.diff(edges)
    # Short batches understate the error of a slow chain, and long ones alone are too noisy.
    longer = np.add.reduceat(means, np.arange(0, edges.size - 1, 3), axis=-1) / 3
    errors = (m.std(axis=-1, ddof=1) / np.sqrt(m.shape[-1]) for m in (means, longer))
    return np.maximum(*errors)


def efficiency(values: Array, chains: int) -> float:
    """The effective share of the draws for one quantity's mean, by Geyer's rule on split chains."""
    if values.min() == values.max():
        return 1.0
    length = values.size // chains // 2
    halves = values.reshape(chains, -1)[:, : 2 * length].reshape(-1, length)
    spectra = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.abs(spectra) ** 2)[:, : length // 2 * 2].mean(axis=0) / length
    within = covariance[0] * length / (length - 1)
    correlation = 1 - (within - covariance) / (covariance[0] + halves.mean(axis=1).var(ddof=1))
    correlation[0] = 1
    pairs = np.minimum.accumulate(correlation.reshape(-1, 2).sum(axis=1))
    return float(np.nan_to_num(1 / max(2 * pairs[pairs > 0].sum() - 1, 0.25), nan=1))


def sort_rows(values: Array) -> tuple[Array, Array]:
    """Each row of finite floats in order, and the place in its row that each entry came from.

    NumPy sorts three times as fast as it argsorts, so the places ride in the floats' last bits.
    """
    rows, size = values.shape
    mask = (1 << size.bit_length()) - 1
    order = values.view(np.int64) & ~mask
    order |= np.arange(size)
    order.view(float).sort(axis=1)
    order &= mask
    ordered = values.take(order + size * np.arange(rows)[:, None])
    if (close := (ordered[:, 1:] < ordered[:, :-1]).any(axis=1)).any():  # those bits mattered
        order[close], ordered[close] = values[close].argsort(axis=1), np.sort(values[close])
    return ordered, order


def r_hat(values: Array, ordered: Array, order: Array, chains: int) -> Array:
    """Vehtari and others' (2021), by row: the worse of the bulk's and the tails'.

    `ordered` and `order` are from `sort_rows`. The chains' length must be even.
    """
    size, halves = values.shape[1], 2 * chains
    half, mask = np.arange(size) // (size // halves), (1 << (halves - 1).bit_length()) - 1
    bulk = _split_r_hat(ordered, half.take(order), halves)
    # Only each entry's half-chain is needed, and the few bits that it takes are lost to rounding anyway.
    folded = values - ordered[:, size // 2 - 1 : size // 2 + 1].mean(axis=1, keepdims=True)
    keys = folded.view(np.int64)
    keys &= np.iinfo(np.int64).max & ~mask  # which also drops the sign
    keys |= half
    keys.sort(axis=1)
    owners = keys & mask
    keys |= mask
    return np.nan_to_num(np.fmax(bulk, _split_r_hat(keys, owners, halves)), nan=1, posinf=np.inf)


def _split_r_hat(ordered: Array, owners: Array, halves: int) -> Array:
    """Of the ranks' normal scores, given each entry's half-chain. NaN for a row that is constant."""
    (rows, size), scores = ordered.shape, _normal_scores(ordered)
    length = size // halves
    owners += halves * np.arange(rows)[:, None]
    means = np.bincount(owners.ravel(), scores.ravel()).reshape(rows, halves) / length
    squares = np.einsum("ij,ij->i", scores, scores) / size
    within = np.maximum(squares - (means**2).mean(axis=1), 0) * length / (length - 1)
    with np.errstate(all="ignore"):
        return np.sqrt(means.var(axis=1, ddof=1) / within + (length - 1) / length)


def _normal_scores(ordered: Array) -> Array:
    """Ties share their mean rank."""
    size = ordered.shape[1]
    by_half_rank = _blom(size)
    scores = np.empty(ordered.shape)
    scores[:] = by_half_rank[::2].copy()
    # Ties are usually few, so only they are visited.
    tied = np.flatnonzero(ordered[:, 1:] == ordered[:, :-1])
    if tied.size:
        tied += tied // (size - 1)
        starts = np.flatnonzero(np.diff(tied, prepend=-2) > 1)
        counts = np.diff(starts, append=tied.size)
        shared = np.repeat(by_half_rank[2 * (tied[starts] % size) + counts], counts)
        scores.ravel()[tied] = scores.ravel()[tied + 1] = shared
    return scores


@lru_cache(maxsize=2)
def _blom(size: int) -> Array:
    """Blom's scores for the ranks 1, 1.5, 2 and so on."""
    return special.ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))
