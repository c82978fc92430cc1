"""`Fit`: a run of a sampler, as a model that the verbs can take."""

from typing import Any, Self

from priorscope.fits.runs.run import Run
from priorscope.models.inputs import Declared, Input, Kind, way_in


class Fit(Run, Declared, command="fit"):
    """A finished MCMC fit.

    Args:
        draws: A path (netCDF, Zarr, CmdStan CSV files or their folder, a table of draws), an ArviZ
            object, a CmdStanPy fit, a data frame, or a dict of arrays shaped (chain, draw, ...).
        priors: The priors that it was fitted under, by variable, element or pattern. A stored
            per-variable `log_prior` stands in for them.
        bounds: Ranges that a prior's text does not give, such as `{"tau": (0, None)}`.
        log_likelihood: A function from a dict of arrays shaped (points, ...) to (points,).
            With a prior for every parameter, it makes the whole model.
        model: The PyMC, Bambi, NumPyro or BridgeStan model, from which priors and likelihood are read.
        derived: Further quantities to report, as text such as `"b_air / b_temp"` or as functions
            of the same dict.
        weights: For weighted draws, their column's name or an array. A column with "log" in its
            name holds logs. False says that a column with a weight's name is a parameter.
        uncentred: Says that the prior is on the intercept as reported. brms, rstanarm and Bambi put
            it on the intercept at the predictors' means, so a prior on their names is refused.
        normalised: Says that every prior of the model integrates to 1 over its parameter's range.
            A marginal likelihood needs that, and Stan can't show it.
    """

    open_places = True

    @classmethod
    @way_in(
        data=Input("The draws: a file, several files or a folder.", Kind.FILES),
        fitted=Input("A prior that it was fitted under: 'b ~ normal(0, 1)'.", Kind.PRIORS),
        bounds=Input("A range that the prior's text does not give: 'tau=0:'.", Kind.RANGES),
        log_likelihood=Input("FILE.py:FUNCTION. That file is run as Python.", Kind.PYTHON),
        attach=Input("The model, as FILE.py:NAME. That file is run as Python.", Kind.PYTHON),
        derived=Input("A further quantity to report: 'ratio=a/b'.", Kind.FORMULAS),
        weights=Input("The column of the draws' weights, or none.", Kind.TEXT),
        uncentred=Input(
            "The prior is on the intercept as reported, not at the predictors' means.", Kind.FLAG
        ),
        normalised=Input(
            "Every prior of the attached model integrates to 1 over its parameter's range.",
            Kind.FLAG,
        ),
    )
    def _from_files(
        cls,
        data: list[str],
        fitted: Any = None,
        bounds: Any = None,
        log_likelihood: Any = None,
        attach: Any = None,
        derived: Any = None,
        weights: str | None = None,
        uncentred: bool = False,
        normalised: bool = False,
    ) -> Self:
        return cls(
            data,
            fitted,
            bounds,
            log_likelihood,
            attach,
            derived=derived,
            weights=False if weights == "none" else weights,
            uncentred=uncentred,
            normalised=normalised,
        )
