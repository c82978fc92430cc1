"""How far a compressed file may unpack. Where it has an index, sizes are read from that."""

import gzip
import os
import zipfile
from pathlib import Path
from typing import IO

from priorscope.errors import InputError

MOST_BYTES = 10**9
# Draws barely compress, so a large fit that shrank more than this is not one.
MOST_GROWTH = 200
# Up to here gzip may shrink a file any amount, as it does a column of a few repeated values.
GZIP_UNCHECKED_BYTES = 10**8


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


def require_modest_gzip(file: IO[bytes], name: str) -> None:
    """Nothing unpacked is kept, so a refusal costs no memory."""
    # The size at its end may understate: it is that of the last member, less multiples of 4 GB.
    file.seek(-4, os.SEEK_END)
    declared, size = int.from_bytes(file.read(4), "little"), 0
    file.seek(0)
    unpacked = gzip.GzipFile(fileobj=file)
    while block := unpacked.read(2**22):
        size += len(block)
        is_swollen = size > max(GZIP_UNCHECKED_BYTES, MOST_GROWTH * file.tell())
        if is_swollen or max(size, declared) > MOST_BYTES:
            raise InputError(
                f"{name} unpacks too far. The limit for gzip is {MOST_BYTES:,} bytes, and past "
                f"{GZIP_UNCHECKED_BYTES:,} it is {MOST_GROWTH} times the packed size. Unpack it first."
            )
