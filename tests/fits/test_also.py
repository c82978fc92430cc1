"""Outside evidence, against the conjugate update of a normal posterior."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from tests.support.fits import X, Y, regression_posterior, regression_tree

PRIORS = {"a": "normal(0, 5)", "b": "normal(0, 1)"}
DRAWS = {name: regression_tree(1).posterior[name].values for name in "ab"}


def updated_means(row, value, se, sd=1):
    """Of a and b, once `row` @ (a, b) is measured as `value` ± `se`."""
    before = regression_posterior(sd)
    gain = before.cov @ row / (row @ before.cov @ row + se**2)
    return before.mean + gain * (value - row @ before.mean)


def means_after(found):
    return found.posteriors[1]["mean"][["a", "b"]].to_numpy()


def log_likelihood(values):
    return stats.norm.logpdf(Y, np.column_stack([values["a"], values["b"]]) @ X.T).sum(axis=1)


@pytest.mark.parametrize(("key", "row"), [("b", [0, 1]), ("gap", [1, -1])])
def test_it_needs_no_fitted_prior_and_has_no_evidence_ratio(key, row):
    fit = ps.Fit(DRAWS, derived={"gap": "a - b"})
    found = ps.compare(fit, alternative={key: "also(normal(0.5, 0.2))"})
    assert means_after(found) == approx(updated_means(np.array(row), 0.5, 0.2), abs=0.012)
    assert np.isnan(found.log_evidence_ratio)
    assert "further data" in str(found)


def test_it_has_no_jacobian():
    fit = ps.Fit(DRAWS, derived={"ratio": "exp(b)"})
    found = ps.compare(fit, alternative={"ratio": "also(normal(2, 0.4))"})
    weights = stats.norm.pdf(np.exp(DRAWS["b"]), 2, 0.4)
    assert means_after(found)[1] == approx(np.average(DRAWS["b"], weights=weights), abs=1e-3)


def test_it_leaves_other_new_priors_in_place():
    fit, evidence = ps.Fit(DRAWS, PRIORS), "also(normal(0.5, 0.2))"
    expected = updated_means(np.array([0, 1]), 0.5, 0.2, sd=0.4)
    together = ps.compare(fit, alternative={"b*": "normal(0, 0.4)", "b": evidence})
    in_turn = ps.compare(fit, {"b": "normal(0, 0.4)"}, {"b": evidence})
    assert means_after(together) == approx(expected, abs=0.012)
    assert means_after(in_turn) == approx(means_after(together))


@pytest.mark.parametrize("gap", ["a - b", lambda values: values["a"] - values["b"]])
def test_far_evidence_on_a_derived_quantity_is_reached_with_the_model(gap):
    fit = ps.Fit(DRAWS, PRIORS, log_likelihood=log_likelihood, derived={"gap": gap})
    found = ps.compare(fit, alternative={"gap": "also(normal(3, 0.1))"})
    assert means_after(found) == approx(updated_means(np.array([1, -1]), 3, 0.1), abs=0.02)


def test_a_sweep_finds_the_evidence_that_tips_a_decision():
    before = regression_posterior(1)
    mean, variance = before.mean[1], before.cov[1, 1]
    found = ps.sweep(
        ps.Fit(DRAWS),
        {"b": "also(normal(m, 0.2))"},
        {"m": (mean - 0.3, mean + 0.3)},
        f"P(b > {mean + 0.05}) > 0.5",
    )
    assert found.tipping_points == approx([mean + 0.05 * (variance + 0.04) / variance], abs=0.025)


@pytest.mark.parametrize("text", ["also(normal(0, 1))", "scaled(2)"])
def test_neither_word_can_be_a_fitted_prior(text):
    with pytest.raises(ps.InputError, match="only be an alternative"):
        ps.Fit(DRAWS, {"b": text})
