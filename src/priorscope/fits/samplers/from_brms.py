"""A brms fit's own Stan program, under the names that brms gives its parameters."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws, Variable, from_array
from priorscope.fits.files.r.brms import BrmsFit
from priorscope.fits.samplers.backend import Backend, Program, Terms, Tracer, Values, point_totals
from priorscope.fits.samplers.brms_names import Names
from priorscope.fits.samplers.stan_program import StanProgram
from priorscope.fits.variables.declared import Argument, Declared, Statement
from priorscope.fits.variables.quantities import Quantities
from priorscope.notes import Note
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits
from priorscope.numerics.draws.nuts import Gradient
from priorscope.numerics.kernel import Interval
from priorscope.priors.lkj import PartialCorrelations


class BrmsProgram(Program):
    def __init__(self, fit: BrmsFit, draws: Draws) -> None:
        self._fit, self._names = fit, Names(fit, Quantities(draws.posterior))

    @cached_property
    def _stan(self) -> StanProgram:
        data = self._fit.data
        return StanProgram(self._fit.stan_code, None if isinstance(data, str) else data)

    @quiet
    def as_sampled(self, draws: Draws) -> Draws:
        """With the log likelihood: what the priors and the Jacobian leave of `lp__`."""
        fit, stats = self._fit, dict(draws.sample_stats)
        density, draws = stats.pop("lp__", None), replace(draws, sample_stats=stats)
        if not density or draws.log_likelihood or fit.lost or not fit.has_likelihood:
            return draws
        quantities, declared = Quantities(draws.posterior), self.declared(draws)
        priors, unknown = declared.factors(quantities, [])
        if unknown:
            return draws
        rest = density.total() - sum(priors.values()) - self._log_jacobian(quantities, declared)
        if not np.isfinite(rest).all():
            return draws
        total = from_array("log_lik", rest.reshape(draws.chains, -1))
        return replace(draws, log_likelihood={"log_lik": total})

    def _log_jacobian(self, quantities: Quantities, declared: Declared) -> Array | float:
        """Of Stan's map from its coordinates, up to a constant; NaN for a constraint not known here."""
        total: Array | float = 0.0
        for name, kind in self._fit.parameters.items():
            if not (holders := self._names.holders([name])):  # it has no elements
                continue
            values = self._in_stan(quantities, [name])[name]
            if name in self._names.factors:
                factors = values.reshape(-1, *values.shape[-2:])
                line = PartialCorrelations("factor").to_line(factors)
                logs = (
                    PartialCorrelations("correlations").from_line(line)[1].reshape(len(values), -1)
                )
            elif kind in ("simplex", "ordered"):
                logs = np.log(np.diff(values) if kind == "ordered" else values)
            elif (ends := declared.bounds.get(holders[0])) and holders[
                0
            ] not in declared.constrained:
                logs = sum(
                    (np.log(abs(values - end)) for end in ends if np.isfinite(end)), 0 * values
                )
            else:
                return np.nan
            total = total + point_totals(logs)
        return total

    def _in_stan(self, quantities: Quantities, names: Iterable[str]) -> dict[str, Array]:
        values = {name: quantities.by_point(name) for name in self._names.holders(names)}
        return self._names.to_stan(values, names)

    def declared(self, draws: Draws) -> Declared:
        names, quantities = self._names, Quantities(draws.posterior)
        variables = {
            name: Variable(
                values.reshape(draws.chains, -1, *values.shape[1:]),
                {f"{name}_dim_{i}": range(1, n + 1) for i, n in enumerate(values.shape[1:])},
            )
            for name, values in self._in_stan(quantities, names).items()
        }
        try:
            own = self._stan.declared(replace(draws, posterior=variables))
        except InputError as error:  # the draws are still of use, with priors that the user states
            parameters = names.holders(self._fit.parameters)
            why = Note("brms_program_not_read", cause=str(error))
            return Declared(parameters, (), unknown=dict.fromkeys(parameters, why))
        return _Renaming(names, quantities, Quantities(variables)).declared(own, self._fit)

    def backend(self) -> Backend | Note:
        fit = self._fit
        if isinstance(fit.data, str):
            return Note("brms_data_lost", cause=fit.data)
        if fit.lost:
            return Note("brms_parameters_lost", names=fit.lost)
        try:
            found = (
                StanProgram(fit.rewritten, fit.data) if fit.rewritten else self._stan
            ).backend()
            if isinstance(found, Note):
                return found
            if self._has_the_saved_density(found):
                return BrmsBackend(found, self._names)
        except InputError:
            pass
        return Note("brms_density_differs")

    @quiet
    def _has_the_saved_density(self, stan: Backend) -> bool:
        """This vouches for the data, which brms makes anew, and for every rebuilt parameter."""
        if stan.shapes != {name: values.shape[1:] for name, values in self._fit.checked.items()}:
            return False
        (coordinates,), saved = stan.coordinates.values(), self._fit.log_density
        gaps = coordinates.backward(coordinates.forward(self._fit.checked))[1] - saved
        spread = np.quantile(np.abs(gaps - np.median(gaps)), 0.9)
        return bool(spread < limits.SAME_LOG_DENSITY + 1e-5 * np.abs(saved).max())


class _Renaming:
    """`fit` has brms's names, and `stan` the program's."""

    def __init__(self, names: Names, fit: Quantities, stan: Quantities) -> None:
        self._names, self._fit, self._stan = names, fit, stan

    def declared(self, own: Declared, fit: BrmsFit) -> Declared:
        holders, statements = self._names.holders, []
        unknown = {held: why for name, why in own.unknown.items() for held in holders([name])}
        for statement in own.statements:
            name = str(statement.key)
            if renamed := self._statement(statement, name):
                statements.append(renamed)
            else:
                unknown |= dict.fromkeys(holders([name]), Note("brms_prior_not_mapped", name=name))
        # Where a transformed parameter is a copy of a parameter, brms shows the two as one.
        stated = np.hstack([[], *map(self._selection, statements)])
        unknown = {
            k: why for k, why in unknown.items() if not np.isin(self._fit.of(k), stated).all()
        }
        parameters = [
            *holders(fit.parameters),
            *(name for name, _ in self._fit.split(np.sort(stated).astype(int))),
            *unknown,
        ]
        factors, bounds = holders(self._names.factors), self._bounds(own.bounds)
        return Declared(
            list(dict.fromkeys(parameters)),
            statements,
            bounds | dict.fromkeys(factors, (-1.0, 1.0)),
            unknown,
            holders(own.levels),
            holders(own.constrained),
            holders(own.unnormalised),
        )

    def _selection(self, statement: Statement) -> Array:
        return np.hstack([*map(self._fit.of, statement.key)])[statement.places]

    def _bounds(self, own: Mapping[str, Interval]) -> dict[str, Interval]:
        found: dict[str, Interval] = {}
        for key, ends in own.items():
            ((name, places),) = self._stan.split(self._stan.select(key))
            if key == name:
                found |= dict.fromkeys(self._names.holders([name]), ends)
            elif name not in self._names.factors:
                variable, place = self._names.elements(name)[places[0]]
                found[self._fit.names[self._fit.of(variable)[place]]] = ends
        return found

    def _statement(self, own: Statement, name: str) -> Statement | None:
        """None if it can't be put in brms's names."""
        elements, shape = self._names.elements(name), self._stan.variables[name].shape
        places = np.arange(np.prod(shape, dtype=int)) if own.places is None else own.places
        if name in self._names.factors:
            if own.prior.constraint != "correlation matrix":
                return None
            # A density on a factor is the same prior as that on its correlations.
            size, pairs = shape[-1] ** 2, shape[-1] * (shape[-1] - 1) // 2
            places = (pairs * np.unique(places // size)[:, None] + np.arange(pairs)).ravel()
        elif own.prior.constraint and self._fit.variables[elements[0][0]].shape != shape:
            return None
        chosen = [elements[place] for place in places]
        keys = tuple(dict.fromkeys(variable for variable, _ in chosen))
        sizes = [self._fit.variables[key].size for key in keys]
        starts = dict(zip(keys, np.cumsum([0, *sizes]), strict=False))
        arguments = {
            text: Argument(
                tuple(self._names.holders(each.names)), partial(_values, self._names, each)
            )
            for text, each in own.arguments.items()
        }
        moved = np.array([starts[variable] + place for variable, place in chosen])
        return replace(own, key=keys, places=moved, arguments=arguments)


def _values(names: Names, own: Argument, values: Values) -> Array:
    return own.values(names.to_stan(values, own.names))


class BrmsBackend(Backend):
    """It is its own coordinates, as Stan's is."""

    is_differentiable = True

    def __init__(self, stan: Backend, names: Names) -> None:
        self._stan, self._names, self.coordinates = stan, names, {"": self}
        (self._inner,) = stan.coordinates.values()
        self.shapes = {name: names.shapes[name] for name in names.holders(stan.shapes)}
        self.ordered = tuple(name for name in stan.ordered if name in self.shapes)
        self.sharing = stan.sharing

    @property
    def constrained(self) -> Collection[str]:
        return self._names.holders(self._stan.constrained)

    def bounds(self) -> dict[str, Interval]:
        own = self._stan.bounds().items()
        return {held: ends for name, ends in own for held in self._names.holders([name])}

    def forward(self, values: Values) -> Array:
        return self._inner.forward(self._names.to_stan(values, self._stan.shapes))

    def backward(self, rows: Array) -> tuple[Values, Array]:
        values, logs = self._inner.backward(rows)
        return self._names.to_brms(values), logs

    def gradient(self, trace: Tracer, size: int, freed: Collection[str]) -> Gradient:
        return self._stan.gradient(trace, size, freed)

    def generated(self, rows: Array, seed: int) -> Values:
        return self._names.to_brms(self._stan.generated(rows, seed))

    def terms(self, values: Values) -> Terms:
        others = {name: each for name, each in values.items() if name not in self.shapes}
        return Terms({}, np.zeros(len(next(iter(values.values())))), others)
