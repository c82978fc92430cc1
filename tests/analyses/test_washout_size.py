import numpy as np
import pytest

import priorscope as ps


def test_washout_sizes():
    # The distance is 2/(n + 1) less a rate that the data fix, so n follows by hand.
    assert (
        ps.washout_size(ps.Poisson(30, 10), "gamma(1, 1)", "gamma(3, 1)", tolerance=0.0101).n == 198
    )
    assert (
        ps.washout_size(ps.Binomial(7, 20), "uniform(0.5, 1)", "flat", tolerance=0.01).n == np.inf
    )
    assert ps.washout_size(ps.Binomial(0, 20), "jeffreys", "flat", relative=0.1).n == np.inf
    # This distance rises before it falls.
    priors = "normal(0, 0.1)", "normal(0, 0.2)"
    n = ps.washout_size(ps.NormalMean(1, 10, 1), *priors, tolerance=0.2).n
    distances = ps.compare(ps.NormalMean(1, [1, n - 1, n], 1), *priors).distance
    assert (distances < 0.2).tolist() == [True, False, True]


def test_washout_of_a_likelihood_counts_whole_studies():
    own = ps.Likelihood(lambda x: -((x - 1) ** 2) / 2, (None, None))
    sizes = [
        ps.washout_size(m, "flat", "normal(0, 1)", relative=0.1).n for m in (own, ps.Estimate(1, 1))
    ]
    assert sizes[0] == sizes[1] > 50


def test_a_target_is_needed():
    with pytest.raises(ps.InputError, match="tolerance or relative"):
        ps.washout_size(ps.Estimate(1, 1), "flat", "flat")
