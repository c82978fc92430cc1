import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.report.notes.models import worth
from tests.support.trials import cases, mixture


@cases("ess")
def test_effective_sample_sizes(case):
    prior = case["inputs"]["prior"]
    model = (
        ps.NormalMean(0, 1, prior["sigma"])
        if "sigma" in prior
        else ps.Binomial(0, 1)
        if prior["family"] == "beta"
        else ps.Poisson(0, 1)
    )
    result, elir = ps.prior_ess(model, mixture(prior)), case["independent"]["elir"]
    assert result.elir == approx(np.nan if elir is None else elir, rel=1e-6, nan_ok=True)
    assert result.moment == approx(case["result"]["moment"])
    assert result.morita == approx(case["result"]["morita"], rel=2e-3)


def test_effective_sample_size_pitfalls():
    assert ps.prior_ess(ps.NormalMean(0, 1, 2), "1*normal(0, 0.5) + 0*normal(0, 5)").elir == approx(
        16
    )
    assert ps.prior_ess(ps.Binomial(0, 1), "beta(1.1, 5)").elir == approx(6.1)
    assert (
        "ELIR size is undefined"
        in ps.prior_ess(ps.Binomial(0, 1), "0.8*beta(8, 32) + 0.2*beta(0.5, 0.5)").notes[0]
    )
    assert ps.prior_ess(ps.NormalMean(0, 1, 1), "student_t(3, 0, 0.5)").elir == approx(
        4 / 6 / 0.25, rel=1e-6
    )
    assert ps.prior_ess(ps.NormalVariance(1, 1), "inv_gamma(5, 2)").elir == approx(8, rel=1e-6)


@pytest.mark.parametrize(
    ("model", "prior", "size"),
    [
        # At the mode, the mixture's curvature is its parts' 1/sd², weighted by their heights there.
        (
            ps.Estimate(2, 1),
            "0.8*normal(0, 0.2) + 0.2*normal(0, 2)",
            (4 * 25 + 0.1 / 4) / 4.1 - 1 / 400,
        ),
        (ps.Estimate(2, 1), "student_t(3, 0, 1)", 4 / 3 - 1 / 300),
        (ps.Poisson(3, 2), "normal(5, 1)", (1 + 0.95 / 25) * 5),
    ],
)
def test_morita_s_size_when_the_mode_is_a_location(model, prior, size):
    assert ps.prior_ess(model, prior).morita == approx(size, rel=1e-5)


@pytest.mark.parametrize(
    ("model", "prior", "size"),
    [
        (ps.Binomial(0, 50), "beta(1, 1000)", 1001),
        (ps.Binomial(0, 50), stats.beta(1000, 1), 1001),
        (ps.Binomial(0, 50), "uniform(0.2, 0.3)", 0.25 * 0.75 * 1200 - 1),
        (ps.Poisson(0, 200), "exponential(1000)", 1000),
        (ps.Poisson(0, 200), stats.gamma(1, scale=1e-3), 1000),
        (
            ps.NormalMean(0, 5, 1),
            "normal(0, 1, lower=-0.1, upper=0.1)",
            1 / stats.truncnorm.var(-0.1, 0.1),
        ),
    ],
)
def test_a_prior_with_an_edge_does_not_lead_with_elir(model, prior, size):
    result = ps.prior_ess(model, prior)
    assert result.preferred == ("moment", approx(size))
    assert result.elir < 1.01
    (finding,) = (f for f in ps.audit(model, prior).findings if f.check == "prior size")
    assert finding.level == "warning"
    assert worth(result) in finding.text


def test_a_mixture_s_leading_size_does_not_jump_at_a_shape_of_one():
    model = ps.Binomial(1, 6)
    at, beside = (
        ps.prior_ess(model, f"0.8*beta({a}, 1000) + 0.2*beta({a}, {a})") for a in (1, 1.0001)
    )
    assert at.preferred == ("ELIR with edges", approx(beside.elir, rel=1e-3))
    robust = ps.prior_ess(model, "0.8*beta(11, 32) + 0.2*beta(1, 1)")
    assert robust.preferred == ("ELIR", robust.elir)


def test_vague_conjugate_priors():
    assert ps.prior_ess(ps.Poisson(3, 20), "gamma(1.02, 5)").elir == 5
    assert np.isnan(ps.prior_ess(ps.NormalVariance(12, 5), "inv_gamma(0.001, 0.001)").morita)
