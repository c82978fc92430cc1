"""Users' own refits, against exact normal posteriors."""

import pickle

import numpy as np
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.chains import normal_chains
from tests.support.fits import regression_marginals, regression_tree

LEVELS = (np.arange(10_000) + 0.5) / 10_000


def exact(scale, y=3):
    """The data are y ~ normal(a, 1), and the prior is normal(0, scale)."""
    kept = scale**2 / (scale**2 + 1)
    return stats.norm(y * kept, kept**0.5)


def distance(first, second, y=3):
    return np.abs(exact(first, y).ppf(LEVELS) - exact(second, y).ppf(LEVELS)).mean()


def log_evidence(scale):
    return stats.norm.logpdf(3, 0, np.hypot(scale, 1))


def run(rng, scale, y=3, stated=True, **options):
    a = exact(scale, y).mean() + exact(scale, y).std() * normal_chains(rng, 0.5)
    draws = {"a": a, "other": normal_chains(rng, 0.5)}
    return ps.Fit(draws, {"a": f"normal(0, {scale})"} if stated else None, **options)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def is_near(result, truth, name="a"):
    return abs(result.distance[name] - truth) < 3 * result.error[name]


@pytest.mark.parametrize(
    ("first", "second", "y", "stated", "method"),
    [
        (1, 1.1, 3, True, "pooled runs"),
        (0.5, 10, 3, True, "pooled runs"),
        (0.1, 10, 8, True, "pooled runs"),
        (1, 1.02, 3, False, "separate samples"),
        (0.5, 10, 3, False, "separate samples"),
    ],
)
def test_two_errors_cover_a_refit_s_distance(first, second, y, stated, method, rng):
    hits = []
    for _ in range(40):
        fit, refit = (run(rng, scale, y, stated) for scale in (first, second))
        result = ps.compare(fit, alternative=refit)
        assert result.method == method
        hits.append(abs(result.distance - [distance(first, second, y), 0]) < 2 * result.error)
    assert (np.mean(hits, axis=0) >= 0.85).all()


def test_pooling_is_far_sharper_than_separate_samples(rng):
    pooled, apart = (
        ps.compare(run(rng, 1, stated=stated), alternative=run(rng, 1.02, stated=stated))
        for stated in (True, False)
    )
    assert 10 * pooled.error["a"] < apart.error["a"]
    assert "separate samples" in " ".join(apart.notes)
    assert np.isnan(apart.log_evidence_ratio)


def test_runs_give_an_evidence_ratio_only_if_they_overlap(rng):
    result = ps.compare(run(rng, 0.5), alternative=run(rng, 10))
    miss = result.log_evidence_ratio - log_evidence(10) + log_evidence(0.5)
    assert abs(miss) < 3 * result.log_evidence_error < 0.3
    far = ps.compare(run(rng, 0.1, y=8), alternative=run(rng, 10, y=8))
    assert np.isnan(far.log_evidence_ratio)


def test_a_pool_answers_for_priors_that_no_run_had(rng):
    fit, new = run(rng, 0.3), {"a": "normal(0, 1.5)"}
    assert not ps.compare(fit, alternative=new).reliable.any()
    pool = ps.Fit.pool(fit, run(rng, 0.8), run(rng, 5))
    assert is_near(ps.compare(pool, alternative=new), distance(0.3, 1.5))
    curve = ps.sweep(pool, {"a": "normal(0, s)"}, {"s": [0.4, 1, 2, 4]}).curve
    assert curve["distance"].tolist() == approx([distance(0.3, s) for s in curve["s"]], abs=0.08)
    assert not ps.compare(pool, alternative={"a": "normal(30, 1)"}).reliable.any()
    assert not ps.compare(fit, alternative=new).reliable.any()


def test_a_refit_may_have_a_wider_support(rng):
    x = stats.truncnorm(-9.5, 0.5, 0.95, 0.1).rvs((4, 1000), random_state=rng)
    fit = ps.Fit({"a": x}, {"a": "uniform(0, 1)"})
    refit = ps.Fit({"a": rng.normal(0.95, 0.1, (4, 1000))}, {"a": "uniform(0, 2)"})
    for new in (refit, {"a": "uniform(0, 1.1)"}):
        result = ps.compare(fit if new is refit else ps.Fit.pool(fit, refit), alternative=new)
        text = "uniform(0, 2)" if new is refit else new["a"]
        assert is_near(result, ps.compare(ps.Estimate(0.95, 0.1), "uniform(0, 1)", text).distance)


def test_stored_priors_that_differ_are_compared_as_samples():
    result = ps.compare(ps.Fit(regression_tree(0.1)), alternative=ps.Fit(regression_tree(5)))
    before, after = (regression_marginals(sd).ppf(LEVELS[:, None]) for sd in (0.1, 5))
    assert (abs(result.distance - np.abs(after - before).mean(axis=0)) < 3 * result.error).all()


@pytest.mark.parametrize("attached", [False, True])
def test_a_refit_of_other_data_is_refused(attached, rng):
    options = {"log_likelihood": lambda d: -((d["a"] - 3) ** 2) / 2 + 0 * d["other"]}
    draws = run(rng, 1).quantities
    draws = {name: draws.shaped(name).reshape(4, -1) for name in ("a", "other")}
    priors = {"a": "normal(0, 1)", "other": "normal(0, 1)"}
    fit = ps.Fit(draws, priors, **(options if attached else {}))
    with pytest.raises(ps.InputError, match="not of one model and data"):
        ps.compare(fit, alternative=run(rng, 2, y=1.5))


def test_honest_runs_that_barely_overlap_are_pooled(rng):
    for _ in range(50):
        assert len(ps.Fit.pool(run(rng, 0.5, y=4), run(rng, 10, y=4)).refits) == 1


def test_runs_that_do_not_overlap_must_each_state_their_priors(rng):
    a, other = normal_chains(rng), normal_chains(rng)
    fit = ps.Fit({"a": a, "other": other}, {"a": "normal(0, 1)", "other": "normal(0, 1)"})
    refit = ps.Fit({"a": a[::-1] + 20, "other": other[::-1] + 1}, {"a": "normal(20, 1)"})
    with pytest.raises(ps.InputError, match="prior on other is the same"):
        ps.Fit.pool(fit, refit)
    assert is_near(ps.compare(fit, alternative=refit), 20)


def test_what_is_plainly_not_a_refit_is_refused(rng):
    fit, a = run(rng, 1), normal_chains(rng)

    def with_data(y):
        groups = {"posterior": {"a": (("chain", "draw"), a)}, "observed_data": {"y": ("row", y)}}
        return ps.Fit(xr.DataTree.from_dict({k: xr.Dataset(v) for k, v in groups.items()}))

    for first, second, message in [
        (fit, ps.Fit({"b": a}), "lacks a"),
        (fit, ps.Fit({"a": np.stack([a, a], axis=-1)}), "shape"),
        (with_data([1.0, 2]), with_data([1.0, 3]), "observed data differ"),
        (fit, fit, "same draws"),
        (fit, run(rng, 2, stated=False), "No prior is known to differ"),
        (fit, ps.Fit({"a": a + np.arange(4)[:, None]}, {"a": "normal(0, 2)"}), "not converged"),
        (fit, "refit.nc", "takes Fit objects"),
    ]:
        with pytest.raises(ps.InputError, match=message):
            ps.Fit.pool(first, second)


def test_one_limit_on_divergences_serves_the_fit_and_the_refit(rng):
    def diverging(scale, count):
        a = exact(scale).rvs((4, 1000), random_state=rng)
        flags = (np.arange(4000) < count).reshape(4, 1000)
        return ps.Fit({"a": a, "divergent__": flags * 1.0}, {"a": f"normal(0, {scale})"})

    assert is_near(ps.compare(diverging(1, 40), alternative=diverging(2, 40)), distance(1, 2))
    for result in (
        ps.compare(diverging(1, 41), alternative={"a": "normal(0, 0.9)"}),
        ps.compare(diverging(1, 0), alternative=diverging(2, 41)),
    ):
        assert not result.reliable.any()
        assert "limit is 1%" in result.notes[0]
    # A sound refit's draws stand in for both.
    result = ps.compare(diverging(1, 41), alternative=diverging(2, 0))
    assert is_near(result, distance(1, 2))
    assert result.effective_draws <= 4000


def test_pools_and_their_results_pickle(rng):
    pool, new = ps.Fit.pool(run(rng, 0.5), run(rng, 5)), {"a": "normal(0, 2)"}
    result = ps.compare(pool, alternative=new)
    again = ps.compare(pickle.loads(pickle.dumps(pool)), alternative=new)
    assert pickle.loads(pickle.dumps(result)).to_dict() == again.to_dict() == result.to_dict()
