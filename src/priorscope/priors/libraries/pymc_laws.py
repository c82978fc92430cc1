"""The laws of PyMC's random variables, with their arguments as PyTensor graphs."""

from collections.abc import Callable
from typing import Any

import pytensor.tensor as pt
from pytensor.graph import Apply, Constant
from pytensor.scalar import Reciprocal

from priorscope.priors.libraries.law import Law, mixture


def _same(family: str) -> Callable[..., Law]:
    return lambda *arguments: Law(family, arguments)


def _rate(scale: Any) -> Any:
    """PyMC takes a rate, and keeps its reciprocal, perhaps in single precision."""
    op = scale.owner and scale.owner.op
    if isinstance(op, pt.elemwise.DimShuffle):
        return op(_rate(scale.owner.inputs[0]))
    if isinstance(getattr(op, "scalar_op", None), Reciprocal):
        return scale.owner.inputs[0]
    return 1 / scale.astype("float64")


_ZERO = pt.constant(0.0)
# By the class of its op; from the op's own arguments. One that is ignored here, such as a shift,
# makes the check against the model's density fail if it is not at its default.
_LAWS: dict[str, Callable[..., Law]] = {
    "BetaRV": _same("beta"),
    "CauchyRV": _same("cauchy"),
    "DirichletRV": _same("dirichlet"),
    "ExponentialRV": lambda scale: Law("exponential", (_rate(scale),)),
    "FlatRV": _same("flat"),
    "GammaRV": lambda shape, scale: Law("gamma", (shape, _rate(scale))),
    "GumbelRV": _same("gumbel"),
    "HalfCauchyRV": lambda *arguments: Law("half_cauchy", arguments[-1:]),
    "HalfFlatRV": lambda: Law("flat", (), {"lower": _ZERO}),
    "HalfNormalRV": lambda _, scale: Law("half_normal", (scale,)),
    "HalfStudentTRV": _same("half_student_t"),
    "InvGammaRV": _same("inv_gamma"),
    "LKJCorrRV": lambda _, eta: Law("lkj", (eta,)),
    "LaplaceRV": _same("laplace"),
    "LogNormalRV": _same("lognormal"),
    "LogisticRV": _same("logistic"),
    "MvNormalRV": _same("multi_normal"),
    "NormalRV": _same("normal"),
    "ParetoRV": lambda shape, minimum: Law("pareto", (minimum, shape)),
    "SkewNormalRV": _same("skew_normal"),
    "StudentTRV": _same("student_t"),
    "TruncatedNormalRV": lambda mean, sd, low, high: Law(
        "normal", (mean, sd), {"lower": low, "upper": high}
    ),
    "UniformRV": _same("uniform"),
    "VonMisesRV": _same("von_mises"),
    "WaldRV": lambda mean, shape, _: Law("inv_gaussian", (mean, shape)),
    "WeibullBetaRV": _same("weibull"),
    "ZeroSumNormalRV": lambda scale, _: Law("zero_sum_normal", (scale,)),
}


def title_of(rv: Any) -> str:
    return type(rv.owner.op).__name__.strip("_").removesuffix("RV")


def laws_of(rv: Any) -> list[Law]:
    """A mixture's parts or else one; none if it is of no known family."""
    return _laws(rv.owner)


def _laws(node: Apply) -> list[Law]:
    op, kind = node.op, type(node.op).__name__
    if not type(op).__module__.startswith(("pymc.", "pytensor.")):
        return []
    if kind in _LAWS:
        return [_LAWS[kind](*op.dist_params(node))]
    if kind == "TruncatedRV":
        *inputs, low, high = node.inputs
        whole = _laws(op.base_rv_op.make_node(*inputs))
        is_plain = len(whole) == 1 and not whole[0].options
        return [whole[0].having(lower=low, upper=high)] if is_plain else []
    if kind in ("MixtureRV", "MarginalMixtureRV"):
        _, weights, *parts = node.inputs
        if any(part.owner.op.ndim_supp for part in parts):
            return []
        laws = [laws_of(part) for part in parts]
        if len(laws) > 1:
            return mixture(weights, laws)
        size = weights.data.shape[-1] if isinstance(weights, Constant) else weights.type.shape[-1]
        return mixture(weights, [[_part(law, k) for law in laws[0]] for k in range(size or 0)])
    return []


def _part(law: Law, k: int) -> Law:
    """One of a batch of distributions, along the last axis."""

    def pick(argument: Any) -> Any:
        if not argument.ndim:
            return argument
        return argument.squeeze(-1) if argument.type.broadcastable[-1] else argument[..., k]

    return law.map(pick)
