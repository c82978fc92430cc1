"""CODA files, as JAGS and the BUGS programs write them: an index, and one file a chain."""

import io
import re
from collections.abc import Sequence

import numpy as np

from priorscope.errors import InputError
from priorscope.fits.files.columns import from_columns, stacked
from priorscope.fits.files.draws import Draws
from priorscope.numerics.arrays import Array
from priorscope.tables.content import Stored
from priorscope.tables.text import decoded

_INDEX_NAME = re.compile(r"(.*?)(index\.txt|\.ind)(\.gz)?", re.IGNORECASE)
# JAGS's chain 0 holds the monitors that are pooled over the chains.
_CHAIN_NAME = re.compile(r"(.*?)(?:(?:chain)?([1-9]\d*)\.txt|(\d*)\.out)(\.gz)?", re.IGNORECASE)
_ENTRY = re.compile(r"\s*(\S.*?)\s+(\d{1,15})\s+(\d{1,15})\s*")
_DRAW = re.compile(rb"\s*\d+[ \t]+\S+[ \t]*[\r\n]")


def is_index(file: Stored) -> bool:
    first = file.start.decode("utf-8-sig", "replace").partition("\n")[0]
    return bool(_INDEX_NAME.fullmatch(file.path.name) and _ENTRY.fullmatch(first))


def is_coda(file: Stored) -> bool:
    is_chain = _CHAIN_NAME.fullmatch(file.path.name) and _DRAW.match(file.start)
    return is_index(file) or bool(is_chain and _partners(file))


def read_coda(files: Sequence[Stored]) -> Draws:
    """An index alone stands for all its chains."""
    pairs = [(_index_of(file), file) for file in files if not is_index(file)]
    for index in filter(is_index, files):
        if all(index.path != own.path for own, _ in pairs):
            if not (found := _partners(index)):
                raise InputError(f"{index.name} is a CODA index, and no chain's file is beside it.")
            pairs += [(index, file) for file in found]
    headers, chains = zip(*(_read_chain(*pair) for pair in pairs), strict=True)
    values, names = stacked([file.name for _, file in pairs], headers, chains), list(headers[0])
    if "deviance" in names:
        values[..., names.index("deviance")] /= -2
        names[names.index("deviance")] = "deviance__" if "log_lik" in names else "log_lik"
    return from_columns(names, values)


def _index_of(file: Stored) -> Stored:
    if not is_coda(file):
        raise InputError(f"{file.name} is not one of a CODA index's chains, as the others are.")
    return _partners(file)[0]


def _partners(file: Stored) -> list[Stored]:
    """An index's chains, or a chain's index: the files beside it that have its stem."""
    own, other = (_INDEX_NAME, _CHAIN_NAME) if is_index(file) else (_CHAIN_NAME, _INDEX_NAME)
    stem = own.sub(r"\1", file.path.name)
    matches = {path: other.fullmatch(path.name) for path in file.path.parent.iterdir()}
    found = [path for path, match in matches.items() if match and match[1] == stem]
    return [Stored(path) for path in sorted(found, key=lambda path: (len(path.name), path.name))]


def _read_index(index: Stored) -> tuple[tuple[str, ...], Array]:
    """The names, and each one's first and last line."""
    entries = []
    for number, line in enumerate(decoded(index.content(), index.name).splitlines(), 1):
        if entry := _ENTRY.fullmatch(line):
            entries.append((entry[1].strip('"'), (int(entry[2]), int(entry[3]))))
        elif line.strip():
            raise InputError(f"Line {number} of {index.name} is not a name and two line numbers.")
    if not entries:
        raise InputError(f"{index.name} is empty.")
    names, spans = zip(*entries, strict=True)
    return names, np.array(spans)


def _read_chain(index: Stored, file: Stored) -> tuple[tuple[str, ...], Array]:
    names, spans = _read_index(index)
    first, last = spans.T
    if first.min() < 1 or (last < first).any() or (np.sort(first)[1:] <= np.sort(last)[:-1]).any():
        raise InputError(f"The ranges of lines in {index.name} overlap or run backwards.")
    if not _DRAW.match(file.start):
        raise InputError(f"{file.name} is not a CODA chain: it starts with no iteration and value.")
    try:
        lines = np.loadtxt(io.BytesIO(file.content().replace(b"NA", b"nan")), ndmin=2)
    except ValueError as error:
        cause = str(error).partition(";")[0].rstrip(".")
        raise InputError(
            f"{file.name} has a line that is not an iteration and a value: {cause}."
        ) from None
    if len(lines) != last.max():
        raise InputError(
            f"{file.name} has {len(lines):,} lines, and {index.name} promises {last.max():,}. One of "
            "them is truncated, or from another run."
        )
    differs = last - first != last[0] - first[0]
    if not differs.any():
        rows = first - 1 + np.arange(last[0] - first[0] + 1)[:, None]
        differs = (lines[rows, 0] != lines[rows[:, :1], 0]).any(axis=0)
    if differs.any():
        raise InputError(
            f"In {index.name}, {names[0]} and {names[differs.argmax()]} were saved at different "
            "iterations. Set all the monitors together, with the same thinning."
        )
    return names, lines[rows, 1]
