"""The one exception that bad input raises, and helpers that word it."""

from collections.abc import Iterable


class InputError(ValueError):
    """The input can't be used. The message names the cause and what to do.

    For a batch, `row` is the position of the first bad row, counted from 0.
    """

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists some."""
    from difflib import get_close_matches

    by_key = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_key, n=1):
        return f"Did you mean {by_key[nearest[0]]!r}?"
    options = list(by_key.values())
    return f"Choose from: {', '.join(options[:20])}{', ...' if len(options) > 20 else ''}."
