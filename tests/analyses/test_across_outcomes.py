import pytest
from pytest import approx
from scipy import integrate, stats

import priorscope as ps


def test_across_outcomes():
    result = ps.across_outcomes(ps.Binomial, "beta(2, 3)", "haldane", n=20)
    assert result.distance.isna().tolist() == [True, *[False] * 19, True]
    result = ps.across_outcomes(ps.Binomial, "beta(2, 3)", "flat", n=20)
    assert (
        result.maximum
        == result.distance[20]
        == approx(ps.compare(ps.Binomial(20, 20), "beta(2, 3)", "flat").distance)
    )
    assert result.mean == approx(stats.betabinom.pmf(range(21), 20, 2, 3) @ result.distance)
    assert ps.across_outcomes(ps.Poisson, "gamma(2, 1)", "gamma(5, 1)", n=4).mean == approx(0.6)
    expected = integrate.quad(
        lambda x: (
            stats.norm.pdf(x, 0, 2**0.5)
            * ps.compare(ps.Estimate(x, 1), "normal(0, 1)", "flat").distance
        ),
        -9,
        9,
    )[0]
    assert ps.across_outcomes(ps.Estimate, "normal(0, 1)", "flat", se=1).mean == approx(
        expected, rel=1e-4
    )


def test_too_vague_a_prior_is_refused():
    with pytest.raises(ps.InputError, match="too vague"):
        ps.across_outcomes(ps.NormalVariance, "inv_gamma(0.001, 0.001)", "inv_gamma(2, 1)", n=10)
