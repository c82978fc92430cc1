"""A Stan program's data and transformed data, each worked out when it is first asked for."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from priorscope.language.stan import parser
from priorscope.language.stan.machine import FAILURES, Machine, kind_of
from priorscope.language.stan.slices import Slicer
from priorscope.language.stan.tree import Expression, Tree
from priorscope.language.stan.values import Value


class Data(Mapping[str, Value | None]):
    """A value is None if it is not given, or can't be worked out. `faults` says which were wrong."""

    def __init__(self, program: Tree, given: Mapping[str, Any], slicer: Slicer) -> None:
        self._program, self._given, self._slicer = program, given, slicer
        self._own, self._all = (
            program.declared("data"),
            program.declared("data", "transformed data"),
        )
        self.faults: list[str] = []
        self._known: dict[str, Value | None] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def __contains__(self, name: object) -> bool:
        return name in self._all

    def __getitem__(self, name: str) -> Value | None:
        if name not in self._all:
            raise KeyError(name)
        if name not in self._known:
            self._known[name] = None  # for one that is defined by itself
            self._known[name] = found = self._read(name) if name in self._own else self._run(name)
            if found is not None:
                found.array.flags.writeable = False
        return self._known[name]

    def _read(self, name: str) -> Value | None:
        declared = self._own[name].type
        if name not in self._given or declared.name in parser.NOT_REAL:
            return None
        try:
            numbers = np.array(self._given[name], dtype=float)
        except (TypeError, ValueError, OverflowError):
            return self._refuse(f"{name} is not a number or a full array of them")
        if declared.name == "int":
            if not (np.abs(numbers) < 2**31).all() or (numbers % 1).any():
                return self._refuse(f"{name} must be whole numbers")
            numbers = numbers.astype(int)
        try:
            shape = Machine(self._program, self).shape_of(declared)
        except FAILURES:
            return None
        if shape != numbers.shape and (numbers.size or min(shape, default=1) != 0):
            return self._refuse(f"{name} has shape {numbers.shape}, and the program says {shape}")
        return Value.of(numbers.reshape(shape), kind_of(declared))

    def _refuse(self, fault: str) -> Value | None:
        self.faults.append(fault)
        return None

    def _run(self, name: str) -> Value | None:
        chosen, _ = self._slicer.needed((), [Expression(name)], self._own)
        machine = Machine(self._program, self, chosen)
        machine.run_blocks("transformed data")
        return machine.scope[name]
