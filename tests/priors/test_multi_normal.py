import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.priors.multi_normal import MultiNormal

MEAN, COVARIANCE = np.array([1.0, -1.0]), np.array([[4.0, 1.0], [1.0, 1.25]])
TEXT = "multi_normal([1, -1], [[4, 1], [1, 1.25]])"
# A likelihood for two means.
SEEN, NOISE = np.array([0.5, 0.2]), 0.25 * np.eye(2)


def posterior(mean, covariance):
    spread = np.linalg.inv(np.linalg.inv(covariance) + np.linalg.inv(NOISE))
    return spread @ (np.linalg.solve(covariance, mean) + np.linalg.solve(NOISE, SEEN)), spread


def log_evidence(mean, covariance):
    return stats.multivariate_normal(mean, covariance + NOISE).logpdf(SEEN)


def log_likelihood(values):
    return stats.multivariate_normal(SEEN, NOISE).logpdf(values["b"])


def shift(result):
    return (result.posteriors[1]["mean"] - result.posteriors[0]["mean"]).to_numpy()


@pytest.fixture(scope="module")
def draws():
    rng = np.random.default_rng(0)
    return {"b": rng.multivariate_normal(*posterior(MEAN, COVARIANCE), (4, 2000))}


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "MvNormal(mu=[1, -1], cov=diag([3, 0.25]) + 1)",
        "multi_normal_cholesky([1, -1], [[2, 0], [0.5, 1]])",
        "multi_normal_prec([1, -1], [[1.25, -1], [-1, 4]] / 4)",
        "MultivariateNormal(array([2, 0]) - ones(2), scale_tril=[[2, 0], [0.5, 1]])",
    ],
)
def test_its_density(text):
    theta = np.random.default_rng(0).normal(size=(2, 5))
    expected = stats.multivariate_normal(MEAN, COVARIANCE).logpdf(theta.T)
    for prior in (ps.prior(text), ps.prior(str(ps.prior(text)))):
        assert prior.log_density(theta) == approx(expected)
    assert ps.prior(TEXT) == MultiNormal.from_arrays(MEAN, COVARIANCE)


@pytest.mark.parametrize(
    ("alternative", "mean", "covariance"),
    [
        ("scaled(2)", MEAN, 4 * COVARIANCE),
        ("normal(0, 1)", np.zeros(2), np.eye(2)),
        ("multi_normal(0, [[1, -0.5], [-0.5, 1]])", np.zeros(2), 1.5 * np.eye(2) - 0.5),
    ],
)
def test_a_change_matches_the_closed_form(draws, alternative, mean, covariance):
    result = ps.compare(ps.Fit(draws, {"b": TEXT}), alternative={"b": alternative})
    moved = posterior(mean, covariance)[0] - posterior(MEAN, COVARIANCE)[0]
    assert shift(result) == approx(moved, abs=0.015)
    ratio = log_evidence(mean, covariance) - log_evidence(MEAN, COVARIANCE)
    assert result.log_evidence_ratio == approx(ratio, abs=0.03)


def test_the_audit_and_a_sweep_take_it(draws):
    fit = ps.Fit(draws, {"b": TEXT})
    assert "covariance=[[16, 4], [4, 5]]" in " ".join(str(ps.audit(fit)).split())
    swept = ps.sweep(fit, {"b": "multi_normal(0, [[1, r], [r, 1]])"}, {"r": (-0.5, 0.5)})
    means = [posterior(np.zeros(2), [[1, r], [r, 1]])[0][0] for r in (-0.5, 0.5)]
    assert swept.to_frame()["estimate"].to_numpy()[[0, -1]] == approx(means, abs=0.03)


@pytest.mark.slow
def test_a_new_run_stays_within_the_bounds():
    rng = np.random.default_rng(0)

    def cut(mean, covariance):
        drawn = rng.multivariate_normal(*posterior(mean, covariance), 400_000)
        return drawn[(drawn > 0).all(axis=1)]

    before, after = cut(MEAN, COVARIANCE), cut([3, -1], 0.05 * np.eye(2) + 0.02 * np.diag([0, 9]))
    fit = ps.Fit(
        {"b": before[:4000].reshape(4, -1, 2)},
        {"b": TEXT},
        bounds={"b": (0, None)},
        log_likelihood=log_likelihood,
    )
    result = ps.compare(fit, alternative={"b": "multi_normal([3, -1], diag([0.05, 0.23]))"})
    moved = after.mean(axis=0) - before.mean(axis=0)
    assert shift(result) == approx(moved, abs=0.03)
    assert np.isnan(result.log_evidence_ratio)


def test_a_positive_vector_is_multiplied():
    cut = ps.prior(TEXT).cut((0, np.inf))
    assert cut.scaled(2) == MultiNormal.from_arrays(2 * MEAN, 4 * COVARIANCE).cut((0, np.inf))
    assert not cut.normalised


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("multi_normal(0, 1)", "square matrix"),
        ("multi_normal(0)", "Write multi_normal"),
        ("multi_normal(0, eye(2), mu=1)", "Write multi_normal"),
        ("multi_normal([0, 0, 0], eye(2))", "a list of 2"),
        ("multi_normal(0, [[1, 2], [2, 1]])", "positive definite"),
        ("multi_normal(0, [[1, 0.5], [0, 1]])", "symmetric"),
        ("multi_normal(0, [[1, 0], [1]])", "one length"),
        ("multi_normal_cholesky(0, [[1, 0.5], [0.5, 1]])", "lower triangular"),
        ("multi_normal(0, eye(1e9))", "from 1 to 1,000"),
        (f"multi_normal(0, {'eye(1000) + ' * 21}0)", "at most 20"),
        ("multi_normal(0, eye(3))", "a vector of 2 elements"),
    ],
)
def test_refusals(draws, text, message):
    with pytest.raises(ps.InputError, match=message):
        ps.Fit(draws, {"b": text})
