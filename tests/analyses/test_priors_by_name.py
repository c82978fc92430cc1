"""Priors given as a dict by place, on each kind of model."""

import pickle

import numpy as np
import pytest
from pytest import approx

import priorscope as ps

ARMS = ps.Difference(ps.Binomial(14, 23), ps.Binomial(1, 6))


def log_likelihood(draws):
    return -(draws["a"] ** 2 + draws["b"] ** 2) / 2


def normal_fit(**options):
    a, b = np.random.default_rng(0).normal(0, 0.5**0.5, (2, 4, 500))
    return ps.Fit({"a": a, "b": b}, {"a": "normal(0, 1)", "b": "normal(0, 1)"}, **options)


@pytest.mark.parametrize("verb", [ps.conflict, ps.prior_ess, ps.worst_case])
def test_one_parameter_may_be_named(verb):
    model = ps.Binomial(7, 20)
    assert verb(model, {"theta": "beta(2, 3)"}).to_dict() == verb(model, "beta(2, 3)").to_dict()


def test_an_alternative_keeps_the_priors_that_it_does_not_name():
    start = ("flat", "beta(11, 32)")
    named = ps.compare(ARMS, start, {"first": "jeffreys"})
    assert named.distance == ps.compare(ARMS, start, ("jeffreys", start[1])).distance
    found = ps.compare(normal_fit(), {"b": "normal(0, 0.9)"}, {"a": "normal(0, 0.8)"})
    assert found.priors[1] == {"b": "normal(0, 0.9)", "a": "normal(0, 0.8)"}


def test_each_named_alternative_on_the_command_line_is_tried_alone(cli):
    audit = (
        'audit difference --arms binomial --first "successes=14 n=23" --second "successes=1 n=6" '
        '--prior flat --prior "beta(11, 32)" --decision "P(theta > 0) > 0.975" '
        '--alternative "second ~ flat" --alternative'
    )
    found = cli.json(f'{audit} "first ~ beta(3, 1)"')
    assert (found["level"], len(found["alternatives"])) == ("alarm", 2)
    assert "or none" in cli.error(f"{audit} flat")


def test_a_sweep_refuses_at_once_what_its_curve_could_not_show():
    with pytest.raises(ps.InputError, match="first and second"):
        ps.sweep(ARMS, {"second": "beta(a, 32)"}, {"a": (1, 20)}, baseline=("flat", "flat"))
    with pytest.raises(ps.InputError, match="nothing"):
        ps.sweep(normal_fit(), {"a": "normal(0, s)"}, {"s": (0.5, 1)}, quantity="nothing")


def test_a_result_on_a_whole_model_pickles():
    found = ps.compare(
        normal_fit(log_likelihood=log_likelihood), alternative={"a": "normal(0, 0.8)"}
    )
    assert pickle.loads(pickle.dumps(found)).to_dict() == found.to_dict()


def test_a_correlation_matrix_is_swept_and_audited_by_its_correlation():
    # With no data, a correlation under lkj(η) is beta(η, η) on (−1, 1).
    matrix = np.ones((4, 1000, 2, 2))
    matrix[..., 0, 1] = matrix[..., 1, 0] = 2 * np.random.default_rng(0).beta(2, 2, (4, 1000)) - 1
    fit = ps.Fit({"R": matrix}, {"R": "lkj(2)"})
    curve = ps.sweep(fit, {"R": "lkj(eta)"}, {"eta": [2, 2.5, 3]}).curve
    assert curve["distance"].iloc[-1] == approx(3 / 8 - 5 / 16, rel=0.1)  # the fall in E|r|
    assert [str(prior) for _, prior in ps.audit(fit).alternatives] == ["lkj(eta=8)", "lkj(eta=1)"]
