import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps


def test_summaries_from_raw_data():
    binomial = ps.Binomial.from_data(["Yes", "no", "TRUE", 1, False])
    assert (binomial.successes, binomial.n) == (3, 5)
    poisson = ps.Poisson.from_data([1, 4, 0], exposure=[2, 2, 0.5], by=["b", "a", "b"])
    assert (poisson.batch.labels, [*poisson.total], [*poisson.n]) == (["b", "a"], [1, 4], [2.5, 2])
    censored = ps.Exponential.from_data([1.5, 2, 4], events=[1, 0, 1])
    assert (censored.total, censored.n) == (7.5, 2)
    assert ps.NormalMean.from_data([1, 2, 6], sigma=2).mean == 3
    assert ps.NormalSD.from_data([1, 2, 6], mean=2).sum_sq == 17
    assert ps.Estimate.from_data([1, 2, 6]).se == approx(stats.sem([1, 2, 6]))


@pytest.mark.parametrize(
    "values",
    [
        [1, None, 0],
        pd.Series([True, None, False], dtype="boolean"),
        np.ma.array([1, 1, 0], mask=[0, 1, 0]),
    ],
)
def test_missing_values_are_refused_or_counted(values):
    with pytest.raises(ps.InputError, match="row 1"):
        ps.Binomial.from_data(values)
    model = ps.Binomial.from_data(values, missing="drop")
    assert (model.successes, model.n) == (1, 2)
    assert "1 of 3" in ps.compare(model, "flat", "jeffreys").notes[0]


def test_a_ratio_is_analysed_on_the_log_scale():
    result = ps.compare(ps.Estimate.from_ratio(0.8, low=0.64, high=1.0), "flat", "normal(0, 1)")
    assert np.exp(result.posteriors[0].interval(0.95)) == approx([0.64, 1.0])
    assert "not symmetric" in str(ps.Estimate.from_ratio(0.95, low=0.64, high=1.0).notes[0])


def test_the_sd_s_posterior_is_the_root_of_the_variance_s():
    sd = ps.compare(ps.NormalSD(sum_sq=12, n=5), "jeffreys", "half_normal(1)").posteriors[0]
    assert sd.ppf([0.1, 0.9]) ** 2 == approx(stats.invgamma(2.5, scale=6).ppf([0.1, 0.9]))


@pytest.mark.parametrize(
    ("function", "support", "model", "priors"),
    [
        (
            lambda t: 7 * np.log(t) + 13 * np.log1p(-t),
            (0, 1),
            ps.Binomial(7, 20),
            ("flat", "beta(12, 8)"),
        ),
        (
            lambda t: -0.5 * ((t - 3e7) / 0.1) ** 2,
            (None, None),
            ps.Estimate(3e7, 0.1),
            ("flat", "cauchy(3e7, 1)"),
        ),
        (
            lambda t: -0.5 * (t / 1e-120) ** 2,
            (None, None),
            ps.Estimate(0, 1e-120),
            ("flat", "normal(0, 1e-120)"),
        ),
        (lambda t: -1e9 * t, (0, None), ps.Poisson(0, 1e9), ("gamma(1e-6, 1)", "flat")),
        (
            lambda t: -1.5 * np.log(t) - 1 / t,
            (0, None),
            ps.NormalVariance(2, 3),
            ("gamma(0, 0)", "half_cauchy(1)"),
        ),
        (
            lambda t: 2e9 * np.log(t) - 1e9 * t,
            (0, None),
            ps.Poisson(2e9, 1e9),
            ("flat", "gamma(3, 2)"),
        ),
    ],
)
def test_a_user_s_likelihood_matches_the_model(function, support, model, priors):
    own, named = ps.compare(ps.Likelihood(function, support), *priors), ps.compare(model, *priors)
    assert abs(own.distance - named.distance) <= own.error + named.error < 1e-4 * named.distance


def test_a_likelihood_from_grouped_data():
    model = ps.Likelihood.from_data([1, 4, 2], stats.poisson.logpmf, (0, None), by=["a", "b", "a"])
    own = ps.compare(model, "flat", "gamma(2, 2)")
    assert own.distance == approx(
        ps.compare(ps.Poisson([3, 4], [2, 1]), "flat", "gamma(2, 2)").distance
    )


def test_a_likelihood_narrower_than_floats_is_withheld():
    model = ps.Likelihood(lambda t: -0.5 * ((t - 1e9) / 2e-7) ** 2, (None, None))
    result = ps.compare(model, "flat", "normal(1e9, 1e-6)")
    assert (result.reliable, result.verdict) == (False, "unreliable")
    assert np.isnan([result.distance, result.upper_bound, result.log_evidence_ratio]).all()
    assert "withheld" in str(result)
    assert result.plot().texts


def own(function, support=(None, None)):
    return ps.compare(ps.Likelihood(function, support), "flat", "normal(0, 1)")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ps.Binomial(successes=21, n=20), "can't exceed n"),
        (lambda: ps.Binomial(successes=[1, 2, 30], n=20), "row 2 .*successes=30"),
        (lambda: ps.Binomial(successes=0.35, n=20), "whole number"),
        (lambda: ps.Binomial(successes=[1, 2], n=[3, 4, 5]), "broadcast"),
        (
            lambda: ps.Binomial(pd.Series([1, 2], [0, 1]), pd.Series([3, 4], [1, 0])),
            "different indexes",
        ),
        (lambda: ps.Binomial.from_data([0, 1, 2]), "row 2"),
        (lambda: ps.Poisson(total="3", n=2), "must be a number"),
        (lambda: ps.NormalMean(mean=np.nan, n=2, sigma=1), "mean must be a finite"),
        (lambda: ps.NormalMean(mean=0, n=2, sigma=-1), "sigma must be positive"),
        (lambda: ps.Estimate.from_ratio(1.5, low=0.5, high=1.2), "between low and high"),
        (
            lambda: ps.compare(ps.Binomial([3, 0], 10), "haldane", "flat"),
            "row 1 .*haldane.*improper",
        ),
        (
            lambda: ps.compare(ps.Binomial([3, 0], 10), "half_normal(1)", "haldane"),
            "row 1 .*haldane.*improper",
        ),
        (lambda: ps.compare(ps.NormalVariance(3, 2), "jeffreys", "inv_gamma(2, 1)"), "no mean"),
        (lambda: ps.compare(ps.NormalVariance(3, 2), "jeffreys", "half_normal(1)"), "no mean"),
        (
            lambda: ps.compare(ps.Binomial(3, 9), "flat", "uniform(2, 3)"),
            "no mass in the parameter's range",
        ),
        (lambda: ps.compare("data", "flat", "flat"), "takes a model first"),
        (lambda: own(lambda t: -np.log1p(t * t)), "no mean"),
        (lambda: own(lambda t: 0 * t), "improper"),
        (lambda: own(lambda t: np.where(abs(t - 0.5) < 0.3, np.nan, -t * t)), "NaN"),
        (
            lambda: ps.Poisson.from_data(pd.Series([1, 9]), by=pd.Series(["b", "a"], [1, 0])),
            "indexes",
        ),
        (lambda: ps.Poisson.from_data([1, 2], by=[["a"], ["b"]]), "one label for each"),
        (lambda: ps.Exponential.from_data(np.array([1, 2], "m8[D]")), "must be a number"),
        (lambda: own(lambda t: np.where(t < 1, -t * t, np.nan)), "NaN"),
        (lambda: own(lambda t: -np.sum(t * t)), "one log value for each"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ps.InputError, match=message):
        call()


def test_a_hundred_modes():
    model = ps.Likelihood(lambda t: 200 * np.cos(2 * np.pi * t), (0.5, 100.5))
    assert ps.compare(model, "flat", "normal(30, 20)").posteriors[0].mean() == approx(50.5)


@pytest.mark.parametrize("priors", [("flat", "jeffreys"), ("gamma(3, 1)", "exponential(1)")])
def test_a_batch_whose_variance_bound_is_infinite(priors):
    assert len(ps.compare(ps.Poisson([3, 5], [4, 6]), *priors).to_frame()) == 2
