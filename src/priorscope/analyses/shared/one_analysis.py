"""The check that verbs for one analysis of one parameter share."""

from typing import Any

from priorscope.errors import InputError, wrong_model
from priorscope.models.scalar import ScalarModel


def single_model(verb: str, model: Any) -> ScalarModel:
    if not isinstance(model, ScalarModel):
        raise wrong_model(verb, model, "a one-parameter model, such as Binomial")
    if model.shape:
        raise InputError(f"{verb} takes one analysis, not a batch. Pass model.row(i) for each.")
    return model
