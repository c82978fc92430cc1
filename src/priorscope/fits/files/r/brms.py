"""A brms fit, with the parameters that brms sampled and then dropped.

Each is rebuilt by undoing a line of the fit's own Stan program, and only if that line is there.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorscope.fits.files.draws import Draws
from priorscope.fits.files.r.saved import Columns
from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.draws import limits
from priorscope.priors.lkj import PartialCorrelations

# At so many draws, the compiled program is set against the log density that was saved.
_CHECKED = 100


@dataclass(frozen=True, eq=False)
class BrmsFit:
    """Keys are the Stan program's names.

    Attributes
    ----------
    stan_code : str
    rewritten : str or None
        For an old fit, the program as the installed brms writes it.
    data : dict or str
        Or what brms said when it could not give them.
    parameters : dict
        Each one's type.
    columns : dict
        Each variable's columns, in its own shape.
    correlations : dict
        For each Cholesky factor, the columns of its correlations, along the last axis.
    lost : list of str
        Parameters that were not saved, and can't be rebuilt.
    checked, log_density
        The other parameters at a few draws, and `lp__` there.
    """

    stan_code: str
    rewritten: str | None
    data: Mapping[str, Array] | str
    parameters: Mapping[str, str]
    columns: Mapping[str, Array]
    correlations: Mapping[str, Array]
    lost: list[str]
    checked: Mapping[str, Array]
    log_density: Array

    @property
    def has_likelihood(self) -> bool:
        return not (isinstance(self.data, str) or self.data.get("prior_only"))


def cholesky_factors(correlations: Array) -> Array:
    """From those along the last axis, which a file may have rounded."""
    line = PartialCorrelations("correlations").to_line(
        correlations.reshape(-1, correlations.shape[-1])
    )
    factors = PartialCorrelations("factor").from_line(line)[0]
    return factors.reshape(*correlations.shape[:-1], *factors.shape[1:])


@quiet
def from_brms(found: Mapping[str, Any]) -> Draws:
    columns, data = Columns.of(found["draws"]), found["data"]
    if not isinstance(data, str):
        data = {name: _as_stan_data(value) for name, value in data.items() if value is not None}
    fit = _Rebuilding(columns, found["code"], {} if isinstance(data, str) else data)
    fit.rebuild()
    log_density = columns.statistics["lp__"] = columns.values.pop("lp__")
    few = slice(None, None, max(log_density.size // _CHECKED, 1))
    lost = [name for name in fit.parameters if not fit.has(name)]
    model = BrmsFit(
        found["code"],
        found["anew"],
        data,
        fit.parameters,
        columns.variables,
        fit.correlations,
        lost,
        {name: fit[name][few].copy() for name in fit.parameters if name not in lost},
        log_density[few].copy(),
    )
    responses = {k: v for k, v in fit.data.items() if re.fullmatch(r"Y(_.+)?", k)}
    return columns.as_draws("brms", model, responses)


def _as_stan_data(value: Any) -> Array:
    """R keeps many integers as reals. Stan takes an integer for either."""
    array = np.asarray(value)
    is_whole = array.dtype == float and (np.abs(array) < 2**31).all() and not (array % 1).any()
    return array.astype(int) if is_whole else array


def _rounding(values: Array) -> float:
    """Their relative precision. The cmdstanr backend passes draws through a file of 6 or 8 digits."""
    kept = (d for d in range(6, 16) if all(float(f"{value:.{d}g}") == value for value in values))
    return 10.0 ** (1 - next(kept, 16))


class _Rebuilding:
    """`self[name]` is a Stan variable's draws, shaped (points, ...), or a KeyError."""

    def __init__(self, columns: Columns, code: str, data: Mapping[str, Array]) -> None:
        self._columns, self.data = columns, data
        self._code = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", code)
        block = re.search(r"(?ms)^parameters \{(.*?)^\}", self._code)
        declaration = r"(?m)^ *(?:array\[.*?\] )?(\w+).* (\w+)(?:\[.*\])?;"
        found = re.findall(declaration, block[1] if block else "")
        self.parameters = {name: kind for kind, name in found}
        self.correlations: dict[str, Array] = {}

    def has(self, name: str) -> bool:
        return name in self._columns.variables or name in self.correlations

    def __getitem__(self, name: str) -> Array:
        if name in self.correlations:
            return cholesky_factors(self._columns.gathered(self.correlations[name]))
        return self._columns.gathered(self._columns.variables[name])

    def _lines(self, pattern: str) -> Iterator[Any]:
        """The groups of each assignment like this, which may also declare its variable."""
        for match in re.finditer(rf"(?m)^ *(?:[^=\n]+ )?{pattern};", self._code):
            yield match.groups()

    def rebuild(self) -> None:
        self._tidy()
        self._find_correlations()
        rules = (
            self._scaled,
            self._group_scores,
            self._centred_intercept,
            self._qr_coefficients,
            self._local_scales,
            self._shares,
        )
        for name in self.parameters:
            for rule in () if self.has(name) else rules:
                with suppress(KeyError):  # something that the rule needs was not saved either
                    if (values := rule(name)) is not None and np.isfinite(values).all():
                        self._columns.variables[name] = self._columns.add(name, values)
                        break

    def _tidy(self) -> None:
        variables = self._columns.variables
        variables.pop("lp__", None)
        for name, columns in list(variables.items()):
            if name.startswith("prior_"):  # draws from the priors would not follow a change of them
                self._drop(name)
            elif re.fullmatch(r"bcs(_.+)?", name) and f"{name}[1,1]" not in self._columns.values:
                # In renaming these, brms also lists them row by row.
                variables[name] = columns.ravel(order="F").reshape(columns.shape)
        # Beside a constant prior, the other coefficients are copies of parameters of their own.
        for whole, index, name in self._lines(r"(\w+)\[(\d+)\] = (par_\w+)"):
            if name in variables and whole in variables and not variables[name].shape:
                self._drop(name)
                variables[name] = variables[whole][int(index) - 1, ...]
        # So are a mixture's intercepts.
        for name in (name for name in self.parameters if name.startswith("ordered_")):
            if (parts := self._elements(name)) and all(map(self.has, parts)):
                self._drop(name)
                variables[name] = np.stack([variables[part] for part in parts])

    def _drop(self, name: str) -> None:
        for column in self._columns.variables.pop(name, np.zeros(0)).flat:
            del self._columns.values[column]

    def _elements(self, name: str) -> list[str]:
        """The variables that are copies of this one's elements, in order."""
        found = {int(index): part for part, index in self._lines(rf"(\w+) = {name}\[(\d+)\]")}
        return [found[index] for index in sorted(found)]

    def _find_correlations(self) -> None:
        pattern = r"(\w+) = multiply_lower_tri_self_transpose\((\w+)(\[\d+\])?\)"
        found: dict[str, list[Array | None]] = {}
        in_arrays = set()
        for matrix, factor, index in self._lines(pattern):
            saved = self._columns.variables.get(matrix[0].lower() + matrix[1:])
            found.setdefault(factor, []).append(
                saved if saved is not None and saved.ndim and saved.size else None
            )
            in_arrays |= {factor} if index else set()
        for factor, parts in found.items():
            if factor in self.parameters and all(part is not None for part in parts):
                stacked = np.array(parts, dtype=object)
                self.correlations[factor] = stacked if factor in in_arrays else stacked[0]

    def _scaled(self, name: str) -> Array | None:
        """Standard scores, as for splines and shrinkage priors."""
        for whole, scale in self._lines(rf"(\w+) = {name} \.\* (\w+)"):
            return self[whole] / self[scale]
        for whole, scale, index in self._lines(rf"(\w+) = (\w+)(?:\[(\d+)\])? \* {name}"):
            scales = self[scale][:, int(index) - 1] if index else self[scale]
            return self[whole] / scales[:, None] if scales.ndim == 1 else None
        return None

    def _group_scores(self, name: str) -> Array | None:
        if not (match := re.fullmatch(r"z(_\d+)", name)):
            return None
        n, data = match[1], self.data
        call = rf"scale_r_cor(|_by|_cov)\({name}, sd{n}, L{n}(?:, \w+)?\)"
        older = rf"\(diag_pre_multiply\(sd{n}, L{n}\) \* {name}\)'"
        kind = next((kind or "" for (kind,) in self._lines(rf"r{n} = (?:{call}|{older})")), None)
        own = rf"(?:sd{n}\[\d+\] \*|transpose\(sd{n}\[\d+, Jby{n}\]\) \.\*)"
        term = rf"\({own} \((?:Lcov{n} \* )?{name}\[\d+\]\)\)"
        lines = self._lines(rf"(r{n}_\w+) = " + (term if kind is None else rf"r{n}\[, \d+\]"))
        effects, sds = [self[effect] for (effect,) in lines], self[f"sd{n}"]
        if len(effects) != sds.shape[1]:
            return None
        # By point, level and term.
        scores = np.stack(effects, axis=-1)
        by = data[f"Jby{n}"] - 1 if sds.ndim == 3 else None
        scores = scores / (sds[:, None] if by is None else sds.mT[:, by])
        if re.search(rf"\bLcov{n}\b", self._code):
            between = data[f"Lcov{n}"]
            # brms's function for correlated terms skips the entries that are not positive.
            scores = np.linalg.inv(between * (between > 1e-10) if kind else between) @ scores
        if kind is not None:
            undoing = np.linalg.inv(self[f"L{n}"])
            scores = np.matmul(
                undoing[:, None] if by is None else undoing[:, by], scores[..., None]
            )
        return scores.reshape(scores.shape[:3]).mT

    def _design(self, suffix: str, slopes: Array) -> Array:
        """Without the column of ones."""
        return self.data[f"X{suffix}"][:, -slopes.shape[1] :]

    def _centred_intercept(self, name: str) -> Array | None:
        """Older versions did not save it."""
        pattern = rf"(b_\w+) = {name}(?: ([-+]) dot_product\(means_X(\w*), (\w+)\))?"
        for shown, sign, suffix, slopes in self._lines(pattern):
            if not sign:
                return self[shown]
            shift = self[slopes] @ self._design(suffix, self[slopes]).mean(axis=0)
            return (self[shown].T + (shift if sign == "-" else -shift)).T
        return None

    def _qr_coefficients(self, name: str) -> Array | None:
        for slopes, suffix in self._lines(rf"(\w+) = XR(\w*)_inv \* {name}"):
            x = self._design(suffix, self[slopes])
            is_centred = f"qr_thin_R(Xc{suffix})" in self._code
            r = np.linalg.qr(x - x.mean(axis=0) * is_centred).R
            return self[slopes] @ (r.T * np.sign(r.diagonal())) / np.sqrt(len(x) - 1)
        return None

    def _scales(self, suffix: str) -> Array | None:
        """All that one shrinkage prior gives."""
        parts = [self[part] for (part,) in self._lines(rf"(\w+) = scales{suffix}\[.+\]")]
        is_whole = sum(part[0].size for part in parts) == self.data[f"Kscales{suffix}"]
        return np.column_stack(parts) if is_whole and all(p.ndim < 3 for p in parts) else None

    def _local_scales(self, name: str) -> Array | None:
        call = rf"scales_horseshoe\({name}, (\w+), (\w+)\^2 \* (\w+)\)"
        for suffix, overall, width, slab in self._lines(rf"scales(\w*) = {call}"):
            if (scales := self._scales(suffix)) is not None:
                room = 1 - scales**2 / (self.data[width] ** 2 * self[slab][:, None])
                # A scale that rounds to the slab's has lost its local one.
                rounding = _rounding(scales[:20, 0])
                if (room < 10 * rounding).mean(axis=0).max() <= limits.MOST_BLURRED_SCALES:
                    return scales / self[overall][:, None] / np.sqrt(room.clip(rounding))
        return None

    def _shares(self, name: str) -> Array | None:
        """R2D2's, and a mixture's."""
        for (suffix,) in self._lines(rf"scales(\w*) = scales_R2D2\({name}, \w+\)"):
            if (scales := self._scales(suffix)) is not None:
                return scales**2 / (scales**2).sum(axis=1, keepdims=True)
        parts = self._elements(name) if name.startswith("theta") else []
        return np.column_stack([self[part] for part in parts]) if parts else None
