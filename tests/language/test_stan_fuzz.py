"""Mangled Stan programs give a fit or an InputError. FUZZ_RUNS sets how many."""

import warnings

import pytest

import priorscope as ps
from priorscope.fits.samplers.stan_program import StanProgram
from tests.fits.test_stan_reading import VALUES, program
from tests.language.test_fuzz import mangled
from tests.support.stan import draws_for

TRANSFORMED = (
    "vector[K] c = a + tau * b; real lprior = cauchy_lpdf(tau | 0, s) - cauchy_lccdf(0 | 0, s);"
)
PROGRAMS = [
    program("target += lprior; b ~ std_normal(); y ~ normal(c[1:2], 1);", transformed=TRANSFORMED),
    program(
        "for (k in 2:K) { if (k > on && at[1] == 3) b[k] ~ normal(b[k - 1], tau) T[-9, ]; else break; }"
    ),
    program(
        "matrix[K, 2] w = rep_matrix(s, K, 2); w[1] = [1, 2]; w[at, 2] = y; b[at] ~ gamma(w[1]', on ? 1 : 2);"
    ),
    program(
        "p_lp(b); target += f(a, 2) + f(tau, 1); int i = 0; while (i < 2) i += 1;",
        "real f(real x, int k) { if (k > 1) return normal_lpdf(x | 0, k); return 0; } "
        "void p_lp(vector x) { for (k in 1:size(x)) x[k] ~ student_t(3, 0, k); }",
    ),
    program(
        "b ~ multi_normal(m * a, diag_matrix(m) * tau); {a, tau} ~ lognormal(0, sd(y) ^ 2 % 3);"
    ),
    program(
        "b ~ multi_normal_cholesky(m, identity_matrix(K)); head(b, 2) ~ dirichlet(append_row(s, 1));"
    ),
    program(
        "vector[2] lp; lp[1] = log_mix(0.5, normal_lpdf(a | 0, 1), normal_lpdf(a | 0, s)); lp[2] = 0;"
        "target += sum(lp) + normal_lpdf(b | a, tau) - K * normal_lccdf(-9 | a, tau);",
        parameters="transformed data { array[2] real z = {1.5, 2e1}; tuple(real, int) t = (1., 2); } "
        "parameters { real<lower=-z[2], upper=t.1 + 9> a; real<lower=0> tau; ordered[K] b; }",
    ),
]


def test_the_stan_reader():
    draws = ps.Fit(draws_for(PROGRAMS[0], VALUES)).draws
    fits = 0
    for text in mangled(PROGRAMS):
        try:
            with warnings.catch_warnings(action="error"):
                ps.Fit(draws, model=StanProgram(text, VALUES))
            fits += 1
        except ps.InputError:
            pass
        except Exception as error:
            pytest.fail(f"{error!r} from {text!r}")
    assert fits > 20
