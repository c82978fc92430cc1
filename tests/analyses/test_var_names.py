"""`var_names=` and `runs=`, against the same calls without them."""

import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from tests.models.test_recipe import DATA, PRIORS

NARROWER = {"a": "normal(0, 0.7)"}


@pytest.fixture
def fit():
    rng = np.random.default_rng(0)
    a = rng.normal(0.5, 0.3, (4, 500))
    draws = {
        "a": a,
        "b": rng.normal(0, 0.1, (4, 500, 5)) + a[..., None] * np.arange(5) / 9,
        "c": rng.normal(0, 0.1, (4, 500, 4)),
        "stuck": rng.normal(0, 1, (4, 500)) + np.arange(4)[:, None],
    }
    priors = dict.fromkeys("abc", "normal(0, 1)")
    return ps.Fit(draws, priors, derived={"a_twice": "2 * a"})


@pytest.mark.parametrize(
    ("var_names", "rows"),
    [
        ("a", ["a"]),
        (["a_twice", "b[3]", "a", "b[1]", "a"], ["a_twice", "b[3]", "a", "b[1]"]),
        ("a*", ["a", "a_twice"]),
        (["~b", "~c"], ["a", "stuck", "a_twice"]),
        (("b", "~b[0]", "~b[2]"), ["b[1]", "b[3]", "b[4]"]),
    ],
)
def test_rows_are_those_asked_for_in_that_order(fit, var_names, rows):
    def tables(**options):
        scaled = ps.power_scale(fit, **options)
        compared = ps.compare(fit, alternative=NARROWER, **options)
        return compared.to_frame().select_dtypes(float), scaled.by_prior, scaled.prior

    for few, whole in zip(tables(var_names=var_names), tables(), strict=True):
        assert list(few.index) == rows
        assert few.to_numpy() == approx(whole.loc[rows].to_numpy(), nan_ok=True)


def test_notes_are_about_the_rows_shown(fit):
    assert not ps.compare(fit, alternative=NARROWER, var_names="b").notes
    (note,) = ps.compare(fit, alternative=NARROWER, var_names=["stuck", "a"]).coded_notes
    assert (note.code, note.values["names"]) == ("not_converged", "stuck")


def test_results_hold_the_users_own_fit_and_leave_it_as_it_was(fit):
    found = ps.audit(fit, decision="P(a > 0) > 0.8", var_names="a_twice", runs=0)
    for result in (found, *found.results.values()):
        assert getattr(result, "model", getattr(result, "fit", fit)) is fit
    assert found.results["Power-scaling"].names == ["a_twice"]
    assert len(ps.compare(fit, alternative=NARROWER).names) == 12


def test_a_call_within_a_call_keeps_the_outer_ones_terms(fit):
    with fit.for_call("b", runs=2, seed=3) as outer:
        with outer.for_call(runs=6) as inner:
            assert inner is outer
        with outer.for_call("a") as inner:
            assert (inner.runs, inner.seed, inner.shown_names) == (2, 3, ["a"])
    with outer.for_call() as later:
        assert (later.runs, later.shown, later.original) == (6, None, fit)


def test_the_other_verbs_take_them(fit):
    assert ps.check_iid(fit, var_names=["c", "b[0]"]).names == ["c", "b"]
    assert ps.check_iid(fit, var_names="~b").names == ["c"]
    assert ps.worst_case(fit, var_names="a", runs=0).mean == ps.worst_case(fit, "a").mean
    assert (
        ps.sweep(fit, {"a": "normal(0, s)"}, {"s": (0.6, 1)}, var_names="a_*").subject == "a_twice"
    )
    found = ps.compare(DATA, PRIORS, {"mu": "normal(0, 0.2)"}, var_names="~mu")
    assert found.names == ["sigma"]
    assert found.model is DATA


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"var_names": "bb"}, "no quantity 'bb'"),
        ({"var_names": []}, "a name or a list"),
        ({"var_names": 3}, "a name or a list"),
        ({"var_names": ["a", "~a"]}, "leaves no quantity"),
        *(({"runs": runs}, "whole number") for runs in (-1, 1.5, True, "2")),
    ],
)
def test_bad_terms_are_refused(fit, options, message):
    with pytest.raises(ps.InputError, match=message):
        ps.compare(fit, alternative=NARROWER, **options)


def test_a_model_of_one_number_has_nothing_to_choose_among():
    with pytest.raises(ps.InputError, match="several quantities"):
        ps.compare(ps.Binomial(7, 20), "jeffreys", "beta(2, 2)", var_names="theta")
