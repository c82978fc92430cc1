"""Results as CSV, JSON and image files. No failure leaves part of one."""

import csv
import io
import json
import math
import os
from pathlib import Path
from typing import Any, TextIO

from priorscope.analyses.result import Result
from priorscope.errors import InputError
from priorscope.report.figures import plot
from priorscope.report.wording import printable
from priorscope.tables.cells import to_number

_CSV_BLOCK = 10_000


def write_json(result: Result, stream: TextIO) -> None:
    stream.write(json.dumps(result.to_dict(), allow_nan=False) + "\n")


def write_csv(result: Result, stream: TextIO) -> None:
    columns = result.columns()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    for start in range(0, len(next(iter(columns.values()))), _CSV_BLOCK):
        block = (column[start : start + _CSV_BLOCK].tolist() for column in columns.values())
        writer.writerows(zip(*(map(_csv_cell, cells) for cells in block), strict=True))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else value
    if isinstance(value, int) or value is None:
        return value
    text = printable(value)
    # A spreadsheet would run such a cell as a formula.
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and to_number(text, ".") is None
    return f"'{text}" if is_formula else text


def save_plot(result: Result, path: Path) -> None:
    from matplotlib.figure import Figure

    kind = path.suffix[1:].lower()
    if kind not in ("png", "svg", "pdf", "jpg", "jpeg", "eps"):
        raise InputError(f"Can't tell what kind of image {path} is. End it in .png, .svg or .pdf.")
    image = io.BytesIO()
    plot(result, Figure()).savefig(image, format=kind, dpi=150)
    write_whole(path, image.getvalue())


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a failure leaves what was there."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Can't write {path}: it is not a regular file.")
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None
