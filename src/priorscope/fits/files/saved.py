"""What a fit's source holds beside the draws. No verb needs it, but exported draws carry it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from priorscope.fits.files.draws import Draws, Variable

DATA_GROUPS = ("observed_data", "constant_data")
PREDICTIVE = "posterior_predictive"


@dataclass(frozen=True, eq=False)
class SavedDraws(Draws):
    """Copies keep these fields, whatever an attached model puts in `log_likelihood`."""

    pointwise: Mapping[str, Variable] = field(default_factory=dict)
    # Gives the source's data and predictions, as xarray Datasets by group. It may read a file.
    other_groups: Callable[[], Mapping[str, Any]] = dict
    # False once weights have been used to pick among the source's draws.
    is_in_source_order: bool = True


def with_saved(draws: Draws, **saved: Any) -> SavedDraws:
    return SavedDraws(**{each.name: getattr(draws, each.name) for each in fields(draws)} | saved)
