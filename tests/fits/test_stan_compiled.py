"""The priors that are read from Stan programs, against the compiled programs' own densities."""

import json
import os
import re

import numpy as np
import pytest

import priorscope as ps
from tests.support import gauntlet
from tests.support.files import shared
from tests.support.stan import program_file, sample, stan_model

pytestmark = pytest.mark.slow

EVERY_FORM = """
functions { real wide_lpdf(vector x, real s) { return student_t_lpdf(x | 5, 1, 2 * s); } }
data { int K; vector[K] m; matrix[K, K] S; array[2] int at; }
transformed data { vector[K] w; for (k in 1:K) w[k] = k * sd(m) + 7 %/% 2; }
parameters {
  real a; real<lower=0> tau; real<lower=0, upper=1> p; vector[8] x; vector<lower=0>[12] y;
  vector[K] walk; vector<lower=0>[K] cut; vector<lower=0>[K] whole; vector<lower=0>[K] by_hand;
  matrix[K, 2] M; array[2] simplex[K] shares; corr_matrix[K] R; cholesky_factor_corr[K] L;
  vector[K] fixed; array[2] vector[K] u; vector[K] v; vector[K] q; vector[K] own; vector[2] spiked;
  real<lower=-pi(), upper=pi()> angle; real<lower=1> large; ordered[2] sorted; real raw;
}
transformed parameters {
  real made = exp(raw);
  real lprior = cauchy_lpdf(tau | 0, 2) - cauchy_lccdf(0 | 0, 2);
  lprior += normal_lpdf(by_hand | a, 2 * tau) - K * normal_lccdf(0 | a, 2 * tau);
}
model {
  target += lprior;
  a ~ logistic(1, 2); p ~ beta_proportion(0.3, 4); made ~ gamma(2, 3);
  x[at] ~ double_exponential(m[1:2], w[2:]); x[3] ~ gumbel(1, 2); x[4] ~ skew_normal(1, 2, 3);
  x[5] ~ std_normal(); x[6] ~ uniform(-9, 9 + tau); x[7:8] ~ student_t(3, a, 2) T[-9, 9];
  y[1] ~ exponential(2); y[2] ~ gamma(2, tau); y[3] ~ inv_gamma(2, 3); y[4] ~ lognormal(1, 2);
  y[5] ~ weibull(2, 3); y[6] ~ chi_square(3); y[7] ~ inv_chi_square(3); y[8] ~ frechet(2, 3);
  y[9] ~ scaled_inv_chi_square(3, 2); y[10] ~ rayleigh(2); y[11] ~ student_t(1 + tau, 0, 1);
  for (k in 2:K) walk[k] ~ normal(p * sum(walk[:k - 1]), tau);
  cut ~ normal(a, tau); whole ~ normal(a + S * m, tau) T[0, ];
  M[, 1] ~ normal(m, 1); to_vector(M[2:, 2:]) ~ normal(m[2:] * a, inv_logit(a));
  for (i in 1:2) shares[i] ~ dirichlet(w);
  R ~ lkj_corr(3); L ~ lkj_corr_cholesky(2); fixed ~ multi_normal(m, S);
  u ~ multi_normal_cholesky(rep_vector(a, K), diag_pre_multiply(y[1:K], L));
  v ~ multi_normal(m, quad_form_diag(R, y[1:K])); q ~ multi_normal_prec(m, tau * S); own ~ wide(tau);
  for (i in 1:2) target += log_mix(p, normal_lpdf(spiked[i] | 0, 0.1), cauchy_lpdf(spiked[i] | 1, 2));
  angle ~ von_mises(1, 2); large ~ pareto(1, 2); sorted ~ normal(0, 3);
}
"""
# Means far below a truncation would meet the rounding in Stan's own normal_lccdf.
ITS_DATA = {"K": 3, "m": [1, -0.5, 0.5], "S": [[2, 1, 0], [1, 2, 0.3], [0, 0.3, 1]], "at": [2, 1]}
# One for each kind of statement there. POSTERIORDB=all takes every program.
SAMPLE = ["covid19imperial_v2", "gpcm_latent_reg_irt", "hier_2pl", "hierarchical_gp", "pilots"]
SAMPLE += ["state_space_stochastic_level_stochastic_seasonal"]


def points_of(model, count=60):
    """Rows of unconstrained numbers, and the draws that they stand for."""
    rows = np.random.default_rng(0).uniform(-0.7, 0.7, (count, model.param_unc_num()))
    table = np.array([model.param_constrain(row, include_tp=True) for row in rows])
    names = [
        re.sub(r"\.(.*)", lambda m: f"[{m[1].replace('.', ',')}]", n)
        for n in model.param_names(include_tp=True)
    ]
    return rows, gauntlet.pd.DataFrame(table, columns=names)


def log_prior(fit):
    return fit.fitted.log_density(fit.fitted.stated)


def test_every_family_and_form_is_the_compiled_density():
    model = stan_model(EVERY_FORM, ITS_DATA)
    rows, draws = points_of(model)
    fit = ps.Fit(draws.drop(columns="lprior"), model=program_file(EVERY_FORM), data=ITS_DATA)
    assert [*fit.declared.unknown] == ["raw"]
    theirs = [model.log_density(row, propto=False, jacobian=False) for row in rows]
    assert np.ptp(log_prior(fit) - theirs) < 1e-8


def with_a_switch(text):
    """The program with its priors under `if (priors_on)`. They are found here by pattern alone."""
    text = re.sub(r"//.*", "", text)
    head, body = re.split(r"(?m)^model\s*\{", text)
    declared = re.sub(r"<\w+=[^>]*>", "", head[re.search(r"(?m)^parameters", head).start() :])
    names = "|".join(re.findall(r"(?m)^  \w[^=;\n]*? (\w+)(?: =[^;]*)?;", declared))
    prior = rf"(?m)^\s*(?=(?:target \+= \w+_lpdf\()?(?:to_vector\()?(?:{names})\b[^=;~|]*[~|])"
    head = re.sub(r"(?m)^data\s*\{", "data { int priors_on;", head)
    return f"{head}model {{{re.sub(prior, ' if (priors_on) ', body)}"


def sampled_programs():
    if os.environ.get("POSTERIORDB") != "all":
        return SAMPLE
    return sorted(folder.name for folder in shared("gauntlet/posteriordb").iterdir())


@pytest.mark.parametrize("name", sampled_programs())
def test_posteriordb_priors_are_the_compiled_density_less_the_likelihood(name):
    folder = shared(f"gauntlet/posteriordb/{name}")
    text, data = (
        with_a_switch((folder / "model.stan").read_text()),
        json.loads((folder / "data.json").read_text()),
    )
    on, off = (stan_model(text, data | {"priors_on": flag}, quickly=True) for flag in (1, 0))
    rows, draws = points_of(on, 400 if name == "dogs_log" else 40)
    logs = np.array(
        [[m.log_density(row, propto=False, jacobian=False) for row in rows] for m in (on, off)]
    )
    kept = np.isfinite(logs).all(axis=0)
    fit = ps.Fit(draws[kept], model=folder / "model.stan", data=folder / "data.json")
    gaps = log_prior(fit) - (logs[0] - logs[1])[kept]
    assert np.ptp(gaps) < 1e-7 + 1e-12 * np.abs(logs[:, kept]).max()


COIN = """
data { int n; int k; real a; }
parameters { real<lower=0, upper=1> theta; }
model { theta ~ beta(a, a); k ~ binomial(n, theta); }
"""


def test_a_program_is_compiled_only_when_the_draws_do_not_reach(monkeypatch):
    pytest.importorskip("bridgestan")
    draws = {"theta": np.random.default_rng(0).beta(47, 53, (4, 1000))}
    fit = ps.Fit(draws, model=program_file(COIN), data={"n": np.int64(20), "k": 7, "a": 40})
    near, far = {"theta": "beta(45, 45)"}, {"theta": "beta(1, 40)"}
    with monkeypatch.context() as patch:
        patch.setattr("priorscope.fits.samplers.stan_program.compiled", pytest.fail)
        before = ps.compare(fit, alternative=near)
        assert not ps.compare(fit, alternative=far, runs=0).reliable.any()
    found = ps.compare(fit, alternative=far)
    assert found.method == "NUTS"
    assert abs(found.distance["theta"] - (47 / 100 - 8 / 61)) < 3 * found.error["theta"]
    after = ps.compare(fit, alternative=near)
    assert (after.distance["theta"], after.error["theta"]) == (
        before.distance["theta"],
        before.error["theta"],
    )


def test_data_that_are_not_the_fits_are_refused_once_it_is_compiled():
    pytest.importorskip("bridgestan")
    draws = {"theta": np.random.default_rng(0).beta(47, 53, (4, 1000))}
    fit = ps.Fit(draws, model=program_file(COIN), data={"n": 200, "k": 7, "a": 40})
    with pytest.raises(ps.InputError, match="don't belong together"):
        ps.compare(fit, alternative={"theta": "beta(1, 40)"})


def test_a_failed_compile_is_withheld_with_its_cause(tmp_path, monkeypatch):
    pytest.importorskip("bridgestan")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    draws = {"theta": np.random.default_rng(0).beta(47, 53, (4, 1000))}
    path = program_file(COIN.replace("binomial(", "binomal("))
    found = ps.compare(
        ps.Fit(draws, model=path, data={"n": 20, "k": 7, "a": 40}),
        alternative={"theta": "beta(1, 40)"},
    )
    assert not found.reliable.any()
    assert "binomal" in str(found)


def test_a_cmdstanpy_model_and_fit(tmp_path):
    cmdstanpy = pytest.importorskip("cmdstanpy")
    (data := tmp_path / "data.json").write_text(json.dumps({"n": 20, "k": 7, "a": 40}))
    sample(program_file(COIN), data, tmp_path)  # which compiles it as conda-forge's CmdStan needs
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "coin.stan").write_text(COIN)
    (source := tmp_path / "model.stan").write_text("#include coin.stan\n")
    (tmp_path / "model").touch()
    options = {"include-paths": [str(folder)]}
    model = cmdstanpy.CmdStanModel(
        stan_file=source, exe_file=tmp_path / "model", stanc_options=options
    )
    fit = ps.Fit(model.sample(str(data), seed=1, show_progress=False), model=model, data=data)
    found = ps.compare(fit, alternative={"theta": "beta(45, 40)"}, runs=0)
    assert abs(found.distance["theta"] - (52 / 105 - 0.47)) < 3 * found.error["theta"]


def test_a_prior_on_a_transformed_parameter_is_sampled_again():
    pytest.importorskip("bridgestan")
    text = """
    parameters { real u; }
    transformed parameters { real<lower=0> rate = exp(u); }
    model { rate ~ gamma(40, 40); target += u; 30 ~ poisson(3 * rate); }
    """
    rate = np.random.default_rng(0).gamma(70, 1 / 43, (4, 1000))
    fit = ps.Fit({"u": np.log(rate), "rate": rate}, model=program_file(text))
    found = ps.compare(fit, alternative={"rate": "gamma(1, 1)"})
    assert abs(found.distance["rate"] - (31 / 4 - 70 / 43)) < 3 * found.error["rate"] < 0.3
