"""Tables as text: their encoding, their separator and their rows."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from priorscope.errors import InputError
from priorscope.tables.cells import MISSING, is_filled, to_number
from priorscope.tables.table import HEADER_WITHIN, SPACES, Row, Table, best_header, header_score

_SEPARATORS = (";", "\t", ",", "|")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LINE_END = re.compile(r"\r\n?|\n")
# Of a wide table, a few lines show the layout.
_TOP_CHARACTERS, _LEAST_TOP_LINES = 10**5, 8


def decoded(content: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0)
    # Its ranking is for prose. Among numbers it may take a lone σ for two Western letters.
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{name} is not a table of text or a workbook. Save it as CSV in UTF-8.")
    return text


class Text:
    """`columns` are the ones wanted, or none for all. `skipped` lines came before the text."""

    def __init__(self, text: str, name: str, columns: Sequence[str], skipped: int = 0) -> None:
        self.name, self._columns, self._skipped = name, columns, skipped
        self.text, self._top = text, _top_of(text)
        self.separator = self._by_names() if columns else self._by_numbers()
        if self._has_row_names():
            corner = f'""{self.separator}'
            self.text, self._top = corner + text, corner + self._top

    def table(self, decimal: str | None = None, top_only: bool = False) -> Table:
        single = best_header(self._top_rows(self.separator), self._columns)[1] == 1
        rows = self._rows(self._top if top_only else self.text, self.separator, not top_only)
        return Table(self.name, rows, self._columns, decimal, "" if single else self.separator)

    def _by_names(self) -> str:
        """The separator that sets the named columns apart.

        `csv.Sniffer` looks at all rows alike, so titles and decimal commas mislead it.
        """
        scores = {mark: best_header(self._top_rows(mark), self._columns) for mark in _SEPARATORS}
        best = max(scores, key=lambda mark: scores[mark])
        named, filled = scores[best]
        if named == len(self._columns):
            return best
        # Titles and names hold spaces too, so the rows below must split as the header does.
        rows = [cells for _, cells in self._top_rows(SPACES)] or [[]]
        place = max(range(len(rows)), key=lambda i: header_score(rows[i], self._columns))
        spaced, width = header_score(rows[place], self._columns)
        widths = [len(cells) for cells in rows[place + 1 :]]
        if filled == 1:
            is_split = spaced >= named and width > 1 and max(widths, default=0) > 1
        else:
            alike = sum(each - len(rows[place]) in (0, 1) for each in widths)
            is_split = spaced > named and 2 * alike > len(widths)
        return SPACES if is_split else best

    def _by_numbers(self) -> str:
        """The separator that leaves the most numbers in a row. Names such as m[1,2] mislead."""

        def score(mark: str) -> tuple[int, int, bool]:
            rows = [cells for _, cells in self._top_rows(mark)] or [[]]
            middle = rows[len(rows) // 2]
            numbers = sum(map(_is_number, middle))
            return numbers, numbers - sum(map(is_filled, middle)), len(middle) == len(rows[0]) > 1

        return max((*_SEPARATORS, SPACES), key=score)

    def _has_row_names(self) -> bool:
        """R's `write.table` leaves no cell above them. Text with spaces also makes rows long."""
        header, *rows = [cells for _, cells in self._top_rows(self.separator)] or [[]]
        if self.separator == "," or not rows or not is_filled(header[0]):
            return False
        if not all(len(cells) == len(header) + 1 and is_filled(cells[-1]) for cells in rows):
            return False
        if all(line.startswith('"') for line in self._top.splitlines() if line):
            return True
        numbered = [cells[0] for cells in rows] in (
            [str(i) for i in range(first, first + len(rows))] for first in (0, 1)
        )
        return numbered and all(_is_number(cell) for cells in rows for cell in cells)

    def _top_rows(self, separator: str) -> Iterator[Row]:
        return (row for row in self._rows(self._top, separator) if any(map(is_filled, row[1])))

    def _rows(self, text: str, separator: str, strict: bool = False) -> Iterator[Row]:
        lines: Iterator[str] = io.StringIO(text, newline="")
        if separator == SPACES:
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for cells in reader:
                yield self._skipped + reader.line_num, cells
        except csv.Error as error:
            # The wrong separator can leave a whole line of a wide table as one overlong cell.
            if strict:
                line = self._skipped + reader.line_num
                raise InputError(f"Can't read line {line} of {self.name}: {error}.") from None


def _top_of(text: str) -> str:
    end = 0
    for count, match in enumerate(islice(_LINE_END.finditer(text), HEADER_WITHIN), 1):
        end = match.end()
        if count == HEADER_WITHIN or (count >= _LEAST_TOP_LINES and end > _TOP_CHARACTERS):
            return text[:end]
    return text


def _is_number(cell: str) -> bool:
    text = cell.strip()
    is_missing = bool(text) and text.casefold() in MISSING
    return is_missing or any(to_number(text, mark) is not None for mark in ".,")
