"""A Stan program with its data. Its priors come from the text, and it is compiled only to be sampled."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from priorscope.errors import InputError
from priorscope.fits.files.draws import Draws
from priorscope.fits.files.stan_names import parts_of, with_arrays_of, with_parts_of
from priorscope.fits.samplers.backend import MISMATCH, Backend, Program
from priorscope.fits.samplers.from_stan import StanBackend
from priorscope.fits.samplers.stan_compiling import compiled
from priorscope.fits.stan.priors import declared_by
from priorscope.fits.variables.declared import Declared
from priorscope.language.stan.reading import Reader
from priorscope.notes import Note
from priorscope.numerics.arrays import quiet


class StanProgram(Program):
    """Without `data`, what depends on it is unknown. `model` is BridgeStan's, if it is compiled already."""

    def __init__(self, text: str, data: Mapping[str, Any] | None, model: Any = None) -> None:
        self._text, self._data, self._model = text, data, model
        self._reader, self.is_ready = Reader(text, data or {}), model is not None
        self._lacking = [
            name for name in self._reader.tree.declared("data") if name not in (data or {})
        ]

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Those of its parameters, as far as the data give them."""
        found = {name: self._reader.shape(name) for name in self._reader.parameters}
        return {name: shape for name, shape in found.items() if shape is not None}

    def as_sampled(self, draws: Draws) -> Draws:
        draws = with_arrays_of(self._reader.declared, draws)
        return with_parts_of(self._reader.parameters, draws)

    @quiet
    def declared(self, draws: Draws) -> Declared:
        reader = self._reader
        held = {name: each for name, each in draws.posterior.items() if name in reader.declared}
        if not held.keys() & reader.parameters.keys():
            names = ", ".join([*reader.parameters][:6]) or "it has none"
            raise InputError(f"{MISMATCH}: the draws have none of its parameters ({names}).")
        if self._data is None:
            reader.take_sizes({name: each.shape for name, each in held.items()})
        for name, variable in held.items():
            shape = reader.shape(name) if reader.is_plainly_sized(name) else None
            rank = len(reader.declared[name].reads)
            if shape not in (None, variable.shape) or rank != len(variable.shape):
                own = f"shape {shape}" if shape is not None else f"{rank} dimension(s)"
                raise InputError(
                    f"{MISMATCH}: {name} has {own} in the program, and shape {variable.shape} in the draws."
                )
        found = declared_by(reader, held)
        parts = dict.fromkeys(parts_of(reader.parameters, draws.posterior), Note("stan_not_real"))
        found = replace(
            found, parameters=[*found.parameters, *parts], unknown={**found.unknown, **parts}
        )
        if not self._lacking:
            return found
        names = ", ".join(self._lacking[:5])
        causes = found.unknown.items()
        return replace(
            found,
            unknown={k: Note("stan_data_lacking", cause=why, names=names) for k, why in causes},
        )

    def backend(self) -> Backend | Note:
        if self._model is None and self._data is None and self._lacking:
            return Note("stan_needs_data")
        model = self._model or compiled(self._text, self._data or {})
        return model if isinstance(model, Note) else StanBackend(model)
