"""LKJ against a beta, Wishart draws, its constants and the densities that samplers use."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats

import priorscope as ps
from tests.support.files import shared

TERMS = "Intercept", "x", "y", "z"


def correlation_draws(size, eta, count=4000, seed=0):
    """A Wishart's correlation matrix is LKJ, with eta = (df - size + 1)/2."""
    wishart = stats.wishart(2 * eta + size - 1, np.eye(size)).rvs(count, random_state=seed)
    sd = np.sqrt(wishart.diagonal(0, 1, 2))
    return wishart / sd[:, :, None] / sd[:, None, :]


def as_columns(matrices, group="g"):
    pairs = zip(*np.tril_indices(matrices.shape[1], -1), strict=True)
    return {f"cor_{group}__{TERMS[j]}__{TERMS[i]}": matrices[None, :, i, j] for i, j in pairs}


FORMS = {
    "matrix": lambda matrices: {"cor": matrices[None]},
    "factor": lambda matrices: {"cor": np.linalg.cholesky(matrices)[None]},
    "columns": as_columns,
}


def log_mass(size, eta):
    """From the Wishart's own constant, and not from partial correlations."""
    half_df = eta + (size - 1) / 2
    return special.multigammaln(half_df, size) - size * special.gammaln(half_df)


def log_density(draws, prior):
    fit = ps.Fit(draws)
    return fit.place({"cor*": prior}, "priors")[0].log_density(fit.quantities)


@pytest.mark.parametrize("spelling", ["lkj({})", "lkj_corr(eta={})", "LKJCorrCholesky({})"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("eta", [0.6, 1, 3.5])
def test_two_by_two_is_a_beta(spelling, form, eta):
    matrices = correlation_draws(2, 2, 200)
    expected = stats.beta(eta, eta, loc=-1, scale=2).logpdf(matrices[:, 1, 0])
    assert log_density(FORMS[form](matrices), spelling.format(eta)) == approx(expected)


def test_a_flat_prior_is_one_over_the_elliptopes_volume():
    for size, volume in ((3, np.pi**2 / 2), (4, 32 * np.pi**2 / 27)):
        draws = as_columns(correlation_draws(size, 2, 200))
        assert log_density(draws, "lkj(1)") == approx(-np.log(volume))


def test_columns_are_matched_by_name_and_group():
    first, second = correlation_draws(4, 2, 200), correlation_draws(3, 2, 200, seed=1)
    columns = as_columns(first, "site") | as_columns(second, "item")
    shuffled = {name: columns[name] for name in np.random.default_rng(0).permutation(list(columns))}
    expected = sum(2 * np.linalg.slogdet(m)[1] - log_mass(m.shape[1], 3) for m in (first, second))
    assert log_density({str(k): v for k, v in shuffled.items()}, "lkj(3)") == approx(expected)


def test_the_densities_are_numpyros():
    distributions = pytest.importorskip("numpyro.distributions")
    matrices = correlation_draws(4, 2, 200)
    for form, law in (("matrix", distributions.LKJ), ("factor", distributions.LKJCholesky)):
        draws = FORMS[form](matrices)
        expected = np.asarray(law(4, 1.5).log_prob(draws["cor"][0]))
        assert log_density(draws, "lkj(1.5)") == approx(expected, abs=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_the_map_to_the_line_has_the_right_jacobian(form):
    """On the line, each partial correlation is its own beta (Lewandowski and others, 2009)."""
    draws = {name: values[0] for name, values in FORMS[form](correlation_draws(4, 2, 200)).items()}
    fit = ps.Fit({name: values[None] for name, values in draws.items()})
    (factor,) = fit.place({"cor*": "lkj(2.5)"}, "priors")
    coordinates = factor.joint_coordinates(fit.quantities)
    rows = coordinates.forward(draws)
    values, log_jacobian = coordinates.backward(rows)
    for name in draws:
        assert values[name] == approx(draws[name])
    shapes = 2.5 + (2 - np.tril_indices(4, -1)[1]) / 2
    partials = stats.beta(shapes, shapes, loc=-1, scale=2).logpdf(np.tanh(rows))
    expected = (partials - 2 * np.log(np.cosh(rows))).sum(axis=1)
    assert factor.log_density(fit.quantities) + log_jacobian == approx(expected)


def observed_once(size, eta, count=4000):
    """Draws under lkj(eta) after a likelihood that is the determinant."""
    return correlation_draws(size, eta + 1, count)


def exact_log_evidence(size, eta):
    return log_mass(size, eta + 1) - log_mass(size, eta)


@pytest.mark.parametrize("form", FORMS)
def test_the_evidence_ratio_is_that_of_the_constants(form):
    fit = ps.Fit(FORMS[form](observed_once(3, 1)), {"cor*": "lkj(1)"})
    result = ps.compare(fit, alternative={"cor*": "lkj(2)"})
    exact = exact_log_evidence(3, 2) - exact_log_evidence(3, 1)
    assert result.log_evidence_ratio == approx(exact, abs=0.03)


def test_the_distance_is_that_between_two_betas():
    fit = ps.Fit(as_columns(observed_once(3, 1, 20_000)), {"cor_g__*": "lkj(1)"})
    result = ps.compare(fit, alternative={"cor_g__*": "lkj(3)"})
    levels = (np.arange(10_000) + 0.5) / 10_000
    exact = 2 * np.abs(stats.beta(2.5, 2.5).ppf(levels) - stats.beta(4.5, 4.5).ppf(levels)).mean()
    assert result.distance.to_numpy() == approx(exact, abs=0.005)


def test_the_marginal_likelihood_with_a_likelihood_function():
    fit = ps.Fit(
        {"cor": observed_once(3, 2)[None]},
        {"cor": "lkj(2)"},
        log_likelihood=lambda values: np.linalg.slogdet(values["cor"])[1],
    )
    assert ps.marginal_likelihood(fit).log_value == approx(exact_log_evidence(3, 2), abs=0.02)


def test_independent_priors_on_the_correlations_have_no_evidence_ratio():
    fit = ps.Fit(as_columns(observed_once(3, 1)), {"cor*": "lkj(1)"})
    result = ps.compare(fit, alternative={"cor*": "normal(0, 1, lower=-1, upper=1)"})
    assert np.isfinite(result.distance).all()
    assert np.isnan(result.log_evidence_ratio)


@pytest.mark.parametrize("form", FORMS)
def test_rounded_draws_are_tolerated(form):
    matrices = correlation_draws(3, 0.25)
    kept = np.linalg.eigvalsh(matrices)[:, 0] > 1e-12
    draws = FORMS[form](matrices[kept])
    rounded = {name: np.round(values, 6) for name, values in draws.items()}
    exact, found = (log_density(d, "lkj(2)") for d in (draws, rounded))
    assert np.isfinite(found).all()
    assert found[exact > -5] == approx(exact[exact > -5], abs=1e-2)


@pytest.mark.parametrize("eta", [1, 2])
def test_brms_stores_the_density_of_the_factor(eta):
    matrices, rng = correlation_draws(3, 3), np.random.default_rng(1)
    slope, diagonal = rng.normal(size=4000), np.linalg.cholesky(matrices).diagonal(0, 1, 2)
    lprior = np.log(diagonal) @ (np.array([2, 1, 0]) + 2 * eta - 2) - slope**2 / 2
    draws = as_columns(matrices) | {"b_x": slope[None], "lprior": lprior[None]}
    fit = ps.Fit(draws, {"cor_g__*": f"lkj({eta})", "b_x": "normal(0, 1)"})
    assert np.isfinite(ps.compare(fit, alternative={"cor_g__*": "lkj(3)"}).distance).all()
    with pytest.raises(ps.InputError, match="disagrees"):
        ps.Fit(draws, {"cor_g__*": "lkj(4)"})


def test_a_flat_correlation_in_brms_is_not_taken_for_another():
    rng = np.random.default_rng(1)
    intercept, centred = rng.normal(size=(2, 1, 4000))
    draws = as_columns(correlation_draws(2, 3))
    draws |= {"b_Intercept": intercept, "Intercept": centred, "lprior": -(centred**2) / 2}
    with pytest.raises(ps.InputError, match="as for a flat prior"):
        ps.Fit(draws, {"cor_g__*": "lkj(2)"})


def test_a_real_brms_fit():
    draws = pd.read_csv(shared("gauntlet/r/brms_sleep.csv.gz"))
    fitted = {
        "cor_Subject__*": "lkj(1)",
        "b_Days": "normal(0, 10)",
        "Intercept": "student_t(3, 288.7, 59.3)",
        "sigma": "half_student_t(3, 59.3)",
        "sd_*": "half_student_t(3, 59.3)",
    }
    fit = ps.Fit(draws, fitted)
    assert fit.fitted.log_density(fit.fitted.stated) == approx(draws.lprior.to_numpy(), abs=5e-5)
    ratio = stats.beta(2, 2).pdf((draws.cor_Subject__Intercept__Days + 1) / 2)
    result = ps.compare(fit, alternative={"cor_Subject__*": "lkj(2)"})
    assert result.log_evidence_ratio == approx(np.log(ratio.mean()), abs=1e-3)
    with pytest.raises(ps.InputError, match="disagrees"):
        ps.Fit(draws, fitted | {"cor_Subject__*": "lkj(2)"})


def test_columns_are_power_scaled_as_their_matrix_is():
    matrices = observed_once(3, 2)
    columns, matrix = (
        ps.power_scale(ps.Fit(FORMS[form](matrices), {"cor*": "lkj(2)"})).prior
        for form in ("columns", "matrix")
    )
    assert columns["cor_g__x__y"] == approx(matrix["cor[2,1]"])
    assert columns["cor_g__x__y"] > 0.01


MATRICES = correlation_draws(4, 2, 200)


def test_one_group_may_have_two_matrices():
    other = correlation_draws(2, 2, 200)[None, :, 0, 1]
    draws = as_columns(MATRICES) | {"cor_g__sigma_Intercept__sigma_x": other}
    fits = [
        ps.Fit(draws, {"cor_g__*": "lkj(3)"}),
        ps.Fit(draws, {"cor_g__* except cor_g__sigma*": "lkj(3)", "cor_g__sigma*": "lkj(3)"}),
        ps.Fit({"big": MATRICES[None], "small": other}, {"big": "lkj(3)", "small": "lkj(3)"}),
    ]
    together, apart, plain = (fit.fitted.log_density(fit.fitted.stated) for fit in fits)
    assert together == approx(plain)
    assert apart == approx(plain)


@pytest.mark.parametrize(
    ("draws", "key", "prior", "message"),
    [
        (as_columns(MATRICES), "cor_g__Intercept__x", "lkj(2)", "whole matrix"),
        ({"cor": MATRICES[None]}, "cor[1,*]", "lkj(2)", "whole vector or matrix"),
        ({"cor": 2 * MATRICES[None]}, "cor", "lkj(2)", "not correlation matrices"),
        ({"cor": np.tril(MATRICES)[None]}, "cor", "lkj(2)", "not Cholesky factors"),
        ({"cor": 3 * MATRICES[None, :, 0, 1]}, "cor", "lkj(2)", "eigenvalue"),
        ({"cor": MATRICES[None, :, *np.triu_indices(4, 1)]}, "cor", "lkj(2)", "can't read"),
        ({f"r{i}": MATRICES[None, :, 0, i] for i in (1, 2)}, "r*", "lkj(2)", "which matrix"),
        ({"cor": MATRICES[None]}, "cor", "lkj(0)", "one positive number"),
        ({"cor": MATRICES[None]}, "cor", "lkj(4, 2)", "one positive number"),
        ({"cor": MATRICES[None]}, "cor", "0.5*lkj(1) + 0.5*lkj(2)", "stand alone"),
        ({"cor": MATRICES[None], "k": np.ones((1, 200))}, "cor", "lkj(k)", "must be numbers"),
    ],
)
def test_refusals(draws, key, prior, message):
    with pytest.raises(ps.InputError, match=message):
        ps.Fit(draws, {key: prior})
