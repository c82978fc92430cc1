"""The map that takes a funnel out of a density."""

import numpy as np
import pytest
from pytest import approx

from priorscope.numerics.draws.neck import Neck

Y = np.linspace(-1, 1, 5)


def hierarchy(rate, centred=True):
    """Rows hold a log scale, a mean and five effects, whose precision is exp(rate × the first)."""

    def log_density(row):
        t, mean, effects = np.exp(rate * row[0]), row[1], row[2:]
        level = 2.5 * np.log(t) - t * np.sum((effects - mean) ** 2) / 2
        if not centred:
            level, effects = -effects @ effects / 2, mean + effects / np.sqrt(t)
        return level - (row[0] ** 2 + mean**2 + np.sum((effects - Y) ** 2)) / 2

    return log_density


def slopes(function, row):
    return np.array([function(row + h) - function(row - h) for h in 1e-5 * np.eye(row.size)]) / 2e-5


def with_gradient(function):
    return lambda row: (function(row), slopes(function, row))


def neck_of(function):
    cloud, scales = np.random.default_rng(0).normal(0, 0.5, (500, 7)), np.array([0])
    return Neck.of(cloud, scales, scales, np.zeros(7, dtype=bool), with_gradient(function))


@pytest.mark.parametrize("rate", [-2, -1, 1])
def test_the_other_coordinates_keep_their_width_deep_in_the_neck(rate):
    neck, row = neck_of(density := hierarchy(rate)), np.linspace(-0.5, 0.5, 7)
    wide = neck.pulled_back(with_gradient(density))

    def spread(depth):
        at = np.append(depth / rate, row[1:])
        return wide(at + np.append(0, row[1:]))[1][1:] - wide(at)[1][1:]

    assert spread(6) == approx(spread(0), abs=0.02)
    moved, log_jacobian = neck.narrowed(row[None])
    assert neck.widened(moved)[0] == approx(row)
    assert wide(row)[0] == approx(density(moved[0]) + log_jacobian[0])
    assert wide(row)[1] == approx(slopes(lambda at: wide(at)[0], row), abs=1e-5)
    jacobian = slopes(lambda at: neck.narrowed(at[None])[0][0], row)
    assert np.linalg.slogdet(jacobian)[1] == approx(log_jacobian[0], abs=1e-6)


def test_a_non_centred_model_is_left_alone():
    assert neck_of(hierarchy(-2, centred=False)) is None
