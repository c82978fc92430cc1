"""Parquet files."""

from typing import Any

from priorscope.errors import InputError, needs_extra
from priorscope.tables.content import Stored
from priorscope.tables.limits import require_fits_in_memory


def is_parquet(file: Stored) -> bool:
    # A table's first column may be called PAR1, but then text follows.
    return file.start.startswith((b"PAR1\x15", b"PAR1\0"))


def read_parquet(file: Stored) -> Any:
    """A pandas frame, with the index that it was saved with."""
    with needs_extra("parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(pa.BufferReader(file.content()))
        groups = [parquet.metadata.row_group(i) for i in range(parquet.num_row_groups)]
        pieces = [group.column(i) for group in groups for i in range(group.num_columns)]
        # A run of equal values takes a few bytes, even before it is compressed.
        size = sum(max(8 * piece.num_values, piece.total_uncompressed_size) for piece in pieces)
        require_fits_in_memory(file.name, size, "Keep fewer rows or columns.")
        return parquet.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"Can't read {file.name} as Parquet: {cause}") from None
