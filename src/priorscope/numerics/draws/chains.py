"""Monte Carlo error and efficiency, cheap enough for 100,000 quantities."""

import numpy as np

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
