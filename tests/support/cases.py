"""Random models and priors over all families, many of them extreme, and their check."""

import math

import numpy as np

import priorscope as ps
from tests.support import oracle

INF = math.inf
REAL_LINE = ("NormalMean", "Estimate", "TTest")


def _scale(rng, low, high):
    return float(10 ** rng.uniform(low, high))


def random_model(rng):
    """A model's name and data, and the estimate with its standard error."""
    if rng.random() < 0.03:  # few, as the oracle takes ten times as long
        t, n = float(rng.normal() * _scale(rng, 0, 1)), int(_scale(rng, 0.5, 2.3))
        return "TTest", {"t": t, "n": n}, t / n**0.5, n**-0.5
    name = rng.choice([name for name in oracle.LIKELIHOODS if name != "TTest"])
    n = int(_scale(rng, 0, 9 if rng.random() < 0.4 else 2)) + 3 * (
        name in ("NormalVariance", "NormalSD")
    )
    unit = _scale(rng, -150, 150) if rng.random() < 0.2 else _scale(rng, -2, 2)
    if name == "Binomial":
        x = int(rng.choice([0, n, min(n, 2), *rng.integers(0, n + 1, 4)]))
        p = (x + 0.5) / (n + 1)
        return name, {"successes": x, "n": n}, p, math.sqrt(p * (1 - p) / n)
    if name == "Poisson":
        total = n * (rng.random() > 0.2)
        return (
            name,
            {"total": total, "n": n / unit},
            (total + 0.5) * unit / n,
            unit / n * (total + 1) ** 0.5,
        )
    if name == "Exponential":
        return name, {"total": n / unit, "n": n}, unit, unit / n**0.5
    if name in ("NormalVariance", "NormalSD"):
        estimate = unit if name == "NormalVariance" else unit**0.5
        return name, {"sum_sq": n * unit, "n": n}, estimate, estimate / n**0.5
    mean = unit * rng.normal() * (_scale(rng, 0, 6) if rng.random() < 0.2 else 1)
    if name == "Estimate":
        return name, {"value": mean, "se": unit / n**0.5}, mean, unit / n**0.5
    return name, {"mean": mean, "n": n, "sigma": unit}, mean, unit / n**0.5


def random_component(rng, name, estimate, se, family=None):
    real = name in REAL_LINE
    width = rng.choice(
        [se * _scale(rng, -1, 2), se * _scale(rng, -6, 0), abs(estimate) * _scale(rng, -1, 1)],
        p=[0.45, 0.1, 0.45],
    )
    centre = estimate + rng.normal() * rng.choice(
        [se, width, 30 * se + 3 * width], p=[0.45, 0.4, 0.15]
    )
    mean = abs(centre) if name != "Binomial" else min(abs(centre), 1 - se / 9)
    shape = _scale(rng, -6, 0) if rng.random() < 0.15 else min(max((mean / width) ** 2, 0.3), 1e10)
    options = {
        "normal": (centre, width),
        "cauchy": (centre, width),
        "laplace": (centre, width),
        "logistic": (centre, width),
        "student_t": (_scale(rng, 0, 2), centre, width),
        "uniform": (mean - width * rng.random(), mean + width * rng.random()),
        "gamma": (shape, shape / mean),
        "inv_gamma": (shape, (shape + 1) * mean),
        "exponential": (1 / width,),
        "lognormal": (math.log(mean), min(max(width / mean, 1e-4), 3)),
        "weibull": (_scale(rng, -0.5, 1), mean),
        "inv_gaussian": (mean, mean * shape),
        "half_normal": (width,),
        "half_cauchy": (width,),
        "half_student_t": (_scale(rng, 0, 1.5), width),
    }
    if name == "Binomial":
        options["beta"] = (shape, max(shape * (1 - mean) / mean, 1e-6))
    names = list(options)[:6] if real else list(options)
    family = family or rng.choice(names)
    lower, upper = -INF, INF
    if family != "uniform" and rng.random() < 0.15:
        cut = estimate + se * rng.normal() * rng.choice([1, 20])
        if real or 0 < cut < (1 if name == "Binomial" else INF):
            lower, upper = (cut, INF) if rng.random() < 0.5 else (-INF, cut)
    return str(family), tuple(map(float, options[family])), float(lower), float(upper)


def random_case(seed):
    """A model's name, its data, two priors, and a point to use as a null and as a cut."""
    rng = np.random.default_rng(seed)
    name, data, estimate, se = random_model(rng)
    conjugate = {
        "Binomial": "beta",
        "Poisson": "gamma",
        "Exponential": "gamma",
        "NormalVariance": "inv_gamma",
    }
    family = conjugate.get(name, "inv_gamma" if name == "NormalSD" else "normal")
    family = family if rng.random() < 0.35 else None
    priors = []
    for _ in range(2):
        weights = [1.0] if family or rng.random() < 0.75 else [0.875, 0.125]
        priors.append([(w, *random_component(rng, name, estimate, se, family)) for w in weights])
    if rng.random() < 0.1 and priors[0][0][1] != "uniform":
        weight, kind, arguments, *ends = priors[0][0]
        nudged = (*arguments[:-1], arguments[-1] * (1 + _scale(rng, -9, -2)))
        priors[1] = [(weight, kind, nudged, *ends), *priors[0][1:]]
    point = estimate + se * rng.normal()
    inside = name in REAL_LINE or 0 < point < (1 if name == "Binomial" else INF)
    return str(name), data, *priors, float(point if inside else estimate)


def as_text(prior):
    def one(weight, family, arguments, lower, upper):
        ends = [f"{k}={v!r}" for k, v in (("lower", lower), ("upper", upper)) if abs(v) < INF]
        return f"{weight}*{family}({', '.join([*map(repr, arguments), *ends])})"

    return " + ".join(one(*component) for component in prior)


def run(case):
    name, data, first, second, point = case
    priors = as_text(first), as_text(second)
    return ps.compare(getattr(ps, name)(**data), *priors, f"P(theta < {point!r}) > 0.5")


def misses(case, truth):
    """Each number's error as a share of what is allowed. One that is withheld is NaN."""
    result, slack = run(case), 1e-12 * truth["spread"]
    miss = abs(result.distance - truth["distance"])
    found = {
        "distance": miss / (1e-8 * truth["distance"] + slack),
        # The oracle itself is good to about a hundredth of the slack.
        "its stated error": miss / (result.error + slack / 100),
        "lower bound": abs(result.lower_bound - truth["lower"]) / (1e-6 * truth["lower"] + slack),
        "upper bounds": (truth["distance"] - min(_raw_bounds(result)))
        / (1e-6 * truth["distance"] + slack),
        "evidence ratio": _log_miss(result.log_evidence_ratio, truth["log_bf"]),
    }
    factors = [ps.bayes_factor(result.model, prior, case[-1]).log_bf10 for prior in result.priors]
    found["Bayes factor"] = np.max([_log_miss(factors[i], truth[f"log_bf10_{i}"]) for i in (0, 1)])
    found["probability"] = (
        np.max([abs(result.probabilities[i] - truth[f"below_{i}"]) for i in (0, 1)]) / 1e-6
    )
    found["own likelihood"] = _as_a_function(case, truth)
    return found


# As a user would write them, with no care for rounding.
LOG_LIKELIHOODS = {
    "Binomial": lambda x, successes, n: successes * np.log(x) + (n - successes) * np.log1p(-x),
    "Poisson": lambda x, total, n: total * np.log(x) - n * x,
    "Exponential": lambda x, total, n: n * np.log(x) - total * x,
    "NormalMean": lambda x, mean, n, sigma: -n * ((x - mean) / sigma) ** 2 / 2,
    "Estimate": lambda x, value, se: -(((x - value) / se) ** 2) / 2,
    "NormalVariance": lambda x, sum_sq, n: -(n * np.log(x) + sum_sq / x) / 2,
    "NormalSD": lambda x, sum_sq, n: -n * np.log(x) - sum_sq / x / x / 2,
}


def _as_a_function(case, truth):
    """The miss of `Likelihood`'s distance, as a share of its stated error and the usual tolerance."""
    name, data, first, second, _ = case
    if name not in LOG_LIKELIHOODS:
        return 0.0
    model = ps.Likelihood(lambda x: LOG_LIKELIHOODS[name](x, **data), getattr(ps, name).support)
    try:
        result = ps.compare(model, as_text(first), as_text(second))
    except ps.InputError:
        return math.nan
    allowed = result.error + 1e-8 * truth["distance"] + 1e-12 * truth["spread"]
    return abs(result.distance - truth["distance"]) / allowed


def _raw_bounds(result):
    """Before they are raised to the distance, which would make the check pass by itself."""
    closed_form = result.model.closed_form_bound(*result.priors)
    with np.errstate(all="ignore"):
        stein, variance, _ = result.model.pair(*result.priors).upper_bounds()
    return stein, variance, closed_form


def _log_miss(value, truth):
    return abs(value - truth) / (1e-6 * max(1, abs(truth)))
