"""Slopes' priors against brms's lprior, where the centred intercept must be inferred from it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import priorscope as ps


def table(law, slope_sd, correlation=0.3, seed=0):
    rng = np.random.default_rng(seed)
    b, own = rng.normal([3, -1], [1.5, 0.7], (2000, 2)), rng.normal(size=2000)
    centred = 2 * (correlation * (b[:, 0] - 3) / 1.5 + (1 - correlation**2) ** 0.5 * own)
    lprior = law.logpdf(centred) + stats.norm.logpdf(b, 0, slope_sd).sum(axis=1)
    columns = {"b_Intercept": centred - b @ [4.5, -7], "b_x": b[:, 0], "b_z": b[:, 1]}
    return pd.DataFrame(columns | {"lprior": lprior}).round(5)


# The first is a straight line over the draws, and the second is at its point of inflection.
LAWS = [stats.laplace(50, 10), stats.t(3, 104, 60), stats.norm(0, 1000), stats.t(3, 0, 10)]


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("sd", [3, 30])
def test_a_slopes_scale_is_checked_even_if_the_means_cannot_be_told(law, sd):
    ps.Fit(table(law, sd), {"b_x": f"normal(0, {sd})"})
    with pytest.raises(ps.InputError, match="prior of b_x"):
        ps.Fit(table(law, sd), {"b_x": f"normal(0, {sd / 2})"})


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("correlation", [0, 0.9, 0.999])
def test_a_right_prior_passes_however_the_intercept_follows_the_slope(law, correlation):
    for seed in range(3):
        fit = ps.Fit(table(law, 10, correlation, seed), {"b_x": "normal(0, 10)"})
        assert len(fit.fitted.stated) == 1


@pytest.mark.parametrize("seed", range(3))
def test_sharp_priors_on_the_other_slopes_hide_nothing(seed):
    rng = np.random.default_rng(seed)
    b, centred = rng.normal(1, 2, (2000, 5)), rng.normal(3, 2, 2000)
    lprior = stats.t.logpdf(centred, 3, 0, 2.5) + stats.t.logpdf(b, 3, 0, 0.5).sum(axis=1)
    draws = pd.DataFrame(b).add_prefix("b_x")
    draws = draws.assign(b_Intercept=centred - b @ rng.normal(0, 3, 5), lprior=lprior)
    ps.Fit(draws, {"b_x0": "student_t(3, 0, 0.5)"})
    with pytest.raises(ps.InputError, match="prior of b_x0"):
        ps.Fit(draws, {"b_x0": "student_t(3, 0, 0.7)"})


def test_a_derived_intercepts_own_prior_is_still_checked():
    draws, derived = table(LAWS[3], 10), {"c": "b_Intercept + 4.5*b_x - 7*b_z"}
    ps.Fit(draws, {"c": "student_t(3, 0, 10)"}, derived=derived)
    with pytest.raises(ps.InputError, match="prior of c"):
        ps.Fit(draws, {"c": "student_t(3, 0, 5)"}, derived=derived)
