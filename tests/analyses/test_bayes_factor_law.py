import numpy as np
import pytest
from pytest import approx

import priorscope as ps
from tests.support.files import reference


@pytest.mark.parametrize("case", reference("oneway_law"), ids=lambda case: case["tag"])
def test_the_law_of_the_bayes_factor(case):
    result = ps.bayes_factor_law(
        case["sizes"], case["sigma"], case["tau"], case.get("eps"), case.get("true_means")
    )
    law = result.log_bf01
    found = (
        law.mean(),
        law.std(),
        law.median(),
        law.sf(0),
        result.strong_evidence,
        result.growth_rate,
    )
    assert found == approx(
        [case[k] for k in ("mean", "sd", "median", "p_gt_0", "p_gt_log10", "growth_rate")],
        rel=1e-8,
        abs=0,
    )
    assert result.critical_sd == approx(case.get("critical_eps", result.critical_sd))
    step = law.std() * 1e-5
    assert law.pdf(law.mean()) == approx(
        np.diff(law.cdf(law.mean() + np.array([-step, step])))[0] / (2 * step), rel=1e-5
    )
