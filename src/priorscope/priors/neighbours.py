"""Priors that a reviewer would try in place of a given one."""

from dataclasses import replace
from typing import Any

from priorscope.numerics.kernel import UNIT
from priorscope.priors.build import any_prior
from priorscope.priors.families import HalfNormal, HalfStudentT, Normal, StudentT, Uniform
from priorscope.priors.formula import AnyPrior, Formula
from priorscope.priors.g_priors import GPrior
from priorscope.priors.scalar import Component, ScalarPrior

WIDTH = "width"


def widened(prior: Any) -> Formula | None:
    """The prior made `width` times as wide, if its family has a way."""
    text = None
    if isinstance(prior, GPrior) and prior.value and prior.kind in ("jzs", "g"):
        text = f"{prior.kind}({prior.value:.12g}*{WIDTH}{('^2' if prior.kind == 'g' else '')})"
    elif (
        isinstance(prior, ScalarPrior)
        and prior.proper
        and all(texts := [_widened(c) for c in prior.components])
    ):
        text = (
            " + ".join(f"{c.weight:.15g}*{t}" for c, t in zip(prior.components, texts, strict=True))
            if texts[1:]
            else texts[0]
        )
    built = any_prior(text) if text else None
    return built if isinstance(built, Formula) else None


def _widened(component: Component) -> str:
    family = component.family
    if isinstance(family, Uniform):
        fixed = 0.0 if family.lower == 0 else (family.lower + family.upper) / 2
        return f"uniform({fixed!r} + {family.lower - fixed!r}*{WIDTH}, {fixed!r} + {family.upper - fixed!r}*{WIDTH})"
    powers = {family.scale_name: 1} if family.scale_name else family.widening
    if not powers:
        return ""
    suffix = {1: f"*{WIDTH}", -1: f"/{WIDTH}", -2: f"/{WIDTH}^2", 0: ""}
    arguments = [
        f"{getattr(family, name):.12g}{suffix[int(powers.get(name, 0))]}"
        for name in family.parameters()
    ]
    arguments += component.truncation(17)  # a rounded end could widen the support
    return f"{family.names[0]}({', '.join(arguments)})"


def neighbours(prior: Any) -> dict[str, AnyPrior]:
    """By name: a narrower, a wider and a heavier-tailed prior, as far as they exist."""
    if not (formula := widened(prior)):
        return {}
    found = {"narrower": formula.bind({WIDTH: 0.5}), "wider": formula.bind({WIDTH: 2})}
    if isinstance(prior, ScalarPrior) and len(prior.components) == 1:
        only = prior.components[0]
        if isinstance(only.family, Normal):
            found["heavier-tailed"] = ScalarPrior(
                (replace(only, family=StudentT(3.0, only.family.mean, only.family.sd)),)
            )
        elif isinstance(only.family, HalfNormal):
            found["heavier-tailed"] = ScalarPrior(
                (replace(only, family=HalfStudentT(3.0, only.family.scale)),)
            )
        elif only.family.widening:
            vague = any_prior("beta(1, 1)") if prior.support() == UNIT else formula.bind({WIDTH: 4})
            assert isinstance(vague, ScalarPrior)
            found["heavier-tailed"] = ScalarPrior(
                (replace(only, weight=0.8), replace(vague.components[0], weight=0.2))
            )
    return found
