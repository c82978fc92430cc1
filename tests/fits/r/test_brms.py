"""Against real fits: the same draws with nothing dropped, brms's log_lik, and long refits."""

import os
import pickle
import re
import subprocess

import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from tests.support import gauntlet
from tests.support.files import shared
from tests.support.r import brms_fit, rscript

pytestmark = pytest.mark.slow
BRMS_NAMES = {
    "b": "b_Days",
    "b[1]": "b_Days",
    "sd_1": "sd_Subject__*",
    "sd_1[1]": "sd_Subject__Intercept",
    "sd_1[2]": "sd_Subject__Days",
    "L_1": "cor_Subject__*",
    "cor_1[1]": "cor_Subject__Intercept__Days",
}


@pytest.fixture(scope="module")
def sleep():
    rscript()
    return ps.Fit(shared("gauntlet/r/brms_sleep.rds"))


@pytest.fixture(scope="module")
def distributional():
    return ps.Fit(brms_fit("distributional"))


def edited(path, code, folder):
    """A copy of a fit, after some R code has changed `fit`."""
    script = folder / "edit.R"
    script.write_text(f"a <- commandArgs(TRUE); fit <- readRDS(a[1]); {code}; saveRDS(fit, a[2])")
    subprocess.run([rscript(), script, path, folder / "edited.rds"], check=True)
    return folder / "edited.rds"


def need_bridgestan():
    pytest.importorskip("bridgestan")
    if "BRIDGESTAN" not in os.environ:
        pytest.skip("BRIDGESTAN is not set")


def prior_on(fit, key):
    (piece,) = fit.fitted.on(fit.quantities.select(key))
    return str(piece.prior)


@pytest.mark.parametrize("name", ["b_x10", "b_half", "b_n2", "sd_hn10", "lkj2"])
def test_the_answers_of_long_refits(sleep, name):
    need_bridgestan()
    change = gauntlet.changes("stan/sleep")[name]
    alternative = {BRMS_NAMES[key]: prior for key, prior in change["alternative"].items()}
    truth = {BRMS_NAMES.get(k, k): v for k, v in change["quantities"].items() if k[:2] != "L_"}
    verdict = gauntlet.judge(ps.compare(sleep, alternative=alternative), {"quantities": truth})
    assert verdict.answered
    assert not verdict.wrong


def test_the_audit_needs_only_the_file(sleep, cli):
    text = cli.text(f"audit fit --data {shared('gauntlet/r/brms_sleep.rds')} --runs 0")
    assert "b_Days" in text
    assert "no log likelihood" not in text


def test_the_intercepts_prior_is_at_the_means(sleep):
    assert prior_on(sleep, "Intercept") == "student_t(df=3, location=288.7, scale=59.3)"
    with pytest.raises(ps.InputError, match="put it on Intercept"):
        ps.compare(sleep, alternative={"b_Intercept": "normal(250, 50)"})


@pytest.mark.parametrize(
    ("name", "rebuilt"),
    [
        ("distributional", "zs_1_1 z_1 z_2 z_3"),
        ("multivariate", "zb_y hs_local_y zb_y2 R2D2_phi_y2 z_1"),
        ("ordinal", "z_1"),
        ("nonlinear", "bQ_a z_1"),
        ("mixture", "theta"),
    ],
)
def test_dropped_parameters_are_rebuilt(name, rebuilt):
    path = brms_fit(name)
    fit, whole = ps.Fit(path), ps.Fit(path.with_stem(f"{name}_whole"))
    assert not fit.draws.model.lost
    for variable in rebuilt.split():
        ours, theirs = (each.quantities.shaped(variable) for each in (fit, whole))
        # A local scale that takes its coefficient far past the slab's scale is lost to rounding.
        sharp = theirs * whole.quantities.shaped("hs_global_y") < 100 if "hs_" in variable else ...
        assert ours[sharp] == approx(theirs[sharp], rel=1e-3, abs=1e-3)
    # Every prior and Jacobian must be right for the rest of lp__ to be the likelihood.
    for each in (fit, whole):
        gaps = each.log_likelihood - np.fromfile(path.with_suffix(".bin"))
        assert np.quantile(np.abs(gaps - np.median(gaps)), 0.99) < 0.01


def test_priors_have_brms_names(distributional):
    expected = {
        "b_x": "normal(mean=0, sd=2)",
        "b_w": "student_t(df=4, location=1, scale=3)",
        "b_sigma_u": "flat",
        "sd_h__*": "exponential(rate=2)",
        "cor_g__sigma_*": "lkj(eta=3)",
        "cor_g__* except cor_g__sigma_*": "lkj(eta=3)",
        "simo_mom1": "dirichlet(1)",
    }
    assert {key: prior_on(distributional, key) for key in expected} == expected
    names = distributional.quantities.names
    assert not [name for name in names if name.startswith("prior_")]
    odd = ("c,d", "e[1]", "f*?", "$(false)", '");.q(status.=.9);.("', "\u00e9\\")
    assert {f"r_g[{level},x]" for level in odd} <= set(names)


def test_category_specific_effects_keep_their_own_priors():
    fit = ps.Fit(brms_fit("ordinal"))
    assert prior_on(fit, "bcs_x") == "normal(mean=0, sd=1)"
    assert prior_on(fit, "bcs_w") == "normal(mean=-1, sd=2)"
    assert prior_on(fit, "cor_h__*") == "lkj(eta=1)"


def test_local_scales_that_rounding_blurs_are_lost(tmp_path):
    code = """for (i in 1:2) {
        chain <- fit$fit@sim$samples[[i]]; some <- seq(1, nrow(chain), 20)
        fit$fit@sim$samples[[i]]$sdb_y_x[some] <- signif(2 * sqrt(chain$hs_slab_y[some]), 8) }"""
    fit = ps.Fit(edited(brms_fit("multivariate"), code, tmp_path))
    assert fit.draws.model.lost == ["hs_local_y"]
    assert prior_on(fit, "hs_slab_y") == "inv_gamma(shape=2, scale=2)"


def test_a_constant_has_no_prior():
    fit = ps.Fit(brms_fit("nonlinear"))
    assert prior_on(fit, "b_k_u") == "normal(mean=-1, sd=1)"
    with pytest.raises(ps.InputError, match="not one of the model's parameters"):
        ps.compare(fit, alternative={"b_k_x": "normal(0, 1)"})


def test_new_runs_have_every_quantity(distributional):
    need_bridgestan()
    fit = pickle.loads(pickle.dumps(distributional))
    change = {"b_x": "normal(2, 0.01)", "cor_g__*": "lkj(20)"}
    result = ps.compare(fit, alternative=change, runs=1)
    assert result.posteriors[1]["mean"]["b_x"] == approx(2, abs=0.01)
    assert result.reliable[["b_Intercept", "r_g[c,d,x]", "cor_g__x__w", "s_su_1[1]"]].all()


def test_what_was_not_saved_stops_only_new_runs():
    fit = ps.Fit(brms_fit("unsaved"))
    assert prior_on(fit, "cor_g__*") == "lkj(eta=1)"
    assert prior_on(fit, "df_h") == "gamma(shape=2, rate=0.1)"
    assert fit.log_likelihood is None
    assert re.search(r"did not save udf_2, z_1 and z_2", str(fit.showing(None).attach()))


def test_other_data_are_not_sampled(sleep, tmp_path):
    need_bridgestan()
    path = edited(shared("gauntlet/r/brms_sleep.rds"), "fit$data$Reaction[1] <- 260", tmp_path)
    assert ps.Fit(path).showing(None).attach().code == "brms_density_differs"
    assert sleep.showing(None).attach() is None


@pytest.mark.parametrize("name", ["ordinal", "distributional"])
def test_an_older_brms_saved_no_centred_intercept(name, tmp_path):
    code = """s <- fit$fit@sim; kept <- !grepl("^Intercept", s$fnames_oi)
        s$samples <- lapply(s$samples, brms:::subset_keep_attr, kept); s$fnames_oi <- s$fnames_oi[kept]
        s$dims_oi <- s$dims_oi[!grepl("^Intercept", names(s$dims_oi))]; fit$fit@sim <- s"""
    new, old = ps.Fit(brms_fit(name)), ps.Fit(edited(brms_fit(name), code, tmp_path))
    assert list(old.draws.posterior) != list(new.draws.posterior)
    assert old.quantities.shaped("Intercept") == approx(
        new.quantities.shaped("Intercept"), abs=1e-4
    )


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("fit$algorithm <- 'pathfinder'", "algorithm = 'pathfinder'"),
        ("fit <- brms::brm(mpg ~ wt, mtcars, empty = TRUE)", "no draws"),
        ("class(fit) <- c('brmsfit_multiple', class(fit))", "several data sets"),
    ],
)
def test_refusals(code, message, tmp_path):
    with pytest.raises(ps.InputError, match=message):
        ps.Fit(edited(brms_fit("mixture"), code, tmp_path))


def test_a_program_that_is_not_read_leaves_the_draws(tmp_path):
    path = edited(brms_fit("mixture"), "fit$model <- paste(fit$model, '@')", tmp_path)
    with pytest.raises(ps.InputError, match="program could not be read"):
        ps.compare(ps.Fit(path), alternative={"sigma1": "exponential(1)"})
    assert ps.Fit(path, {"Intercept_mu1": "normal(-2, 2)"}).fitted.known.size == 1
