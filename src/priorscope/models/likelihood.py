"""Any one-parameter model, from the user's own log likelihood."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.models.inputs import Input, Kind, way_in
from priorscope.models.observations import Missing, Observations
from priorscope.models.scalar import ScalarModel
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.kernel import Interval, Kernel
from priorscope.numerics.quadrature.opaque import Opaque
from priorscope.priors.build import checked_interval

LogLikelihood = Callable[[Array], Array]


class Likelihood(ScalarModel, command="likelihood"):
    """Any likelihood for one parameter.

    Parameters
    ----------
    log_likelihood : callable, or list of callable
        A function from an array of parameter values to their log likelihoods, up to a
        constant. A list of functions makes a batch.
    support : tuple of float
        The parameter's range. Its ends may be infinite or None.
    landmarks : sequence of float, optional
        Places of very narrow secondary peaks, which a scan could miss.
    labels : sequence, optional
        A name for each function of a batch.

    Examples
    --------
    >>> import priorscope as ps
    >>> model = ps.Likelihood(lambda theta: -abs(theta - 2), (None, None))
    >>> result = ps.compare(model, "flat", "normal(0, 1)")
    >>> round(result.distance, 3)
    1.192
    """

    parameter = "parameter"

    @way_in(
        log_likelihood=Input("FILE.py:FUNCTION. That file is run as Python.", Kind.PYTHON),
        support=Input("The parameter's range, such as 0 inf.", Kind.RANGE),
    )
    def __init__(
        self,
        log_likelihood: LogLikelihood | Sequence[LogLikelihood],
        support: Interval,
        *,
        landmarks: Sequence[float] = (),
        labels: Sequence[Any] | None = None,
    ):
        many = isinstance(log_likelihood, list | tuple)
        functions: Any = log_likelihood if many else [log_likelihood]
        if not all(callable(function) for function in functions):
            raise InputError("log_likelihood must be a function, or a list of functions.")
        super().__init__(
            labels, function=0 if callable(log_likelihood) else np.arange(len(functions))
        )
        self.support = checked_interval(support, "support")
        self._kernels = [Opaque(f, self.support, "log_likelihood", landmarks) for f in functions]

    @classmethod
    def from_data(
        cls,
        values: Any,
        log_density: Callable[[Array, Array], Array],
        support: Interval,
        *,
        by: Any = None,
        missing: Missing = "refuse",
    ) -> Self:
        """From independent observations and their log density.

        Parameters
        ----------
        values : array_like
            The observations.
        log_density : callable
            ``log_density(x, theta)``, which must broadcast.
        support : tuple of float
            The parameter's range. Its ends may be infinite or None.
        by : array_like, optional
            Each observation's group. The model is then a batch, with one row a group.
        missing : {"refuse", "drop"}
            What to do about a row with a missing value.

        Returns
        -------
        Likelihood

        Examples
        --------
        >>> import priorscope as ps
        >>> ps.Likelihood.from_data([1, 2, 6], lambda x, theta: -abs(x - theta), (0, 10))
        Likelihood(support=(0, 10))
        """
        data = Observations({"values": values}, by, missing)
        functions: list[LogLikelihood] = [
            partial(_summed, log_density, data.columns["values"][data.group == group])
            for group in range(data.group.max() + 1)
        ]
        model = cls(functions if data.labels else functions[0], support, labels=data.labels)
        return model.with_notes(*data.notes)

    def kernel(self, **row: float) -> Kernel:
        return self._kernels[int(row["function"])]

    def table_columns(self) -> dict[str, Numbers]:
        return {}  # its one summary only numbers the functions

    def scaled(self, factor: float) -> Self:
        function = self._kernels[int(self.batch.values["function"])].function
        return type(self)(lambda theta: factor * function(theta), self.support)

    def __repr__(self) -> str:
        if self.batch.shape:
            return super().__repr__()
        return f"Likelihood(support=({self.support[0]:g}, {self.support[1]:g}))"


def _summed(log_density: Callable[[Array, Array], Array], values: Array, theta: Array) -> Array:
    # Blocks keep the table of parameters by observations to about a million entries.
    blocks = np.array_split(theta, min(1 + theta.size * values.size // 2**20, theta.size))
    return np.concatenate([log_density(values, block[:, None]).sum(axis=1) for block in blocks])
