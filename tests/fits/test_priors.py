"""A prior must be on the quantity that had it, and agree with what the fit stored."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.files import shared

SIZE = 4000
CHAINS = np.repeat([1, 2, 3, 4], SIZE // 4)
X = np.random.default_rng(1).normal(100, 10, 50)
Y = 2 + 0.1 * X + np.random.default_rng(2).normal(size=50)


def centred_posterior(intercept_sd, slope_sd=2.5):
    design = np.c_[np.ones(50), X - X.mean()]
    covariance = np.linalg.inv(design.T @ design + np.diag([intercept_sd**-2, slope_sd**-2]))
    return covariance @ design.T @ Y, covariance


def regression_draws():
    """The centred intercept, the slope, and the intercept at zero."""
    centred, slope = np.random.default_rng(0).multivariate_normal(*centred_posterior(10), SIZE).T
    return centred, slope, centred - X.mean() * slope


def shifts(result):
    return result.posteriors[1]["mean"] - result.posteriors[0]["mean"]


def brms_table():
    centred, slope, at_zero = regression_draws()
    lprior = stats.norm.logpdf(centred, 0, 10) + stats.norm.logpdf(slope, 0, 2.5)
    columns = {"b_Intercept": at_zero, "b_x": slope, "Intercept": centred, "lprior": lprior}
    return pd.DataFrame(columns | {".chain": CHAINS})


def test_brms_has_its_prior_on_the_centred_intercept():
    table = brms_table()
    with pytest.raises(ps.InputError, match="put it on Intercept"):
        ps.Fit(table, {"b_Intercept": "normal(0, 10)"}, uncentred=True)
    with pytest.raises(ps.InputError, match=r"'b_\* except b_Intercept'"):
        ps.Fit(table, {"b_*": "normal(0, 2.5)"})
    fit = ps.Fit(table, {"b_* except b_Intercept": "normal(0, 2.5)", "Intercept": "normal(0, 10)"})
    for verb in (
        lambda: ps.compare(fit, alternative={"b_Intercept": "normal(0, 3)"}),
        lambda: ps.power_scale(fit, only="b_Intercept"),
    ):
        with pytest.raises(ps.InputError, match="put it on Intercept"):
            verb()
    result = ps.compare(fit, alternative={"Intercept": "normal(0, 3)"})
    moved = shifts(result)
    exact = centred_posterior(3)[0] - centred_posterior(10)[0]
    assert moved["Intercept"] == approx(exact[0], rel=0.1)
    assert abs(moved["b_x"]) < 3 * result.error["b_x"] < 1e-3


@pytest.mark.parametrize(
    ("columns", "refused"),
    [
        (["b_Intercept", "b_x"], True),
        (["b_sigma_Intercept", "b_sigma_x", "Intercept_sigma"], True),
        (["(Intercept)", "x"], True),
        (["(Intercept)", "log(x)"], True),
        (["X.Intercept.", "x"], True),
        (["Intercept", "x", "1|g_sigma"], True),
        (["b_Intercept", "sigma"], False),
        (["(Intercept)", "sigma"], False),
        (["(Intercept)", "reciprocal_dispersion"], False),
        (["(Intercept)", "b[(Intercept) g:1]", "b[(Intercept) g:2]"], False),
        (["(Intercept)", "b"], True),
        (["Intercept", "x"], False),
        (["b_a_Intercept", "b_x", "b_sigma_Intercept", "Intercept_sigma"], False),
    ],
)
def test_which_intercepts_are_refused(columns, refused):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, len(columns))), columns=columns)
    priors = {columns[0]: "normal(0, 5)"}
    if refused:
        with pytest.raises(ps.InputError, match="predictors' means"):
            ps.Fit(table, priors)
    else:
        assert ps.power_scale(ps.Fit(table, priors)).scaled == (columns[0],)


def test_rstanarm_by_a_derived_intercept_or_the_users_word(cli):
    centred, slope, at_zero = regression_draws()
    pd.DataFrame({"(Intercept)": at_zero, "x": slope}).to_csv("stan.csv")
    pd.DataFrame({"(Intercept)": centred, "x": slope}).to_csv("plain.csv")
    exact = abs(centred_posterior(3)[0] - centred_posterior(10)[0])[0]

    def change(name):
        return f"--fitted '{name} ~ normal(0, 10)' --alternative '{name} ~ normal(0, 3)'"

    assert "--uncentred" in cli.error(f"compare fit --data stan.csv {change('(Intercept)')}")
    derived = f"--derived 'Intercept_centred=`(Intercept)` + {X.mean()} * x'"
    rows = cli.rows(f"compare fit --data stan.csv {derived} {change('Intercept_centred')}")
    assert rows[2]["distance"] == approx(exact, rel=0.1)
    assert rows[1]["distance"] < 3 * rows[1]["error"] < 1e-3
    rows = cli.rows(f"compare fit --data plain.csv --uncentred {change('(Intercept)')}")
    assert rows[0]["distance"] == approx(exact, rel=0.1)


def tree(posterior, log_prior, **attrs):
    def group(arrays):
        named = {
            name: (
                ("chain", "draw", *(f"{name}{i}" for i in range(v.ndim - 1))),
                v.reshape(4, -1, *v.shape[1:]),
            )
            for name, v in arrays.items()
        }
        return xr.Dataset(named, attrs=attrs)

    return xr.DataTree.from_dict({"posterior": group(posterior), "log_prior": group(log_prior)})


def test_bambis_stored_prior_of_the_intercept_is_not_used():
    _, slope, at_zero = regression_draws()
    stored = {"Intercept": stats.norm.logpdf(at_zero, 0, 10), "x": stats.norm.logpdf(slope, 0, 2.5)}
    draws = tree({"Intercept": at_zero, "x": slope}, stored, modeling_interface="bambi")
    with pytest.raises(ps.InputError, match="Attach the model"):
        ps.compare(ps.Fit(draws), alternative={"Intercept": "normal(0, 3)"})
    scaling = ps.power_scale(ps.Fit(draws))
    assert scaling.scaled == ("x",)
    assert "Intercept was not scaled" in " ".join(scaling.notes)
    assert ps.power_scale(ps.Fit(draws, uncentred=True)).scaled == ("Intercept", "x")


def test_a_pymc_deterministic_has_no_prior():
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        pm.Deterministic("twice", 2 * pm.Normal("x"))
    x = np.random.default_rng(0).normal(size=(4, 500))
    with pytest.raises(ps.InputError, match="twice is not one of the model's parameters"):
        ps.Fit({"x": x, "twice": 2 * x}, {"twice": "normal(0, 2)"}, model=model)
    fit = ps.Fit({"x": x, "twice": 2 * x}, model=model, derived={"half": "x / 2"})
    for name in ("twice", "half"):
        with pytest.raises(ps.InputError, match="Its parameters are x"):
            ps.compare(fit, alternative={name: "normal(0, 1.9)"})


SLEEP = {
    "b_Days": ("normal(0, 10)", ["normal(0, 5)", "normal(2, 10)", "student_t(3, 0, 10)", "flat"]),
    "Intercept": ("student_t(3, 288.7, 59.3)", ["student_t(3, 250, 59.3)", "normal(288.7, 59.3)"]),
    "sigma": ("student_t(3, 0, 59.3, lower=0)", ["exponential(0.1)", "half_cauchy(5)"]),
    "sd_*": ("student_t(3, 0, 59.3, lower=0)", ["half_normal(20)"]),
}


@pytest.mark.parametrize("key", SLEEP)
def test_each_term_of_a_real_brms_fit_is_checked_alone(key):
    with gzip.open(shared("gauntlet/r/brms_sleep.csv.gz")) as file:
        table = pd.read_csv(file)
    right, wrongs = SLEEP[key]
    ps.Fit(table, {key: right})
    for wrong in wrongs:
        with pytest.raises(ps.InputError, match="disagrees with the summed"):
            ps.Fit(table, {key: wrong})


def crowded_model(rng, groups=8, se=1.0, levels=True):
    """Correlated slopes, scales, an LKJ(2) matrix and a hierarchy, rounded as Stan's files are."""
    mixing = np.eye(6) + rng.normal(size=(6, 6)) + 20 * rng.normal(size=6) * (rng.random() < 0.3)
    b = (
        rng.normal(size=6)
        + rng.normal(size=(SIZE, 6)) @ mixing.T / np.linalg.norm(mixing, axis=1) / 4
    )
    sigma = np.exp(0.2 * rng.normal(size=SIZE) + 0.1 * b[:, 0])
    wishart = stats.wishart(12, np.eye(3)).rvs(SIZE, random_state=rng)
    sds = np.sqrt(wishart.diagonal(0, 1, 2))
    correlation = wishart / sds[:, None] / sds[..., None]
    theta = rng.normal(size=groups) + se * rng.normal(size=(SIZE, groups))
    tau = np.sqrt(groups * theta.var(axis=1) / rng.chisquare(groups - 1, SIZE))
    mu = rng.normal(theta.mean(axis=1), tau / groups**0.5)
    lprior = (
        stats.norm.logpdf(b[:, :5], 0, 2).sum(axis=1)
        + stats.laplace.logpdf(b[:, 5])
        + stats.expon.logpdf(sigma)
        + np.linalg.slogdet(correlation)[1]
        + stats.norm.logpdf(mu, 0, 5)
        + stats.halfcauchy.logpdf(tau, scale=2)
        + levels * stats.norm.logpdf(theta, mu[:, None], tau[:, None]).sum(axis=1)
    )
    columns = {f"b_{i}": b[:, i] for i in range(6)} | {"sigma": sigma, "mu": mu, "tau": tau}
    columns |= {f"cor_g__{i}__{j}": correlation[:, i, j] for i, j in ((0, 1), (0, 2), (1, 2))}
    columns |= {f"theta[{i}]": theta[:, i] for i in range(groups)}
    columns |= {"contrast": b[:, 0] - b[:, 1], "variance": sigma**2, "lprior": lprior}
    return pd.DataFrame(columns).round(6).assign(chain=CHAINS)


CROWDED = {
    "b_0": ("normal(0, 2)", "normal(1, 2)"),
    "b_* except b_5": ("normal(0, 2)", "normal(0, 1.5)"),
    "b_5": ("laplace(0, 1)", "normal(0, 1)"),
    "sigma": ("exponential(1)", "half_normal(1)"),
    "tau": ("half_cauchy(2)", "half_cauchy(1)"),
    "mu": ("normal(0, 5)", "normal(0, 1)"),
}


@pytest.mark.parametrize(("groups", "se", "levels"), [(8, 1, 0), (8, 1, 1), (60, 0.05, 1)])
def test_one_stated_term_among_many_unstated(groups, se, levels):
    table = crowded_model(np.random.default_rng(groups + levels), groups, se, levels)
    for key, (right, wrong) in CROWDED.items():
        ps.Fit(table, {key: right})
        with pytest.raises(ps.InputError, match="disagrees"):
            ps.Fit(table, {key: wrong})


def test_an_unsaved_term_raises_no_false_alarm():
    rng = np.random.default_rng(0)
    b = rng.normal(1, 0.3, SIZE)
    unsaved = 0.95 * b + 0.1 * rng.normal(size=SIZE)
    lprior = stats.norm.logpdf(b) + stats.norm.logpdf(unsaved, 0, 0.5)
    fit = ps.Fit({"b": b, "lprior": lprior}, {"b": "normal(0, 1)"})
    assert ps.compare(fit, alternative={"b": "normal(0, 0.9)"}).reliable["b"]


def test_a_brms_slope_that_lprior_lacks_was_flat():
    table = brms_table()
    table["lprior"] = stats.norm.logpdf(table["Intercept"], 0, 10)
    ps.Fit(table, {"b_x": "flat"})
    with pytest.raises(ps.InputError, match="as for a flat prior"):
        ps.Fit(table, {"b_x": "normal(0, 2.5)"})


def eight_schools():
    """Exact draws, from a grid on tau."""
    rng, grid = np.random.default_rng(1), np.linspace(1e-3, 80, 40000)
    y, s = np.array([28, 8, -3, 7, -1, 1, 18, 12.0]), np.array([15, 10, 16, 11, 9, 11, 10, 18.0])
    variance = s**2 + grid[:, None] ** 2
    precision = (1 / variance).sum(1) + 1 / 25
    mean = (y / variance).sum(1) / precision
    misfit = np.log(variance).sum(1) + (y**2 / variance).sum(1) - mean**2 * precision
    mass = np.exp(-misfit / 2) / precision**0.5 * stats.halfcauchy.pdf(grid, scale=5)
    i = rng.choice(grid.size, SIZE, p=mass / mass.sum())
    tau, mu = grid[i, None], rng.normal(mean[i], precision[i] ** -0.5)[:, None]
    each = 1 / s**2 + 1 / tau**2
    theta = rng.normal((y / s**2 + mu / tau**2) / each, each**-0.5)
    return mu[:, 0], tau[:, 0], theta, (theta - mu) / tau


@pytest.mark.parametrize("form", ["stored", "joint", "stated", "summed"])
@pytest.mark.parametrize("name", ["theta", "z"])
def test_only_top_level_priors_are_power_scaled(form, name):
    mu, tau, theta, z = eight_schools()
    draws = {"mu": mu, "tau": tau, name: theta if name == "theta" else z}
    top = {"mu": stats.norm.logpdf(mu, 0, 5), "tau": stats.halfcauchy.logpdf(tau, scale=5)}
    lower = stats.norm.logpdf(z) - (name == "theta") * np.log(tau)[:, None]
    stated = {"mu": "normal(0, 5)", "tau": "half_cauchy(5)"}
    stated[name] = "normal(mu, tau)" if name == "theta" else "normal(0, 1)"
    stored = {
        "stored": top | {name: lower},
        "joint": top | {name: lower.sum(axis=1)},
        "stated": {},
        "summed": {"lprior": top["mu"] + top["tau"] + lower.sum(axis=1)},
    }[form]
    result = ps.power_scale(ps.Fit(tree(draws, stored), stated if form == "stated" else None))
    expected = ps.power_scale(ps.Fit(tree(draws, top))).prior
    assert result.prior.tolist() == approx(expected.tolist(), rel=0.01)
    assert result.prior["tau"] == approx(0.19, abs=0.02)
    assert f"The prior on {name}" in " ".join(result.notes)
    assert name not in result.scaled
    assert (name in result.by_prior) == (name == "z" or form == "joint")


def test_top_level_vectors_are_power_scaled():
    rng = np.random.default_rng(0)
    shares, b = rng.dirichlet([9, 5, 3], SIZE), rng.normal(1, 0.3, (SIZE, 3))
    count = rng.poisson(3, SIZE) * 1.0
    stored = {
        "shares": stats.dirichlet.logpdf(shares.T, [2, 3, 4]),
        "b": stats.multivariate_normal(np.zeros(3), np.eye(3) + 1).logpdf(b),
        "spike": np.log(stats.norm.pdf(b - 1, 0, 0.02) + stats.norm.pdf(b - 1, 0, 2)),
        "count": stats.poisson.logpmf(count, 5),
    }
    draws = {"shares": shares, "b": b, "spike": b - 1, "count": count}
    assert ps.power_scale(ps.Fit(tree(draws, stored))).scaled == tuple(stored)
    alone = ps.Fit({"b": b.reshape(4, -1, 3)}, {"b": "normal(0, 1)"})
    assert ps.power_scale(alone).scaled == ("b",)


@pytest.mark.parametrize("wrong", ["exponential(1)", "half_normal(5)", "gamma(2, 0.5)"])
def test_a_tight_prior_does_not_pass_for_a_vague_one(wrong):
    sigma = np.random.default_rng(0).gamma(250, 0.1, SIZE)
    draws = {"sigma": sigma, "lprior": stats.t.logpdf(sigma, 3, 0, 60).round(5)}
    ps.Fit(draws, {"sigma": "half_student_t(3, 60)"})
    with pytest.raises(ps.InputError, match="disagrees"):
        ps.Fit(draws, {"sigma": wrong})


def test_a_brms_correlation_that_lprior_lacks_was_flat():
    table = brms_table().assign(cor_g__a__b=np.random.default_rng(3).uniform(-0.5, 0.5, SIZE))
    with pytest.raises(ps.InputError, match="as for a flat prior"):
        ps.Fit(table, {"cor_*": "normal(0, 0.5)"})


def test_a_prior_whose_scale_is_a_parameter_is_checked():
    rng = np.random.default_rng(0)
    sigma, scale = rng.lognormal(0, 0.1, SIZE), rng.lognormal(-2, 0.6, SIZE)
    lprior = stats.cauchy.logpdf(scale, 0, 0.5 * sigma) + stats.t.logpdf(sigma, 3, 0, 2.5)
    draws = {"sigma": sigma, "scale": scale, "lprior": lprior.round(5)}
    ps.Fit(draws, {"sigma": "half_student_t(3, 2.5)", "scale": "half_student_t(1, 0.5 * sigma)"})
    with pytest.raises(ps.InputError, match="prior of scale"):
        ps.Fit(draws, {"scale": "half_student_t(1, 0.1 * sigma)"})


@pytest.mark.parametrize("derived", [None, {"centred": "b_Intercept + 4.52 * b_x"}])
def test_slopes_are_checked_where_brms_saved_no_centred_intercept(derived):
    rng = np.random.default_rng(0)
    centred, slope = rng.multivariate_normal([298, 10], [[81, 7], [7, 2.5]], SIZE).T
    lprior = stats.t.logpdf(centred, 3, 289, 59) + stats.norm.logpdf(slope, 0, 10)
    table = pd.DataFrame({"b_Intercept": centred - 4.517 * slope, "b_x": slope, "lprior": lprior})
    ps.Fit(table.round(5), {"b_x": "normal(0, 10)"}, derived=derived)
    with pytest.raises(ps.InputError, match="prior of b_x"):
        ps.Fit(table.round(5), {"b_x": "normal(0, 5)"}, derived=derived)


@pytest.mark.parametrize(
    "law", [stats.laplace(0, 50), stats.norm(0, 100), stats.t(3, 0, 2.5), stats.t(3, 195, 59)]
)
def test_an_unsaved_intercept_raises_no_false_alarm(law):
    rng = np.random.default_rng(0)
    centred, slope = rng.multivariate_normal([298, 10], [[4, 2], [2, 2.5]], SIZE).T
    lprior = law.logpdf(centred) + stats.norm.logpdf(slope, 0, 100)
    table = pd.DataFrame({"b_Intercept": centred - 4.517 * slope, "b_x": slope, "lprior": lprior})
    for derived in (None, {"centred": "b_Intercept + 4.52 * b_x"}):
        fit = ps.Fit(table.round(4), {"b_x": "normal(0, 100)"}, derived=derived)
        assert ps.compare(fit, alternative={"b_x": "normal(0, 20)"}).reliable["b_x"]


@pytest.mark.parametrize(
    ("saved", "df"),
    [(np.positive, 4), (np.square, 1e9), (np.log, 1e9), (np.log, 2.5), (lambda sd: sd**-2, 1e9)],
)
@pytest.mark.parametrize("stated", [None, {"mu": "normal(0, 5)"}])
def test_other_levels_are_taken_out_of_a_summed_prior(saved, df, stated):
    mu, tau, theta, z = eight_schools()
    draws = {"mu": mu, "scale": saved(tau), "theta": theta}
    top = stats.norm.logpdf(mu, 0, 5) + stats.halfcauchy.logpdf(tau, scale=5)
    lower = (stats.t.logpdf(z, df) - np.log(tau)[:, None]).sum(axis=1)
    result = ps.power_scale(ps.Fit(tree(draws, {"lprior": top + lower}), stated))
    expected = ps.power_scale(ps.Fit(tree(draws, {"lprior": top})))
    assert result.prior.tolist() == approx(expected.prior.tolist(), rel=0.01)
    assert "The prior on theta" in " ".join(result.notes)
    assert "The prior on theta" not in " ".join(expected.notes)


@pytest.mark.parametrize("form", ["log", "variance", "precision", "zero sum", "no scale"])
def test_an_attached_models_offsets_are_not_power_scaled(form):
    pm, rng = pytest.importorskip("pymc"), np.random.default_rng(0)
    s, z = rng.normal(size=(4, 500)), rng.normal(size=(4, 500, 5))
    with pm.Model() as model:
        offsets = (pm.ZeroSumNormal if form == "zero sum" else pm.Normal)("z", shape=5)
        if form == "log":
            mean = pm.math.exp(pm.Normal("s")) * offsets
        elif form == "no scale":
            mean = pm.Normal("s") + offsets
        else:
            power = {"variance": 0.5, "precision": -0.5, "zero sum": 1}[form]
            mean, s = pm.LogNormal("s") ** power * offsets, np.exp(s)
        pm.Normal("y", mean, 1e3, observed=np.arange(5.0))
    z -= (form == "zero sum") * z.mean(axis=-1, keepdims=True)
    scaled = ps.power_scale(ps.Fit({"s": s, "z": z}, model=model)).scaled
    assert set(scaled) == ({"s", "z"} if form == "no scale" else {"s"})


def test_exported_draws_are_still_known_as_bambis():
    _, slope, at_zero = regression_draws()
    draws = tree({"Intercept": at_zero, "x": slope}, {}, modeling_interface="bambi")
    result = ps.compare(ps.Fit(draws, {"x": "normal(0, 2.5)"}), alternative={"x": "normal(0, 2)"})
    for exported in (result.weighted_draws(), result.resample(seed=0)):
        with pytest.raises(ps.InputError, match="predictors' means"):
            ps.Fit(exported, {"Intercept": "normal(0, 10)"})


def test_the_advice_on_an_intercept_names_its_own_slope_and_no_mean():
    names = ["Intercept", "sigma_z", "x", "sigma_Intercept"]
    values = np.random.default_rng(0).normal(size=(4, SIZE))
    draws = tree(dict(zip(names, values, strict=True)), {}, modeling_interface="bambi")
    for name, slope in (("Intercept", "x"), ("sigma_Intercept", "sigma_z")):
        formula = f"`{name}` + <mean of its predictor> * `{slope}`"
        with pytest.raises(ps.InputError) as refusal:
            ps.Fit(draws, {name: "normal(0, 1)"})
        assert f"--derived '{name}_centred={formula}'" in str(refusal.value)
        with pytest.raises(ps.InputError):
            ps.Fit(draws, derived={"centred": formula})
