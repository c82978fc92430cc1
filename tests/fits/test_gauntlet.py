"""Real Stan, PyMC, Bambi and NumPyro fits, against long refits."""

from functools import cache

import pytest

import priorscope as ps
from tests.support import gauntlet

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@cache
def verdicts(name):
    fit = gauntlet.attached(name)
    return {
        f"{name}: {label}": gauntlet.judge(
            ps.compare(fit, alternative=change["alternative"]), change
        )
        for label, change in gauntlet.changes(name).items()
    }


@pytest.mark.parametrize("name", gauntlet.FITS)
def test_none_is_wrong(name):
    assert not [label for label, verdict in verdicts(name).items() if verdict.wrong]


def test_nineteen_in_twenty_are_answered():
    """The centred eight schools need not be, since their own draws diverge."""
    found = [
        each
        for name in gauntlet.FITS
        if name != "stan/schools_c"
        for each in verdicts(name).items()
    ]
    missed = [label for label, verdict in found if not verdict.answered]
    assert len(missed) <= 0.05 * len(found), missed


@pytest.mark.parametrize("name", gauntlet.STAN)
def test_none_is_wrong_from_the_draws_alone(name):
    fit = ps.Fit(gauntlet.stan_draws(f"stan/{name}"), gauntlet.truth(f"stan/{name}")["fitted"])
    for label, change in gauntlet.changes(f"stan/{name}").items():
        result = ps.compare(fit, alternative=change["alternative"])
        assert not gauntlet.judge(result, change).wrong, label


@pytest.mark.parametrize("name", gauntlet.STAN)
def test_each_program_is_read_as_its_authors_state_it(name):
    fit = gauntlet.from_program(f"stan/{name}", gauntlet.truth(f"stan/{name}")["fitted"])
    assert not fit.declared.unknown
