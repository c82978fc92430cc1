"""A model that declares its inputs works with the planning verbs, whatever it calls them."""

import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.models.inputs import Input
from priorscope.models.planning.sampling import Mean
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.kernel import REAL
from priorscope.priors import families


class Undeclared(ScalarModel):
    parameter, support = "effect", REAL

    def __init__(self, centre, spread, *, labels=None):
        super().__init__(labels, centre=centre, spread=spread)

    def kernel(self, **row):
        return families.Normal(row["centre"], row["spread"])

    def sampling(self):
        return Mean(1.0, float(self.spread))


class Renamed(Undeclared):
    centre = Input("The estimate.", outcome=True)
    spread = Input("Its standard error.", growth=-0.5)


def test_washout_size_follows_the_declared_growth():
    # The posteriors' means differ by 1/(n + 1), which is then their distance.
    found = ps.washout_size(Renamed(0, 1), "normal(0, 1)", "normal(1, 1)", tolerance=1 / 56.5)
    assert found.n == 56
    assert found.notes == ("n counts multiples of the whole study.",)


def test_the_declared_outcome_is_what_varies():
    assert ps.conflict(Renamed(2.5, 0.6), "normal(0, 0.8)").p_value == approx(
        2 * stats.norm.sf(2.5)
    )
    planned = ps.across_outcomes(Renamed, "normal(0, 1)", "normal(1, 1)", spread=1)
    assert (planned.statistic, planned.maximum) == ("centre", approx(0.5))


def test_what_is_not_declared_is_asked_for():
    with pytest.raises(ps.InputError, match="growth=1"):
        ps.washout_size(Undeclared(0, 1), "flat", "normal(1, 1)", tolerance=0.1)
    with pytest.raises(ps.InputError, match="outcome=True"):
        ps.conflict(Undeclared(0, 1), "normal(0, 1)")


def test_inputs_read_as_their_values_and_stay_fixed():
    model = ps.TTest(2.8, 30)
    assert (model.t, model.n2, model.size, model.table_columns()) == (
        2.8,
        None,
        30,
        {"t": 2.8, "n": 30},
    )
    with pytest.raises(AttributeError, match="fixed"):
        model.t = 1


def test_a_copied_model_cannot_take_over_a_command():
    with pytest.raises(TypeError, match="Estimate's"):

        class Copy(Renamed, command="estimate"):
            pass
