"""Mangled priors, decisions and TOML give a result or an InputError. FUZZ_RUNS sets how many."""

import os
import random
import re
from pathlib import Path

import pytest

import priorscope as ps
from priorscope.cli.config import options_from
from priorscope.language.decisions import as_decision

RUNS = int(os.environ.get("FUZZ_RUNS", 1500))
ODD = [
    "0",
    "-1",
    "1e308",
    "1e-320",
    "1e999",
    "inf",
    "nan",
    "9" * 400,
    "**",
    "/",
    "\0",
    "\n",
    "é",
    "²",
    "٣",
    "`",
    "\\",
]
PRIORS = [
    "0.8*beta(11, 32) + (1 - 0.8)*beta(mean=0.3, sd=0.1)",
    "normal(0, half_cauchy(1), lower=0, upper=2)",
    "0.5*student_t(3, 0, 2.5) + 0.5*inv_gaussian(1, 2)",
    "Gamma(shape=2, scale=3)",
    "0.5*weibull(2, 1) + 0.5*lognormal(0, s)",
    "uniform(0, 1)",
    "inv_gamma(0, 0)",
    "dirichlet(3, 2, 1)",
    "multi_normal([0, 1], 2*[[1, 0.5], [0.5, 1]])",
    "multi_normal_prec(rep_vector(0, 2), diag([1, 2]) + eye(2))",
    "0.5*von_mises(1, 2, lower=0, upper=6) + 0.5*skew_normal(0, 1, 3)",
    "0.5*pareto(1, 2) + 0.2*log_uniform(1, 2) + 0.3*chi_square(nu=3)",
    "0.5*gumbel(0, 1) + 0.2*frechet(2, 1) + 0.3*scaled_inv_chi_square(3, 1)",
    "b ~ student_t(3, 0, 2.5) T[0, pi()]; // wide",
    "target += cauchy_lpdf(b | 0, 1);",
    'b = pm.Truncated("b", pm.Normal.dist(mu=0, tau=np.sqrt(2)), lower=None, upper=1, dims=("a",))',
    "numpyro.sample('b', dist.Weibull(1, 2).expand([3]).to_event(1))",
    'bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=1))',
    'set_prior("uniform(0, 5)", class = "sd", lb = 1)',
    "TruncatedNormal(0, 1, -1, high=2)",
    "dirichlet(c(1, 2, 3))",
    "hyper_g(3)",
    "jzs(0.5)",
    "jeffreys",
]
DECISIONS = [
    "P(theta > 0) > 0.975",
    "P(-1 < b[1] / `a b` < 2) >= 0.9",
    "P(abs(x) > 1) < 0.1",
    "BF10 > 1/3",
    "(P(a > 0 or b < 1 and c > 2) > 0.9 and E(exp(a) / 2) < 3) or BF01 > 3",
]
SETTINGS = [
    'model = "fit"\ndata = ["a.csv", "b.csv"]\nfitted = {b = "normal(0, 1)"}\nseed = 1',
    'model = "t-test"\nnull = [-0.1, 0.1]\npaired = true\n[bounds]\ntau = [0, inf]\nday = 2020-01-01',
]


def mangled(seeds):
    rng = random.Random(0)
    texts = [re.findall(r"[\w.]+|\W", text) for text in seeds]
    tokens = [token for text in texts for token in text] + ODD * 3
    for _ in range(RUNS):
        words = list(rng.choice(texts))
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(words) + 1)
            words[place : place + rng.randint(0, 1)] = rng.choices(tokens, k=rng.randint(0, 1))
        yield "".join(words)


@pytest.mark.parametrize(
    ("seeds", "read"),
    [
        (PRIORS, ps.prior),
        (DECISIONS, as_decision),
        (SETTINGS, lambda text: options_from(text.encode(), Path("audit.toml"), set())),
    ],
    ids=["prior", "decision", "toml"],
)
def test_only_input_errors(seeds, read):
    accepted, crashes = 0, {}
    for text in mangled(seeds):
        try:
            accepted += bool(str(read(text)))
        except ps.InputError:
            pass
        except Exception as error:
            crashes[repr(error)[:60]] = text
    assert not crashes, "\n".join(f"{error}: {text[:200]!r}" for error, text in crashes.items())
    assert RUNS / 50 < accepted < RUNS
