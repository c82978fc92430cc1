"""How far a compressed file may unpack. Sizes are read from its index, before any is unpacked."""

import zipfile
from pathlib import Path
from typing import IO

from priorscope.errors import InputError

MOST_BYTES = 10**9
# Draws barely compress, so a large fit that shrank more than this is not one.
MOST_GROWTH = 200


def zip_entry_sizes(file: Path | IO[bytes]) -> list[int]:
    """`zipfile` stops at the size that an entry declares, so these can't understate."""
    with zipfile.ZipFile(file) as archive:
        return [entry.file_size for entry in archive.infolist()]


def require_fits_in_memory(what: str, size: int, advice: str) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{what} unpacks to {size:,} bytes; the limit is {MOST_BYTES:,}. {advice}")


def require_modest_growth(path: Path, size: int) -> None:
    """For a file or folder that is read a piece at a time."""
    if size <= MOST_BYTES:
        return
    stored = sum(part.stat().st_size for part in (path, *path.rglob("*")) if part.is_file())
    if size > MOST_GROWTH * stored:
        raise InputError(
            f"{path} unpacks from {stored:,} to {size:,} bytes; the limit is {MOST_BYTES:,}, or "
            f"{MOST_GROWTH} times its own size. If the sampler was stopped early, keep only the draws it made."
        )
