"""`zero_sum_normal` against SciPy's singular normal, and a model whose evidence is known."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.priors.build import any_prior

Y = np.array([0.9, -0.4, 0.3, -1.2])


def centring(size):
    return np.eye(size) - 1 / size


def log_evidence(scale):
    """For Y ~ normal(b, 0.5)."""
    return stats.multivariate_normal(cov=scale**2 * centring(4) + np.eye(4) / 4).logpdf(Y)


def posterior_draws(scale):
    kept = scale**2 / (scale**2 + 0.25)
    noise = np.random.default_rng(0).normal(0, 0.5 * kept**0.5, (4, 1000, 4))
    return {"b": (kept * Y + noise) @ centring(4)}


@pytest.mark.parametrize(
    ("shape", "projection"),
    [
        ((5,), centring(5)),
        ((2, 3), np.kron(np.eye(2), centring(3))),
        ((4, 3), np.kron(centring(4), centring(3))),
    ],
)
def test_the_density_and_its_coordinates(shape, projection):
    flat = np.random.default_rng(0).normal(size=(6, len(projection))) @ projection
    theta, prior = flat.T.reshape(*shape, 6), ps.prior("zero_sum_normal(0.7)")
    exact = stats.multivariate_normal(cov=0.49 * projection, allow_singular=True).logpdf(flat)
    assert prior.log_density(theta) == approx(exact)
    rows = prior.transform(theta).to_line(flat.reshape(6, *shape))
    back, log_jacobian = prior.transform(theta).from_line(rows)
    assert back.reshape(6, -1) == approx(flat)
    assert exact + log_jacobian == approx(stats.norm(0, 0.7).logpdf(rows).sum(axis=1))


def test_a_scale_may_name_a_quantity():
    theta, scales = centring(3)[:, :2], np.array([0.5, 2.0])
    found = any_prior("zero_sum_normal(sigma=2*tau)").log_density(theta, {"tau": scales})
    for i, scale in enumerate(scales):
        assert found[i] == approx(ps.prior(f"zero_sum_normal({2 * scale})").log_density(theta)[i])


@pytest.mark.parametrize("alternative", ["zero_sum_normal(0.6)", "scaled(0.6)"])
def test_the_evidence_ratio_and_the_shift(alternative):
    fit = ps.Fit(posterior_draws(1), {"b": "zero_sum_normal(1)"})
    found = ps.compare(fit, alternative={"b": alternative})
    exact = log_evidence(0.6) - log_evidence(1)
    assert found.log_evidence_ratio == approx(exact, abs=3 * found.log_evidence_error)
    means = 0.36 / 0.61 * (Y - Y.mean())
    assert found.posteriors[1]["mean"].to_numpy() == approx(means, abs=0.03)


def test_the_marginal_likelihood():
    fit = ps.Fit(
        posterior_draws(1),
        {"b": "zero_sum_normal(1)"},
        log_likelihood=lambda values: stats.norm.logpdf(Y, values["b"], 0.5).sum(axis=1),
    )
    assert ps.marginal_likelihood(fit).log_value == approx(log_evidence(1), abs=0.01)


@pytest.mark.parametrize("text", ["", "0", "-1", "1, 2", "mu=1", "half_normal(1)"])
def test_bad_arguments(text):
    with pytest.raises(ps.InputError, match="one positive scale"):
        ps.prior(f"zero_sum_normal({text})")


@pytest.mark.parametrize(
    ("key", "message"), [("free", "don't sum to zero"), ("b[0]", "whole vector"), ("a", "a number")]
)
def test_it_needs_a_whole_vector_that_sums_to_zero(key, message):
    b = posterior_draws(1)["b"]
    with pytest.raises(ps.InputError, match=message):
        ps.Fit({"b": b, "free": b + 0.01, "a": b[..., 0]}, {key: "zero_sum_normal(1)"})
