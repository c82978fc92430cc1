"""A summed log prior is power-scaled only as far as it is shown to be of the top level."""

import numpy as np
import pytest
from scipy import stats

import priorscope as ps

SHAPE = (4, 1000)
TOP = {"a": "normal(0, 5)", "b": "normal(0, 2)", "tau": "half_cauchy(2)"}


def regression_in_a_hierarchy(groups, se):
    """Draws with theta ~ normal(a + b x, tau), the top level's log prior, and theta's."""
    rng = np.random.default_rng(groups)
    x = np.linspace(-1.7, 1.7, groups)
    theta = 1 + x + rng.normal(size=groups) + se * rng.normal(size=(*SHAPE, groups))
    a, b = theta.mean(axis=-1), theta @ x / (x @ x)
    squares = ((theta - a[..., None] - b[..., None] * x) ** 2).sum(axis=-1)
    tau = np.sqrt(squares / rng.chisquare(groups - 3, SHAPE))
    a, b = rng.normal(a, tau / groups**0.5), rng.normal(b, tau / (x @ x) ** 0.5)
    mean = a[..., None] + b[..., None] * x
    top = stats.norm.logpdf(a, 0, 5) + stats.norm.logpdf(b, 0, 2) + stats.cauchy.logpdf(tau, 0, 2)
    lower = stats.norm.logpdf(theta, mean, tau[..., None]).sum(axis=-1)
    return {"a": a, "b": b, "tau": tau, "theta": theta}, mean, top, lower


def scores(draws, *arguments, **keywords):
    return ps.power_scale(ps.Fit(draws, *arguments), **keywords).prior[[*TOP]].tolist()


@pytest.mark.parametrize(("groups", "se"), [(8, 1), (25, 0.01), (85, 0.5), (400, 0.002)])
def test_a_level_with_a_vector_mean_is_not_scaled(groups, se):
    draws, _, top, lower = regression_in_a_hierarchy(groups, se)
    whole, expected = draws | {"lprior": (top + lower).round(5)}, scores(draws, TOP)
    with pytest.raises(ps.InputError, match="lprior, is not scaled.*only='lprior'"):
        scores(whole)
    found = ps.power_scale(ps.Fit(whole, TOP))
    assert found.prior[[*TOP]].tolist() == pytest.approx(expected)
    assert "summed_prior_not_scaled" in [note.code for note in found.coded_notes]
    assert scores(draws | {"lprior": top}) == pytest.approx(expected)
    assert scores(whole, only="lprior")[2] > 3 * expected[2]


def test_a_stated_level_is_taken_out():
    draws, mean, top, lower = regression_in_a_hierarchy(8, 1)
    whole = draws | {"m": mean, "lprior": top + lower}
    assert scores(whole, {"theta": "normal(m, tau)"}) == pytest.approx(scores(draws, TOP))


def test_a_level_that_was_not_saved_is_not_scaled():
    draws, _, top, lower = regression_in_a_hierarchy(8, 1)
    del draws["theta"]
    with pytest.raises(ps.InputError, match="not saved"):
        scores(draws | {"lprior": top + lower})


def test_a_sum_of_nothing_but_a_level_is_not_scaled():
    draws, *_ = regression_in_a_hierarchy(8, 1)
    lower = stats.norm.logpdf(draws["theta"], draws["a"][..., None], draws["tau"][..., None])
    with pytest.raises(ps.InputError, match="No top-level prior is known: the prior on theta"):
        scores(draws | {"lprior": lower.sum(axis=-1)})


def test_a_joint_prior_on_two_scalars_is_scaled_but_a_level_of_scalars_is_not():
    draws, *_ = regression_in_a_hierarchy(8, 1)
    theta, tau = draws.pop("theta"), draws["tau"]
    joint = stats.norm.logpdf(draws["a"], 1, 2 * tau) + stats.invgamma.logpdf(tau**2, 2)
    assert scores(draws | {"lprior": joint}) == scores(draws | {"lprior": joint}, only="lprior")
    named = {f"theta_{i}": theta[..., i] for i in range(8)}
    level = stats.norm.logpdf(theta, 0, tau[..., None]).sum(axis=-1)
    with pytest.raises(ps.InputError, match="is not scaled"):
        scores(draws | named | {"lprior": joint + level})


def test_other_verbs_take_a_sum_that_holds_a_level():
    draws, _, top, lower = regression_in_a_hierarchy(8, 1)
    found, plain = (
        ps.compare(ps.Fit(each, TOP, bounds={"tau": (0, None)}), alternative={"*": "scaled(0.8)"})
        for each in (draws | {"lprior": top + lower}, draws)
    )
    assert found.distance["b"] == plain.distance["b"] > 0


def spike(b):
    return np.log(stats.norm.pdf(b, 0, 0.05) + stats.norm.pdf(b, 0, 2))


@pytest.mark.parametrize(
    ("size", "log_prior"),
    [
        (1, lambda b: stats.laplace.logpdf(b, 0.3).sum(axis=-1)),
        (3, lambda b: spike(b).sum(axis=-1)),
        (40, lambda b: spike(b).sum(axis=-1)),
        (12, stats.multivariate_normal(np.zeros(12), np.eye(12) + 1).logpdf),
        (80, lambda b: stats.norm.logpdf(b, 1, np.linspace(1, 9, 80)).sum(axis=-1)),
        (80, lambda b: stats.t.logpdf(b, 3, 0, np.linspace(1, 9, 80)).sum(axis=-1)),
        (500, lambda b: stats.t.logpdf(b, 3, 0, 0.5).sum(axis=-1)),
    ],
)
def test_top_level_priors_of_any_shape_are_scaled(size, log_prior):
    rng = np.random.default_rng(size)
    b, sigma = rng.normal(0.2, 0.4, (*SHAPE, size)), rng.lognormal(0, 1, SHAPE)
    lprior = log_prior(b) + stats.halfcauchy.logpdf(sigma)
    fit = ps.Fit({"b": b, "sigma": sigma, "lprior": lprior.round(4)})
    found, whole = ps.power_scale(fit), ps.power_scale(fit, only="lprior")
    assert found.prior.tolist() == whole.prior.tolist()
