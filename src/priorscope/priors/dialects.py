"""Priors pasted from PyMC, Bambi, NumPyro, brms or rstanarm, in the words that priorscope uses.

A library's prefix settles the order of the arguments, their defaults and the meaning of each keyword.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from priorscope.errors import InputError, suggest
from priorscope.language.statements import parse_statement, quoted
from priorscope.language.syntax import Call, Name, Node, Number, Vector, rebuilt
from priorscope.priors.aliases import ENDS

# Each signature has the library's words in its order, as word:ours=default. Those after * must be
# named. One that is "_" to us says only how many elements there are.
_SCALE = "sigma=1 tau"
_ENDS = "lower:lb upper:ub"
PYMC = {
    "Normal": f"normal mu=0 {_SCALE}",
    "TruncatedNormal": f"normal mu=0 sigma=1 * tau {_ENDS}",
    "Truncated": f"truncated dist {_ENDS} max_n_steps:_",
    "HalfNormal": f"half_normal {_SCALE}",
    "StudentT": "student_t nu mu=0 * sigma=1 lam",
    "HalfStudentT": "half_student_t nu sigma=1 lam",
    "Cauchy": "cauchy alpha:location beta:scale",
    "HalfCauchy": "half_cauchy beta:scale",
    "Laplace": "laplace mu b:scale",
    "Logistic": "logistic mu=0 s:scale=1",
    "Gumbel": "gumbel mu beta:scale",
    "SkewNormal": f"skew_normal alpha=1 mu=0 {_SCALE}",
    "VonMises": "von_mises mu=0 kappa=1",
    "Uniform": "uniform lower=0 upper=1",
    "Beta": "beta alpha beta mu sigma nu",
    "Gamma": "gamma alpha beta mu sigma",
    "InverseGamma": "inv_gamma alpha beta mu sigma",
    "ChiSquared": "chi_square nu",
    "Exponential": "exponential lam * scale",
    **dict.fromkeys(("LogNormal", "Lognormal"), f"lognormal mu=0 {_SCALE}"),
    "Weibull": "weibull alpha beta",
    "Wald": "inv_gaussian mu lam phi",
    "Pareto": "pareto alpha m",
    "Flat": "flat",
    "HalfFlat": "half_flat",
    "Dirichlet": "dirichlet a",
    "MvNormal": "multi_normal mu=0 cov * tau chol",
    "LKJCorr": "lkj n:_ eta",
    "ZeroSumNormal": "zero_sum_normal sigma=1 * n_zerosum_axes:_",
}
_LOCATED = "loc=0 scale=1"
_NUMPYRO = {
    **{
        name: f"{name.lower()} {_LOCATED}"
        for name in ("Normal", "Cauchy", "Laplace", "Logistic", "Gumbel")
    },
    "TruncatedNormal": f"normal {_LOCATED} * low:lb high:ub",
    "TruncatedCauchy": f"cauchy {_LOCATED} * low:lb high:ub",
    "TruncatedDistribution": "truncated base_dist:dist low:lb high:ub",
    "LeftTruncatedDistribution": "truncated base_dist:dist low:lb=0",
    "RightTruncatedDistribution": "truncated base_dist:dist high:ub=0",
    "TwoSidedTruncatedDistribution": "truncated base_dist:dist low:lb=0 high:ub=1",
    "HalfNormal": "half_normal scale=1",
    "HalfCauchy": "half_cauchy scale=1",
    "StudentT": f"student_t df {_LOCATED}",
    "VonMises": "von_mises loc concentration",
    "Uniform": "uniform low=0 high=1",
    "LogUniform": "log_uniform low high",
    "Beta": "beta concentration1 concentration0",
    "BetaProportion": "beta mean concentration:n",
    "Gamma": "gamma concentration rate=1",
    "InverseGamma": "inv_gamma concentration rate:scale=1",
    "Chi2": "chi_square df",
    "Exponential": "exponential rate=1",
    "LogNormal": "lognormal loc:meanlog=0 scale:sdlog=1",
    "Weibull": "weibull scale concentration:shape",
    "Pareto": "pareto scale alpha",
    "Dirichlet": "dirichlet concentration",
    "MultivariateNormal": "multi_normal loc=0 covariance_matrix precision_matrix scale_tril",
    **dict.fromkeys(("LKJ", "LKJCholesky"), "lkj dimension:_ concentration:eta=1 sample_method:_"),
    "ZeroSumNormal": "zero_sum_normal scale event_shape:_",
}
_PYMC_NAME = re.compile(r"(?:pm|pymc)3?\.(\w+)(?:\.dist)?")
_NUMPYRO_NAME = re.compile(r"(?:dist|(?:numpyro\.)?distributions)\.(\w+)")
_NUMERICAL = re.compile(r"^(?:np|jnp|numpy|math|pt|pm\.math)\.")
_NOTHING = (Name("None"), Name("NA"), Name("NULL"))
# These say which parameter it is or how to sample it, and leave its density alone.
_PYMC_IDLE = ("name", "shape", "size", "dims", "initval", "testval")
_BRMS_IDLE = ("class", "coef", "group", "resp", "dpar", "nlpar", "tag")


def read(text: str) -> Node:
    return without_dialects(parse_statement(text))


def without_dialects(node: Node) -> Node:
    if isinstance(node, Name) and node.text.endswith((".pi", ".inf")):
        return Name(_NUMERICAL.sub("", node.text))
    if not isinstance(node, Call):
        return rebuilt(node, without_dialects)
    named = tuple((k, v) for k, v in node.keywords if not (k in ENDS and v in _NOTHING))
    call = Call(_NUMERICAL.sub("", node.name), node.arguments, named)
    if unwrap := _WRAPPERS.get(call.name):
        return unwrap(call)
    if match := _NUMPYRO_NAME.fullmatch(call.name):
        call = _bound(_without(call, ("validate_args",)), match[1], _NUMPYRO)
    elif (match := _PYMC_NAME.fullmatch(call.name)) or _label(call) is not None:
        call = _in_pymc(call, match[1] if match else call.name)
    return rebuilt(_unscaled(call), without_dialects)


def _label(call: Call) -> str | None:
    return quoted(call.arguments[0]) if call.arguments else None


def _without(call: Call, words: Collection[str]) -> Call:
    return replace(call, keywords=tuple(pair for pair in call.keywords if pair[0] not in words))


def _in_pymc(call: Call, name: str) -> Call:
    arguments = call.arguments[_label(call) is not None :]
    named = (("sigma" if word == "sd" else word, value) for word, value in call.keywords)
    return _bound(_without(Call(call.name, arguments, tuple(named)), _PYMC_IDLE), name, PYMC)


def _bound(call: Call, name: str, signatures: Mapping[str, str]) -> Call:
    """With every argument under a keyword, and the library's defaults filled in."""
    if name not in signatures:
        raise InputError(
            f"{call.name[:40]} is not a family that can be written as text. From Python, give the "
            f"distribution itself in place of its text. {suggest(name, signatures)}"
        )
    family, *slots = signatures[name].split()
    words = [re.split("[:=]", slot)[0] for slot in slots]
    given = [*zip(words, call.arguments, strict=False), *call.keywords]
    if len(call.arguments) > [*words, "*"].index("*") or not dict(given).keys() <= set(words):
        raise InputError(f"Here {call.name} takes only ({', '.join(words)}).")
    if len(dict(given)) < len(given):
        raise InputError(f"{call.name} got one of its arguments twice.")
    values = {word: value for word, value in given if value not in _NOTHING}
    named = []
    for word, slot in zip(words, slots, strict=True):
        names, _, default = slot.partition("=")
        if default and not (word == "sigma" and values.keys() & {"tau", "lam"}):
            values.setdefault(word, Number(float(default)))
        if word in values and (ours := names.rpartition(":")[2]) != "_":
            named.append((ours, values[word]))
    return Call(family, (), tuple(named))


def _unscaled(call: Call) -> Call:
    """rstanarm's priors say whether it may rescale them."""
    if any(w == "autoscale" and v not in (Name("FALSE"), Name("F")) for w, v in call.keywords):
        raise InputError(
            "With autoscale, rstanarm rescales the prior by the data. Write the adjusted prior, "
            "which prior_summary() prints."
        )
    return _without(call, ("autoscale",))


def _bambi(call: Call) -> Node:
    name = _label(call)
    if name is None or len(call.arguments) > 1:
        raise InputError('Write Bambi\'s prior as in Prior("Normal", mu=0, sigma=1).')
    return without_dialects(Call(f"pm.{name}", (), _without(call, ("auto_scale",)).keywords))


def _numpyro_site(call: Call) -> Node:
    if len(call.arguments) != 2 or _without(call, ("sample_shape",)).keywords:
        raise InputError("Give only the site's distribution, as in dist.Normal(0, 1).")
    return without_dialects(call.arguments[1])


def _brms(call: Call) -> Node:
    def inner(node: Node) -> Node:
        text = quoted(node)
        return without_dialects(node) if text is None else read(text)

    ends = _without(call, _BRMS_IDLE).keywords
    if not 1 <= len(call.arguments) <= 2 or any(word not in ("lb", "ub") for word, _ in ends):
        raise InputError("Write brms's prior as in prior(normal(0, 1), class = b, lb = 0).")
    prior = inner(call.arguments[0])
    return Call("truncated", (prior,), tuple((w, inner(v)) for w, v in ends)) if ends else prior


def _constant(name: str) -> Callable[[Call], Node]:
    return lambda call: call if call.arguments or call.keywords else Name(name)


_WRAPPERS: dict[str, Callable[[Call], Node]] = {
    **dict.fromkeys(("Prior", "bmb.Prior", "bambi.Prior"), _bambi),
    **dict.fromkeys(("sample", "numpyro.sample"), _numpyro_site),
    **dict.fromkeys(("prior", "set_prior", "prior_string"), _brms),
    "c": lambda call: call if call.keywords else without_dialects(Vector(call.arguments)),
    "pi": _constant("pi"),
    "positive_infinity": _constant("inf"),
}
