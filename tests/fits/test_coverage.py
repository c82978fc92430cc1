"""Errors cover the exact distance case by case. `benchmarks.hard_cases` repeats each more often."""

import numpy as np
import pytest
from scipy import stats

from tests.support.hard_cases import KINDS, coverage, misses

CASES = [pytest.param(kind, case, id=str(case)) for kind, cases in KINDS.items() for case in cases]


@pytest.mark.parametrize(("kind", "case"), CASES)
def test_from_draws_alone(kind, case):
    found = coverage(case, "draws", 40)
    # A case fails if its count is implausible under 95% coverage, the aim.
    assert found.covered >= stats.binom.ppf(0.005, found.answered, 0.95)
    assert kind != "Data dominate" or found.answered >= 0.9 * found.tried


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "case"), CASES)
def test_with_a_log_likelihood(kind, case):
    found = np.abs(misses(case, "function", 5))
    assert found.max() < 4.5
    assert np.median(found) < 2.5


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_with_a_stan_model(kind):
    assert np.abs(misses(KINDS[kind][1], "stan", 2)).max() < 4
