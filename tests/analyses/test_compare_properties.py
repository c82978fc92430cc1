import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import priorscope as ps

positive = st.floats(0.05, 30)
location = st.floats(-3, 3)
real_priors = st.one_of(
    st.builds(
        "{}({}, {})".format, st.sampled_from(["normal", "cauchy", "laplace"]), location, positive
    ),
    st.builds("normal({}, {}, lower={})".format, location, positive, location),
    st.builds(
        "0.7*normal({}, {}) + 0.3*logistic({}, {})".format, location, positive, location, positive
    ),
)
estimates = st.builds(ps.Estimate, value=location, se=positive)


@given(estimates, real_priors, real_priors)
def test_bounds_and_symmetry(model, a, b):
    forward, backward = ps.compare(model, a, b), ps.compare(model, b, a)
    slack = forward.error + backward.error
    # The method's own bounds, from before the result lifts them to the distance.
    with np.errstate(all="ignore"):
        pair = model.pair(*forward.priors)
        stein, variance, _ = pair.upper_bounds()
        assert pair.distance().value >= forward.lower_bound - slack
    assert forward.distance <= stein * (1 + 1e-7) + slack
    assert stein <= variance * (1 + 1e-6) + 1e-9 * forward.width
    assert backward.distance == approx(forward.distance, rel=0, abs=slack)
    assert backward.upper_bound == approx(forward.upper_bound, rel=1e-6, abs=slack)
    assert backward.log_evidence_ratio == approx(-forward.log_evidence_ratio, abs=1e-9)


@given(estimates, real_priors, real_priors, real_priors)
def test_triangle_inequality(model, a, b, c):
    ab, bc, ac = (ps.compare(model, *pair) for pair in ((a, b), (b, c), (a, c)))
    assert ac.distance <= ab.distance + bc.distance + ab.error + bc.error + ac.error


@given(st.integers(-150, 150), positive, st.sampled_from(["half_cauchy({})", "inv_gamma(2, {})"]))
def test_change_of_units(power, scale, prior):
    def in_units(unit):
        model = ps.NormalVariance(sum_sq=9 * unit, n=7)
        return ps.compare(model, f"inv_gamma(1, {unit})", prior.format(scale * unit))

    plain, scaled = in_units(1.0), in_units(10.0**power)
    assert scaled.distance / 10.0**power == approx(plain.distance, rel=1e-9)
    assert scaled.upper_bound / 10.0**power == approx(plain.upper_bound, rel=1e-6)
    assert scaled.relative == approx(plain.relative, rel=1e-8)
    assert scaled.log_evidence_ratio == approx(plain.log_evidence_ratio, abs=1e-9)


@given(st.integers(1, 10**9), st.floats(0, 1), positive, positive, positive, positive)
def test_closed_form_against_quadrature(n, share, a, b, c, d):
    model = ps.Binomial(successes=round(n * share), n=n)
    exact = ps.compare(model, f"beta({a}, {b})", f"beta({c}, {d})")
    general = ps.compare(model, f"beta({a}, {b})", f"0.5*beta({c}, {d}) + 0.5*beta({c}, {d})")
    assert general.method == "quadrature"
    assert general.distance == approx(exact.distance, rel=0, abs=exact.error + general.error)


@pytest.mark.parametrize("alternative", ["beta(12, 8)", "beta(0.01, 30)", "normal(0.5, 0.2)"])
def test_a_batch_equals_its_rows(alternative):
    n = np.array([[10], [400], [10**8]])
    successes = np.round(n * np.array([0, 0.3, 0.3, 0.60001, 1]))
    batch = ps.compare(ps.Binomial(successes=successes, n=n), "jeffreys", alternative)
    assert batch.distance.shape == batch.posteriors[1].cdf(0.5).shape == (3, 5)
    frame = batch.to_frame().select_dtypes("number")
    for row, (i, j) in enumerate(np.ndindex(3, 5)):
        single = ps.compare(
            ps.Binomial(successes=successes[i, j], n=n[i, 0]), "jeffreys", alternative
        )
        expected = single.to_frame().select_dtypes("number").iloc[0].drop("error").to_dict()
        assert frame.iloc[row].drop("error").to_dict() == approx(expected, rel=1e-8, abs=0)
        assert batch.posteriors[1].sf(0.35)[i, j] == approx(single.posteriors[1].sf(0.35))


def test_a_batch_of_many_blocks_keeps_its_order():
    totals = np.arange(30_000)
    result = ps.compare(ps.Poisson(total=totals, n=10), "gamma(1, 2)", "gamma(3, 1)")
    assert result.distance == approx((totals + 3) / 11 - (totals + 1) / 12)
