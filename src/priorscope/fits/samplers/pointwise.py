"""What a backend offers so that ArviZ's checks can run on points other than the fit's draws."""

from typing import Any, Protocol, runtime_checkable

from priorscope.fits.samplers.backend import Values


@runtime_checkable
class Pointwise(Protocol):
    def pointwise(self, values: Values) -> Any:
        """The log likelihood of each observation at these parameters: a Dataset with one chain."""

    def data_groups(self) -> dict[str, Any]:
        """The model's `observed_data` and `constant_data`, as Datasets."""
