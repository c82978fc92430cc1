"""Notes, failures and findings as data. Only `report` turns them into words."""

from types import ModuleType
from typing import Any


class Note:
    """A code, and the numbers and names that its sentence needs. Code reads these, never the words."""

    def __init__(self, code: str, /, **values: Any) -> None:
        self.code, self.values = code, values

    def __repr__(self) -> str:
        return f"Note({self.code!r}, {self.values!r})"

    def __str__(self) -> str:
        return report_layer().in_words(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Note) and self.code == other.code and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.code)


def report_layer() -> ModuleType:
    """The one import that points up, so that notes and results can print themselves."""
    import priorscope.report

    return priorscope.report
