"""A sample in ArviZ's layout, with what LOO and predictive checks need beside the draws."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priorscope.fits.files.draws import Variable, from_array
from priorscope.fits.files.trees import DATA_GROUPS, PREDICTIVE, to_group, to_tree, variables_of
from priorscope.fits.pool.group import joined
from priorscope.fits.pool.refits import Refit
from priorscope.fits.routes.route import Sample
from priorscope.fits.runs.run import Run
from priorscope.fits.variables.quantities import Quantities, call_on
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws.weights import systematic_resample

if TYPE_CHECKING:
    import xarray as xr

_STAN_NAMES = ("log_lik", "log_likelihood")


@quiet
def exported(
    run: Run, sample: Sample, resampling_seed: int | None, refits: Sequence[Refit]
) -> "xr.DataTree":
    """The sample's points with their weights, or with a seed, resampled to equal weights."""
    draws, variables, weights = run.draws, sample.quantities.variables, sample.weights.values
    chosen = _interleaved(sample)
    order = np.arange(weights.size) if chosen is None else chosen
    if resampling_seed is None:
        tree = to_tree(variables, draws.interface, weights[order] / weights.size, chosen)
    else:
        chosen = order[systematic_resample(weights[order], np.random.default_rng(resampling_seed))]
        tree = to_tree(variables, draws.interface, chosen=chosen)
    saved, shape = draws.other_groups(), next(iter(variables.values())).values.shape[:2]
    data = {group: saved[group] for group in DATA_GROUPS if group in saved}
    if "observed_data" not in data and run.attachment:
        data = run.attachment.backend.data_groups() | data
    stored = _stored_in_runs(run, sample, refits) if sample.moved else draws.pointwise
    by_draw = {"log_likelihood": _if_shaped(stored, shape)}
    if not by_draw["log_likelihood"]:
        computed = _computed(run, sample, shape)
        observed = data.get("observed_data", {})
        by_draw["log_likelihood"] = _labelled_like(computed, draws.pointwise, observed)
    # Predictions belong to the draws that they were made from.
    if draws.is_in_source_order and not sample.moved:
        by_draw[PREDICTIVE] = _if_shaped(variables_of(saved.get(PREDICTIVE)), shape)
    for group, arrays in by_draw.items():
        if arrays:
            tree[group] = to_group(arrays, chosen)
    for group, dataset in data.items():
        tree[group] = dataset.copy(deep=True)
    return tree


def _interleaved(sample: Sample) -> Array | None:
    """An order in which several runs advance together. In turn, they would look like a drift."""
    if not (sample.group and sample.group.members[1:]):
        return None
    sizes = (member.points.size for member in sample.group.members)
    return np.argsort(np.hstack([np.arange(size) / size for size in sizes]), kind="stable")


def _if_shaped(variables: Mapping[str, Variable], shape: tuple[int, ...]) -> dict[str, Variable]:
    return {name: v for name, v in variables.items() if v.values.shape[:2] == shape}


def _stored_in_runs(run: Run, sample: Sample, refits: Sequence[Refit]) -> Mapping[str, Variable]:
    """The log likelihood that each of the sample's runs stored; empty unless all did, and alike."""
    sources = {each.member.points.quantities: each.source.draws for each in refits}
    sources[run.quantities] = run.draws
    members = sample.group.members if sample.group else ()
    found = [sources.get(member.points.quantities) for member in members]
    stored = [_if_shaped(each.pointwise, (each.chains, each.length)) for each in found if each]
    layouts = [{name: (v.shape, v.labels) for name, v in each.items()} for each in stored]
    if not (all(found) and stored and stored[0]) or any(each != layouts[0] for each in layouts):
        return {}
    variables = joined([Quantities(each) for each in stored]).variables
    return {name: Variable(np.asarray(v.values), v.coords) for name, v in variables.items()}


def _computed(run: Run, sample: Sample, shape: tuple[int, ...]) -> dict[str, Variable]:
    """The log likelihood of each observation, from the model; empty if it gives only the total."""
    found: dict[str, Variable] = {}
    if run.likelihood_function:
        logs = call_on(run.likelihood_function, sample.quantities, "log_likelihood")
        if logs.size > len(logs):
            found = {"log_lik": from_array("log_lik", logs[None])}
    elif run.attachment:
        backend = run.attachment.backend
        values = {name: sample.quantities.by_point(name) for name in backend.shapes}
        if (own := backend.pointwise(values)) is not None:
            found = variables_of(own)
        else:
            rows = np.hstack([each.forward(values) for each in backend.coordinates.values()])
            generated = backend.generated(rows, 0)
            names = [name for name in _STAN_NAMES if name in generated][:1]
            found = {name: from_array(name, generated[name][None]) for name in names}
    return {
        name: Variable(np.asarray(v.values).reshape(*shape, *v.shape), v.coords)
        for name, v in found.items()
    }


def _labelled_like(
    computed: Mapping[str, Variable], stored: Mapping[str, Variable], observed: Mapping[str, Any]
) -> dict[str, Variable]:
    """With the source's names and labels where they fit, since ArviZ matches observations by them."""
    known = {
        name: {dim: array[dim].values.tolist() for dim in array.dims}
        for name, array in observed.items()
    } | {name: variable.coords for name, variable in stored.items()}
    labelled = {}
    for own, variable in computed.items():
        fitting = [n for n, c in known.items() if tuple(map(len, c.values())) == variable.shape]
        # Stan's and a function's one array has no name of an observed variable.
        name = fitting[0] if own in _STAN_NAMES and own not in known and len(fitting) == 1 else own
        labelled[name] = Variable(variable.values, known[name]) if name in fitting else variable
    return labelled
