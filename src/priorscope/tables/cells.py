"""What the text in a table's cells means: numbers, yes and no, or nothing."""

import re
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "success"), 1.0),
    **dict.fromkeys(("no", "n", "false", "f", "failure"), 0.0),
}
MISSING = frozenset(
    ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-", "–", "—", "?")
)

_SPACES = "[ \u00a0\u202f'’]"
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{other}]|{_SPACES})[0-9]{{3}})+)(?:[{mark}][0-9]*)?"
        rf"|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
_GROUPING = {mark: re.compile(f"[{other}]|{_SPACES}") for mark, other in (".,", ",.")}


class MergedNumber(str):
    """A further cell under a merged number. It can label its row, but is not another observation."""


def to_number(text: str, decimal: str) -> float | None:
    """The number that `text` spells with that decimal mark, or None."""
    text = text.replace("−", "-")
    if not _NUMBER[decimal].fullmatch(text):
        return None
    return float(_GROUPING[decimal].sub("", text).replace(",", "."))


def proven_decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be read with: 1,5 proves a comma; 1,500 proves nothing."""
    proven = set()
    for cell in cells:
        if "," in cell or "." in cell:
            readable = [mark for mark in ".," if to_number(cell, mark) is not None]
            if len(readable) == 1:
                proven.add(readable[0])
    return proven


def cell_text(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer()
    # An accent may be saved with its letter or after it, and the two look the same.
    return normalize("NFC", str(int(cell) if whole else cell).strip())


def is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())
