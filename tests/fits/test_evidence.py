"""Evidence is right where a prior is known to be normalised, and withheld elsewhere.

Beside the prior on trial, each model has mu ~ normal(0, 1) and 0.5 ~ normal(mu, 1), so its evidence
is that of those two. The draws are exact.
"""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.stan import stan_model

pytestmark = pytest.mark.filterwarnings("ignore")
SHAPE = (4, 1000)
EVIDENCE = stats.norm(0, 2**0.5).logpdf(0.5)
PATH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def between(law, low, high, shape=SHAPE):
    return law.ppf(np.random.default_rng(1).uniform(*law.cdf([low, high]), shape))


def normal(covariance):
    return np.random.default_rng(1).multivariate_normal(
        np.zeros(len(covariance)), covariance, SHAPE
    )


def with_mu(x):
    return {"x": x, "mu": np.random.default_rng(0).normal(0.25, 0.5**0.5, SHAPE)}


def pymc_fit(prior, x=None, **options):
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        made = prior(pm, pm.distributions.transforms)
        pm.Normal("y", pm.Normal("mu"), 1, observed=0.5)
    if x is None:
        x = pm.draw(made, 4000, random_seed=1, mode="FAST_COMPILE")
        x = x.reshape(*SHAPE, *x.shape[1:])
    return ps.Fit(with_mu(x), model=model, **options)


def is_right(result):
    return abs(result.log_value - EVIDENCE) < 4 * result.error + 1e-3 < 0.2


HALF = between(stats.norm(), 0, np.inf)
NORMALISED = {
    "log": (lambda pm, t: pm.Normal("x", transform=t.log, initval=1), HALF),
    "interval": (
        lambda pm, t: pm.Normal("x", transform=t.Interval(0, 1), initval=0.5),
        between(stats.norm(), 0, 1),
    ),
    "a log on a log": (
        lambda pm, t: pm.Gamma("x", 2, 1, transform=t.log, initval=2),
        between(stats.gamma(2), 1, np.inf),
    ),
    "softplus": (lambda pm, t: pm.HalfNormal("x", default_transform=t.log_exp_m1), HALF),
    "truncated": (lambda pm, t: pm.Truncated("x", pm.Gamma.dist(2, 1), lower=1, upper=3), None),
    "mixture": (lambda pm, t: pm.NormalMixture("x", [0.5, 0.5], [0, 1], 1), None),
    "circle": (lambda pm, t: pm.VonMises("x", 3, 4), None),
    "zero sum": (lambda pm, t: pm.ZeroSumNormal("x", 2, shape=4), None),
    "student": (lambda pm, t: pm.MvStudentT("x", 9, mu=np.zeros(2), scale=np.eye(2) + 1), None),
    "walk": (lambda pm, t: pm.GaussianRandomWalk("x", init_dist=pm.Normal.dist(), steps=2), None),
    "ar": (lambda pm, t: pm.AR("x", [0.5], init_dist=pm.Normal.dist(), steps=2), None),
    "sticks": (lambda pm, t: pm.StickBreakingWeights("x", 2, 2), None),
    "matrix": (
        lambda pm, t: pm.MatrixNormal(
            "x", np.zeros((2, 2)), rowcov=np.eye(2), colcov=np.eye(2) + 1
        ),
        None,
    ),
    "kronecker": (
        lambda pm, t: pm.KroneckerNormal("x", np.zeros(4), covs=[np.eye(2) + 1] * 2),
        None,
    ),
}


@pytest.mark.parametrize("case", NORMALISED)
def test_pymc_priors_with_a_known_constant(case):
    assert is_right(ps.marginal_likelihood(pymc_fit(*NORMALISED[case])))


def walled(pm, _):
    x = pm.Normal("x", initval=1)
    pm.Potential("wall", pm.math.switch(x > 0, 0.0, -np.inf))


UNKNOWN = {
    "icar": (
        lambda pm, t: pm.ICAR("x", W=PATH, sigma=3),
        normal(np.linalg.inv((np.diag(PATH.sum(1)) - PATH) / 9 + 1 / 0.003**2)),
    ),
    "custom": (lambda pm, t: pm.CustomDist("x", logp=lambda x: -(x**2) / 2), normal([[1]])[..., 0]),
    "wall": (walled, HALF),
}


@pytest.mark.parametrize("case", [pytest.param("icar", marks=pytest.mark.slow), "custom", "wall"])
def test_pymc_priors_with_an_unknown_constant(case):
    fit = pymc_fit(*UNKNOWN[case])
    result = ps.marginal_likelihood(fit)
    assert np.isnan(result.log_value)
    assert "normalised=True" in result.notes[0]
    assert np.isnan(ps.compare(fit, alternative={"x": "normal(0, 0.9)"}).log_evidence_ratio)


def test_a_pymc_density_of_the_users_own_can_be_declared():
    def prior(pm, _):
        return pm.CustomDist("x", logp=lambda x: -(x**2) / 2 - np.log(2 * np.pi) / 2)

    assert is_right(ps.marginal_likelihood(pymc_fit(prior, UNKNOWN["custom"][1], normalised=True)))


def test_pymc_lkj_is_right_from_the_release_that_mended_its_constant():
    result = ps.marginal_likelihood(pymc_fit(lambda pm, t: pm.LKJCorr("x", n=3, eta=2)))
    mended = tuple(map(int, pytest.importorskip("pymc").__version__.split(".")[:2])) >= (6, 5)
    assert is_right(result) if mended else np.isnan(result.log_value)


@pytest.mark.parametrize("new", ["half_normal(0.8)", "normal(0, 0.8)", "exponential(0.2)"])
def test_a_pymc_transform_cuts_the_new_prior_too(new):
    """No data bear on x, so every proper prior has the same evidence."""
    result = ps.compare(pymc_fit(*NORMALISED["log"]), alternative={"x": new})
    assert abs(result.log_evidence_ratio) < 4 * result.log_evidence_error < 0.1
    assert result.posteriors[1].loc["x", "low"] > 0


def test_pymc_constraints_leave_an_evidence_ratio_only_where_they_cancel():
    zero_sum = pymc_fit(*NORMALISED["zero sum"])
    result = ps.compare(zero_sum, alternative={"x": "normal(0, 1.9)"})
    assert result.reliable.all()
    assert np.isnan(result.log_evidence_ratio)
    ordered = pymc_fit(
        lambda pm, t: pm.Normal("x", shape=2, transform=t.ordered), np.sort(normal(np.eye(2)))
    )
    alike = ps.compare(ordered, alternative={"x": "normal(0, 0.9)"})
    assert abs(alike.log_evidence_ratio) < 4 * alike.log_evidence_error
    assert np.isnan(
        ps.compare(ordered, alternative={"x[0]": "normal(0.5, 0.9)"}).log_evidence_ratio
    )


def test_a_fixed_sum_shows_in_the_draws_alone():
    fit = ps.Fit({"x": normal(np.eye(4) - 1 / 4)}, {"x": "normal(0, 1)"})
    result = ps.compare(fit, alternative={"x": "normal(0, 0.9)"})
    assert result.reliable.all()
    assert "constrained" in result.notes[0]


def test_bounds_that_cut_a_dirichlet_prior_withhold_the_evidence_ratio():
    """No data bear on x, so without bounds every proper prior has the same evidence."""
    shares = np.random.default_rng(0).dirichlet([3, 3, 3], 20_000)

    def compared(x, bounds):
        fit = ps.Fit({"x": x[:4000].reshape(*SHAPE, 3)}, {"x": "dirichlet(3)"}, bounds)
        return ps.compare(fit, alternative={"x": "dirichlet(4)"})

    whole = compared(shares, None)
    assert abs(whole.log_evidence_ratio) < 4 * whole.log_evidence_error
    cut = compared(shares[shares.min(axis=1) > 0.2], {"x": (0.2, 1)})
    assert cut.reliable.all()
    assert np.isnan(cut.log_evidence_ratio)


def test_a_likelihood_function_needs_its_bounds_for_evidence():
    def fit(**bounds):
        return ps.Fit(
            with_mu(HALF),
            {"x": "normal(0, 1)", "mu": "normal(0, 1)"},
            bounds,
            lambda d: stats.norm.logpdf(0.5, d["mu"]) + 0 * np.log(d["x"]),
        )

    assert "bounds={'x': (0, None)}" in ps.marginal_likelihood(fit()).notes[0]
    assert is_right(ps.marginal_likelihood(fit(x=(0, None))))


def numpyro_fit(sites, x):
    numpyro = pytest.importorskip("numpyro")

    def model():
        sites(numpyro, numpyro.distributions)
        mu = numpyro.sample("mu", numpyro.distributions.Normal())
        numpyro.sample("y", numpyro.distributions.Normal(mu, 1), obs=0.5)

    return ps.Fit(with_mu(x), model=model)


@pytest.mark.parametrize("kind", ["mask", "scale"])
def test_numpyro_masked_and_scaled_priors_have_no_evidence(kind):
    def sites(numpyro, d):
        if kind == "mask":
            x = numpyro.sample("x", d.Normal().mask(False))
            numpyro.sample("w", d.Normal(x, 1), obs=0.0)
        else:
            with numpyro.handlers.scale(scale=4.0):
                numpyro.sample("x", d.Normal(0, 2))

    fit = numpyro_fit(sites, normal([[1]])[..., 0])
    assert np.isnan(ps.marginal_likelihood(fit).log_value)
    assert np.isnan(ps.compare(fit, alternative={"x": "normal(0, 0.9)"}).log_evidence_ratio)


@pytest.mark.parametrize("shape", [(), (1,)])
def test_a_numpyro_support_that_cuts_its_prior_has_no_evidence(shape):
    def sites(numpyro, d):
        prior = d.Normal()
        prior.support = d.constraints.positive
        numpyro.sample("x", prior.expand(shape))

    result = ps.marginal_likelihood(numpyro_fit(sites, HALF.reshape(*SHAPE, *shape)))
    assert np.isnan(result.log_value)
    assert "not known to integrate to 1" in result.notes[0]


def test_numpyro_data_keep_their_support():
    def sites(numpyro, d):
        x = numpyro.sample("x", d.LogNormal(2, 0.2))
        numpyro.sample("w", d.Uniform(0, x), obs=np.array([1.0, 2, 2.5]))

    grid = np.linspace(2.5, 200, 400_001)
    old, new = (stats.lognorm(sd, scale=np.exp(2)).pdf(grid) * grid**-3 for sd in (0.2, 1))
    x = np.interp(np.random.default_rng(1).random(SHAPE), old.cumsum() / old.sum(), grid)
    result = ps.compare(numpyro_fit(sites, x), alternative={"x": "lognormal(2, 1)"})
    after = result.posteriors[1].loc["x"]
    assert after["low"] >= 2.5
    assert after["mean"] == approx(grid @ new / new.sum(), abs=0.2)
    assert result.log_evidence_ratio == approx(np.log(new.sum() / old.sum()), abs=0.1)


def test_numpyro_data_that_are_masked_or_never_in_support():
    def sites(numpyro, d):
        x = numpyro.sample("x", d.Normal())
        numpyro.sample("gap", d.Exponential(1 + x**2).mask(False), obs=-1.0)
        numpyro.sample("fraction", d.Poisson(1.0), obs=0.5)

    result = ps.marginal_likelihood(numpyro_fit(sites, normal([[1]])[..., 0]))
    assert result.log_value == approx(EVIDENCE - 1 - np.log(np.pi**0.5 / 2), abs=0.01)


STAN = """
parameters {
  real mu;
  sum_to_zero_vector[3] zero;
  real<lower=0> scale;
  real<lower=mu> above;
  ordered[2] pair;
  vector<lower=-1, upper=2>[600] many;
}
transformed parameters { real twice = 2 * mu; }
model {
  mu ~ std_normal();
  zero ~ std_normal();
  scale ~ std_normal();
  above - mu ~ exponential(1);
  pair ~ std_normal();
  many ~ std_normal();
}
"""


@pytest.mark.slow
def test_stan_constraints_are_found_from_its_transforms():
    model = stan_model(STAN)
    mu = normal([[1]])[..., 0]
    draws = {
        "mu": mu,
        "zero": np.random.default_rng(2).normal(size=(*SHAPE, 3)) @ (np.eye(3) - 1 / 3),
        "scale": abs(np.random.default_rng(3).normal(size=SHAPE)),
        "above": mu + np.random.default_rng(4).exponential(size=SHAPE),
        "pair": np.sort(np.random.default_rng(5).normal(size=(*SHAPE, 2))),
        "many": between(stats.norm(), -1, 2, (*SHAPE, 600)),
        "twice": 2 * mu,
    }
    names = ("zero", "scale", "above", "pair", "many")
    fit = ps.Fit(draws, dict.fromkeys(names, "normal(0, 1)"), model=model)
    for key in ("scale", "pair", "many[7]"):
        result = ps.compare(fit, alternative={key: "normal(0.1, 0.9)"})
        assert abs(result.log_evidence_ratio) < 4 * result.log_evidence_error, key
    for key in ("zero", "above", "pair[0]"):
        result = ps.compare(fit, alternative={key: "normal(0, 0.95)"})
        assert "constrained" in " ".join(result.notes), key
    with pytest.raises(ps.InputError, match="not one of the model's parameters"):
        ps.Fit(draws, {"twice": "normal(0, 2)"}, model=model)


def test_a_numpyro_site_with_a_sample_shape():
    def sites(numpyro, d):
        numpyro.sample("x", d.Normal(), sample_shape=(3,))

    assert is_right(ps.marginal_likelihood(numpyro_fit(sites, normal(np.eye(3)))))
