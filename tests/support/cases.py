"""Random models and priors over all families, many of them extreme, and their check."""

import math

import numpy as np

import priorscope as ps
from tests.support import oracle

INF = math.inf


def _scale(rng, low, high):
    return float(10 ** rng.uniform(low, high))


def random_model(rng):
    """A model's name and data, and the estimate with its standard error."""
    name = rng.choice(list(oracle.LIKELIHOODS))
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
    real = name in ("NormalMean", "Estimate")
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
    return str(name), data, *priors


def as_text(prior):
    def one(weight, family, arguments, lower, upper):
        ends = [f"{k}={v!r}" for k, v in (("lower", lower), ("upper", upper)) if abs(v) < INF]
        return f"{weight}*{family}({', '.join([*map(repr, arguments), *ends])})"

    return " + ".join(one(*component) for component in prior)


def check(seed):
    """What came of one case: "refused", "withheld", or its errors as shares of what is allowed."""
    name, data, first, second = random_case(seed)
    try:
        result = ps.compare(getattr(ps, name)(**data), as_text(first), as_text(second))
    except ps.InputError:
        return "refused"
    if not result.reliable:
        return "withheld"
    truth = oracle.solve(name, data, first, second, evidence=True)
    miss, slack = abs(result.distance - truth["distance"]), 1e-12 * truth["spread"]
    return {
        "distance": miss / (1e-8 * truth["distance"] + slack),
        # The oracle itself is good to about a hundredth of the slack.
        "error": miss / (result.error + slack / 100),
        "lower": abs(result.lower_bound - truth["lower"]) / (1e-6 * truth["lower"] + slack),
        "evidence": abs(result.log_evidence_ratio - truth["log_bf"])
        / 1e-6
        / max(1, abs(truth["log_bf"])),
        "stein": (truth["distance"] - result._theorem.stein) / (1e-6 * truth["distance"] + slack),
    }
