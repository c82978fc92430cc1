"""Reading an array in the pieces that it is stored in, so that each is unpacked once."""

import itertools
import math
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array

BLOCK_ENTRIES = 2**23


def loaded(values: Any) -> Array:
    try:
        return np.asarray(values)
    except (OSError, RuntimeError) as error:
        raise InputError(f"Can't read the draws; the file may be damaged ({error}).") from None


def tiles(values: Any, chunks: Sequence[int]) -> Iterator[tuple[tuple[slice, ...], Array]]:
    """The array as blocks of whole chunks, each after its place."""
    tile = list(chunks)
    for axis in reversed(range(len(tile))):
        room = max(BLOCK_ENTRIES // math.prod(tile), 1)
        tile[axis] = min(tile[axis] * room, values.shape[axis])
    starts = (range(0, length, step) for length, step in zip(values.shape, tile, strict=True))
    for corner in itertools.product(*starts):
        place = tuple(slice(start, start + step) for start, step in zip(corner, tile, strict=True))
        yield place, loaded(values[place])


class Unpacked:
    """A temporary copy of an array, of which any part can be read alone. It goes when this does."""

    def __init__(self, values: Any, chunks: Sequence[int]) -> None:
        import h5py

        needed, place = values.size * values.dtype.itemsize, tempfile.gettempdir()
        advice = f"Make room in {place}, or set TMPDIR to a larger disk."
        if shutil.disk_usage(place).free < 1.05 * needed:
            raise InputError(
                f"These draws are stored draw by draw, and rearranging them needs {needed:,} bytes "
                f"free. {advice}"
            )
        folder = Path(tempfile.mkdtemp(prefix="priorscope-"))
        file = h5py.File(folder / "draws.h5", "w")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        weakref.finalize(self, file.close)
        self._copy = file.create_dataset("draws", values.shape, values.dtype)
        for where, tile in tiles(values, chunks):
            try:
                self._copy[where] = tile
            except OSError:
                raise InputError(f"Can't write a temporary copy of the draws. {advice}") from None

    def __getitem__(self, index: Any) -> Array:
        return self._copy[index]
