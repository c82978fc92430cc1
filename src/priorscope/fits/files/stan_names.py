"""Stan's names for columns: b.2.3 for an element, z.real for half of a complex number, and t:2 for a
slot of a tuple.

A half or a slot is a part, called z.real or t.2 here. Parts are passed over, unless a model turns out
to need them as its parameters.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from priorscope.fits.files.columns import from_columns
from priorscope.fits.files.draws import Draws
from priorscope.numerics.arrays import Array

_INDEX = re.compile(r"\.([0-9]+)")
_PART = re.compile(r"\.(?:[0-9]+|real|imag)$")


def element(column: str) -> tuple[str, list[str]]:
    """Its variable or part, and its indices."""
    return _INDEX.sub("", column).replace(":", "."), _INDEX.findall(column)


def is_part(name: str) -> bool:
    return bool(_PART.search(name))


def from_stan_columns(columns: Sequence[str], values: Array) -> Draws:
    names = [f"{name}[{','.join(at)}]" if at else name for name, at in map(element, columns)]
    draws = from_columns(names, values)
    parts = {name: each for name, each in draws.posterior.items() if is_part(name)}
    whole = {name: each for name, each in draws.posterior.items() if name not in parts}
    return replace(draws, posterior=whole, passed_over=parts) if whole else draws


def parts_of(parameters: Collection[str], names: Collection[str]) -> list[str]:
    return [name for name in names if is_part(name) and name.partition(".")[0] in parameters]


def with_parts_of(parameters: Collection[str], draws: Draws) -> Draws:
    parts = {name: draws.passed_over[name] for name in parts_of(parameters, draws.passed_over)}
    return replace(draws, posterior={**draws.posterior, **parts}) if parts else draws


def with_arrays_of(declared: Collection[str], draws: Draws) -> Draws:
    """A CSV that has lost Stan's comments is read as any table, so b.1 and b.2 are still apart."""
    found = ((name, *element(name)) for name, each in draws.posterior.items() if not each.shape)
    apart = [
        name for name, stem, at in found if at and stem in declared and stem not in draws.posterior
    ]
    if not apart:
        return draws
    rest = dict(draws.posterior)
    table = np.stack([rest.pop(name).values for name in apart], axis=-1)
    return replace(draws, posterior={**from_stan_columns(apart, table).posterior, **rest})
