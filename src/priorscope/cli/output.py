"""The options that say where a result goes."""

import io
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cyclopts import Parameter

from priorscope.notes import Note
from priorscope.report import files
from priorscope.report.wording import printable


@Parameter(name="*", group="Output")
@dataclass(frozen=True)
class Output:
    format: Literal["text", "json", "csv"] = "text"
    "How to print the result."
    plot: Path | None = None
    "Also save a plot here: .png, .svg or .pdf."

    def show(self, result: Any, notes: Sequence[Note] = ()) -> None:
        """`notes` are about the file that the result came from."""
        if notes:
            result = result.with_notes(*notes)
        if self.plot:
            files.save_plot(result, self.plot)
        if self.format == "json":
            files.write_json(result, sys.stdout)
        elif self.format == "csv":
            if isinstance(sys.stdout, io.TextIOWrapper):  # a code page would garble the labels
                sys.stdout.reconfigure(encoding="utf-8")
            files.write_csv(result, sys.stdout)
            for note in result.notes:
                print(f"Note: {printable(note)}", file=sys.stderr)
        else:
            print(result)
