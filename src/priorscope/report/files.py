"""Results as CSV, JSON and image files."""

import csv
import io
import json
import math
from pathlib import Path
from typing import Any, TextIO

from priorscope.analyses.shared.result import Result
from priorscope.errors import InputError
from priorscope.readers.tables.cells import to_number
from priorscope.report.figures import plot
from priorscope.report.whole_file import write_whole
from priorscope.report.wording import printable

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
