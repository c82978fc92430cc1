import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps


@pytest.mark.parametrize("df", [0.5, 1, 3, 30, 1e308])
def test_its_quantiles_are_the_series(df):
    z = np.array([-5, -1, 0, 0.01, 2, 4])
    terms = [
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    ]
    t = sum(term * (1 / df) ** power for power, term in enumerate(terms))
    assert ps.prior(f"cornish_fisher_t({df}, 1, 2)").cdf(1 + 2 * t) == approx(stats.norm.cdf(z))


def test_it_is_near_students_t_and_normalised():
    x = np.linspace(-8, 8, 17)
    assert ps.prior("cornish_fisher_t(30, 0, 2)").pdf(x) == approx(
        stats.t(30, 0, 2).pdf(x), rel=1e-4
    )
    with pytest.raises(ps.InputError, match="at least"):
        ps.prior("cornish_fisher_t(0.2, 0, 1)")
