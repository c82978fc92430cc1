"""Against real fits: the density that Stan recorded, and draws from the prior alone."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.numerics.draws.chains import efficiency
from tests.support.files import shared
from tests.support.r import rscript, rstanarm_fit

pytestmark = pytest.mark.slow


def priors_of(fit):
    return {fit.quantities.describe(piece.selection): piece.prior for piece in fit.fitted.stated}


def test_the_intercepts_prior_moves_no_slope():
    rscript()
    fit = ps.Fit(shared("gauntlet/r/rstanarm_mtcars.rds"))
    result = ps.compare(fit, alternative={"Intercept_centred": "normal(20, 5)"})
    assert result.reliable.all()
    assert (result.relative[["wt", "hp"]] < 0.05).all()
    with pytest.raises(ps.InputError, match="put it on Intercept_centred"):
        ps.compare(fit, alternative={"(Intercept)": "normal(20, 5)"})


def test_the_audit_needs_only_the_file(cli):
    text = cli.text(f"audit fit --data {rstanarm_fit('plain')}")
    assert "No check gave a reliable answer" not in text
    assert "Intercept_centred" in text


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("plain", "Intercept_centred wt hp sigma"),
        ("odd_names", None),
        ("flat", "Intercept_centred wt sigma"),
        ("no_intercept", "wt qsec sigma"),
        ("only_intercept", "(Intercept) sigma"),
        ("heavy", "Intercept_centred wt qsec sigma"),
        ("probit", "Intercept_centred wt"),
        ("binomial", "Intercept_centred wt"),
        ("negative_binomial", "Intercept_centred wt reciprocal_dispersion"),
        ("gamma", "Intercept_lowest wt shape"),
        ("log_binomial", "Intercept_highest wt"),
        ("qr", "Intercept_centred beta_QR sigma"),
        ("qr_unscaled", "Intercept_centred beta_QR_unscaled sigma"),
        ("cloglog", "Intercept_centred wt"),
        ("cauchit", "Intercept_centred wt"),
        ("square_root", "Intercept_lowest wt"),
        ("inverse_gaussian", "Intercept_lowest wt lambda"),
        ("sparse", "(Intercept) wt am sigma"),
    ],
)
def test_the_priors_are_what_stan_added_to_the_likelihood(name, parameters):
    path = rstanarm_fit(name)
    fit, (density, _) = ps.Fit(path), np.fromfile(path.with_suffix(".bin")).reshape(2, -1)
    rest = density - fit.log_likelihood
    assert not parameters or list(fit.declared.parameters) == parameters.split()
    for piece in fit.fitted.stated:
        (theta,), ends = fit.quantities.values(piece.selection), piece.prior.support()
        if "cornish_fisher_t" in str(piece.prior):  # Stan samples its normal score
            rest -= stats.norm.logpdf(stats.norm.ppf(piece.prior.cdf(theta)))
        else:
            rest -= piece.log_density(fit.quantities)
        rest -= sum(np.log(np.abs(theta - end)) for end in ends if np.isfinite(end))
    assert np.ptp(rest) < 1e-5


@pytest.mark.parametrize(
    ("name", "count"), [("laplace", 4), ("groups_prior", 11), ("groups_scaled", 4), ("r2_prior", 2)]
)
def test_draws_from_the_prior_follow_it(name, count):
    fit, checked = ps.Fit(rstanarm_fit(name)), 0
    for piece in fit.fitted.stated:
        for theta in fit.quantities.values(piece.selection):
            if piece.prior.constraint == "simplex":
                law = stats.beta(3, 3 * (piece.selection.size - 1))
            else:
                law = stats.beta(2, 2, loc=-1, scale=2) if piece.prior.constraint else piece.prior
            size = theta.size * min(efficiency(theta, fit.draws.chains), 1)
            assert stats.kstest(theta, law.cdf).statistic < 2 / np.sqrt(size)
            checked += 1
    assert checked == count


@pytest.mark.parametrize(
    ("name", "unknown"),
    [
        ("horseshoe", "wt"),
        ("smooth", "smooth_sd"),
        ("groups", "b"),
        ("r2_prior", "wt"),
        ("polr", "wt"),
    ],
)
def test_other_priors_are_unknown(name, unknown):
    fit = ps.Fit(rstanarm_fit(name))
    with pytest.raises(ps.InputError, match="is not known"):
        ps.compare(fit, alternative={unknown: "normal(0, 1)"})


@pytest.mark.parametrize("name", ["groups", "smooth", "horseshoe"])
def test_the_likelihood_is_rstanarms(name):
    path = rstanarm_fit(name)
    _, theirs = np.fromfile(path.with_suffix(".bin")).reshape(2, -1)
    assert np.ptp(ps.Fit(path).log_likelihood - theirs) < 1e-8


@pytest.mark.parametrize("name", ["laplace", "weighted"])
def test_no_likelihood_for_the_prior_alone_or_with_weights(name):
    assert ps.Fit(rstanarm_fit(name)).log_likelihood is None


def test_an_intercept_that_cannot_be_centred_has_no_prior():
    fit = ps.Fit(rstanarm_fit("no_frame"))
    assert list(priors_of(fit)) == ["wt", "sigma"]
    assert "prior on the intercept is not examined" in str(ps.audit(fit))
    with pytest.raises(ps.InputError, match="not one of the model's parameters"):
        ps.compare(fit, alternative={"(Intercept)": "normal(20, 5)"})


def test_a_refit():
    fit, refit = ps.Fit(rstanarm_fit("plain")), ps.Fit(rstanarm_fit("refit"))
    shift = refit.quantities.shaped("wt").mean() - fit.quantities.shaped("wt").mean()
    assert ps.compare(fit, alternative=refit).distance["wt"] == approx(shift, rel=0.05)
    with pytest.raises(ps.InputError, match="observed data differ"):
        ps.compare(fit, alternative=ps.Fit(rstanarm_fit("other_data")))


def test_group_terms():
    fit = ps.Fit(rstanarm_fit("groups"))
    assert priors_of(fit)["decov_scale_g"] == ps.prior("gamma(4, 5)").cut((0, np.inf))
    sd = np.sqrt(fit.quantities.shaped("Sigma[g:(Intercept),(Intercept)]"))
    assert fit.quantities.shaped("decov_scale_g") == approx(sd / fit.quantities.shaped("sigma"))
    assert fit.quantities.variables["b"].size == 4 + 2 * 6
    assert ps.compare(
        pickle.loads(pickle.dumps(fit)), alternative={"*": "scaled(1.1)"}
    ).reliable.all()


def test_divergences_are_counted():
    whole, later = (ps.Fit(rstanarm_fit("horseshoe"), burn=share) for share in (0, 0.9))
    assert whole.draws.divergences > 2 * later.draws.divergences + 20
    assert ps.Fit(rstanarm_fit("plain")).draws.divergences == 0


def test_a_stated_prior_must_agree():
    ps.Fit(rstanarm_fit("plain"), {"wt": "normal(0, 15.4)"})
    with pytest.raises(ps.InputError, match="contradicts"):
        ps.Fit(rstanarm_fit("plain"), {"wt": "normal(0, 2.5)"})


def test_a_change_out_of_reach_asks_for_a_refit():
    result = ps.compare(ps.Fit(rstanarm_fit("plain")), alternative={"wt": "normal(5, 0.1)"})
    assert not result.reliable.any()
    assert "Refit under the new prior" in " ".join(result.notes)
