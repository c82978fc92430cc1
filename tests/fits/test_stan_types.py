"""Every constrained type of Stan's, in the files that CmdStan itself writes."""

import os

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import priorscope as ps
from priorscope.fits.files.read import read_draws
from priorscope.fits.samplers.from_stan import StanBackend
from priorscope.fits.variables.quantities import Quantities
from tests.support.stan import program_file, sample, stan_model

pytestmark = pytest.mark.slow

PROGRAM = """
parameters {
  real mu;
  sum_to_zero_vector[4] z;
  array[2] sum_to_zero_vector[3] zs;
  sum_to_zero_matrix[3, 4] Z;
  unit_vector[3] u;
  array[2] unit_vector[2] us;
  simplex[3] w;
  row_stochastic_matrix[3, 3] R;
  column_stochastic_matrix[3, 3] C;
  array[2] column_stochastic_matrix[3, 2] Cs;
  cholesky_factor_corr[3] L;
  array[2] cholesky_factor_corr[2] Ls;
  corr_matrix[3] Omega;
  cov_matrix[3] Sigma;
  cholesky_factor_cov[3, 2] F;
  ordered[3] c;
  complex k;
  complex_vector[2] ks;
  tuple(real<lower=0>, simplex[3]) t;
  array[2] tuple(real, vector[2]) ts;
  real<lower=0> last;
}
transformed parameters {
  complex twice = 2 * k;
  real total = mu + get_real(k) + t.1;
}
model {
  mu ~ normal(0, 1);
  1 ~ normal(mu, 0.5);
  z ~ normal(0, 100);
  for (i in 1:2) {
    zs[i] ~ normal(0, 1);
    target += 3 * us[i, 1];
    to_vector(Cs[i]) ~ beta(2, 1);
    Ls[i] ~ lkj_corr_cholesky(2);
    get_real(ks[i]) ~ normal(0, 1);
    get_imag(ks[i]) ~ normal(0, 1);
    ts[i].1 ~ normal(i, 1);
    ts[i].2 ~ normal(-i, 1);
  }
  to_vector(Z) ~ normal(0, 1);
  target += 5 * u[1];
  w ~ dirichlet([2, 3, 4]');
  L ~ lkj_corr_cholesky(1);
  Omega ~ lkj_corr(1);
  Sigma ~ wishart(5, 1000 * identity_matrix(3));
  to_vector(F) ~ normal(0, 1);
  c ~ normal(0, 1);
  get_real(k) ~ normal(0, 1);
  get_imag(k) ~ normal(0, 1);
  t.1 ~ gamma(3, 1);
  t.2 ~ dirichlet([2, 3, 4]');
  last ~ gamma(3, 1);
}
generated quantities {
  complex_matrix[2, 2] square = ks * ks';
  tuple(real, tuple(int, complex)) nested = (mu, (1, k));
  real after = normal_rng(mu, 1);
}
"""
FITTED = {"mu": "normal(0, 1)"}


@pytest.fixture(scope="module")
def model():
    return stan_model(PROGRAM)


@pytest.fixture(scope="module")
def chains(tmp_path_factory):
    """By the number of digits that the files keep."""
    if "CMDSTAN" not in os.environ:
        pytest.skip("CMDSTAN is not set")
    program, folder = program_file(PROGRAM), tmp_path_factory.mktemp("types")
    (build := program.parent / "cmdstan").mkdir(exist_ok=True)
    (data := folder / "data.json").write_text("{}")
    return {digits: sample(program, data, folder, digits, build) for digits in (6, 8)}


def values_in(folder, backend):
    quantities = Quantities(backend.as_sampled(read_draws(folder)).posterior)
    return {name: quantities.by_point(name) for name in backend.shapes}


def test_a_file_s_complex_numbers_and_tuples_are_passed_over(chains):
    assert [*read_draws(chains[8]).posterior][-5:] == ["F", "c", "last", "total", "after"]


@pytest.mark.parametrize("digits", [6, 8])
def test_rounded_draws_follow_the_model_s_density(chains, model, digits):
    backend = StanBackend(model)
    values = values_in(chains[digits], backend)
    rows = backend.forward(values)
    for name, back in backend.backward(rows)[0].items():
        if name in values:
            assert np.abs(back - values[name]).max() < 2e-5 * np.abs(values[name]).max(), name
    assert values["ts.2"].mean(axis=0) == approx(np.array([[-1, -1], [-2, -2]]), abs=0.1)
    # At a true draw, the gradient's mean is 0, and its mean product with a coordinate is -1.
    slopes = np.array([model.log_density_gradient(row)[1] for row in rows])
    assert (slopes * (rows - rows.mean(axis=0))).mean(axis=0) == approx(-1, abs=0.25)
    assert backend.ordered == ("c",)
    flat = ps.compare(ps.Fit(chains[digits], FITTED, model=model), alternative={"mu": "flat"})
    assert flat.distance["mu"] == approx(0.2, abs=0.03)


def test_draws_that_rounding_put_on_an_edge(chains, model):
    backend = StanBackend(model)
    values = {name: drawn[:3].copy() for name, drawn in values_in(chains[6], backend).items()}
    values["c"][0] = 1.25, 1.25, 1.25
    values["w"][0] = 0, 0.5, 0.500001
    values["last"][0] = 0
    values["Omega"][0] = [[1, 1, 0], [1, 1, 0], [0, 0, 1]]
    values["Sigma"][0] = [[4, 2.00001, 0], [2, 1, 0], [0, 0, 9]]
    values["Ls"][0, 0] = [[1, 0], [1, 0.000612372]]
    back, logs = backend.backward(backend.forward(values))
    assert np.isfinite(logs).all()
    for name in ("c", "w", "last", "Omega", "Sigma", "Ls"):
        assert back[name][0] == approx(values[name][0], abs=1e-4)


@pytest.mark.parametrize("name", ["z", "Z", "u", "C", "L", "Omega", "c"])
def test_more_than_rounding_is_refused(chains, model, name):
    drawn = {
        k: v.reshape(4, -1, *v.shape[1:])
        for k, v in values_in(chains[8], StanBackend(model)).items()
    }
    drawn[name] = drawn[name][..., ::-1] + 1
    with pytest.raises(ps.InputError, match="don't belong together"):
        ps.Fit(drawn, FITTED, model=model)


def test_a_new_run(chains, model):
    fit = ps.Fit(chains[6], FITTED, model=model)
    result = ps.compare(fit, alternative={"mu": "normal(5, 0.2)"})
    assert result.method == "NUTS"
    assert result.posteriors[1]["mean"]["mu"] == approx((5 * 25 + 4) / 29, abs=0.02)
    ratio = stats.norm.logpdf(1, 5, np.hypot(0.2, 0.5)) - stats.norm.logpdf(1, 0, np.hypot(1, 0.5))
    assert result.log_evidence_ratio == approx(ratio, abs=0.2)
    # The mean of a von Mises-Fisher distribution.
    assert result.posteriors[1]["mean"]["u[1]"] == approx(1 / np.tanh(5) - 1 / 5, abs=0.03)
    moved = result.relative[result.relative > 0.25]
    assert set(moved.index) == {"mu", "total", "after"}


def test_a_program_says_that_it_did_not_read_a_tuple_s_prior(chains):
    fit = ps.Fit(chains[8], model=program_file(PROGRAM))
    with pytest.raises(ps.InputError, match="complex number or a tuple"):
        ps.compare(fit, alternative={"t.1": "gamma(4, 1)"})
    stated = ps.Fit(chains[8], {"t.1": "gamma(3, 1)"}, model=program_file(PROGRAM))
    result = ps.compare(stated, alternative={"t.1": "gamma(3, 1.2)"})
    assert result.distance["t.1"] == approx(0.5, abs=0.05)
