"""How variable selection reads and looks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priorscope.analyses.select_variables import Selection
from priorscope.report import figures
from priorscope.report.page import Block, Table, describe
from priorscope.report.wording import listing, number


@describe.register
def _describe(result: Selection) -> Iterator[Block]:
    inclusion = result.columns()["inclusion"]
    order = np.argsort(-inclusion, kind="stable")
    likely = [result.predictors[j] for j in order if inclusion[j] > 0.5]
    yield (
        f"{listing(likely, 10) or 'No predictor'} {'are' if likely[1:] else 'is'} more likely than not to "
        f"belong in the model. All {2**inclusion.size:,} subsets were weighed."
    )
    if result.independent:
        chance = (
            f"Each predictor is included independently with chance {result.inclusion_prior:g}, which is "
            "informative about the model's size; beta(1, 1) would let the data set it"
        )
    else:
        chance = f"The chance of inclusion has the prior {result.inclusion_prior}"
    yield f"{chance}. The slopes' prior is {result.slab}."
    sizes = (("prior", result.prior_size), ("posterior", result.size))
    yield Table(
        ["model size", "mean", "sd", "95% interval"],
        [
            [name, number(d.mean()), number(d.std(), 2), "{:.0f} to {:.0f}".format(*d.interval())]
            for name, d in sizes
        ],
    )
    yield Table(
        ["predictor", "inclusion"], [[result.predictors[j], number(inclusion[j])] for j in order]
    )
    best = result.to_dict()["top_models"][:3]
    yield Table(
        ["best models", "probability"],
        [[listing(m["predictors"], 8) or "intercept only", number(m["probability"])] for m in best],
    )


@figures.draw.register
def _draw(result: Selection, figure: Any) -> None:
    inclusion = result.columns()["inclusion"]
    order = np.argsort(-inclusion, kind="stable")
    bars, sizes = figure.subplots(1, 2)
    bars.barh(range(order.size), inclusion[order], 0.6, color=figures.PALE)
    bars.set(xlabel="inclusion probability", xlim=(0, 1))
    places = np.arange(order.size + 1)
    sizes.bar(places - 0.2, result.prior_size.probabilities, 0.4, color=figures.BLUE, label="prior")
    sizes.bar(
        places + 0.2,
        result.size.probabilities,
        0.4,
        color=figures.ORANGE,
        hatch="///",
        label="posterior",
    )
    sizes.set(xlabel="number of predictors", ylabel="probability")
    sizes.locator_params(axis="x", integer=True)
    figures.name_rows(
        bars, [result.predictors[j] for j in order], order.size, "Predictors", "likeliest"
    )
