"""The one exception that bad input raises, and helpers that word it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The input can't be used. The message names the cause and what to do.

    Attributes
    ----------
    row : int or None
        For a batch, the position of the first bad row, counted from 0.
    label : object
        That row's label, or None if it has none.
    cause : str
        The message without the row's name.

    Examples
    --------
    >>> import priorscope as ps
    >>> try:
    ...     ps.Binomial([7, 30], 20)
    ... except ps.InputError as error:
    ...     print(error.row)
    1
    """

    def __init__(
        self, message: str, row: int | None = None, cause: str = "", label: object = None
    ) -> None:
        super().__init__(message)
        self.row, self.cause, self.label = row, cause or message, label


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'This needs the {extra} extra ({error}). Install it: pip install "priorscope[{extra}]"'
        ) from None


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists some."""
    from difflib import get_close_matches

    by_key = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), by_key, n=1):
        return f"Did you mean {by_key[nearest[0]]!r}?"
    options = list(by_key.values())
    return f"Choose from: {', '.join(options[:20])}{', ...' if len(options) > 20 else ''}."


def wrong_model(verb: str, model: object, wanted: str) -> InputError:
    return InputError(f"{verb} takes a model first: {wanted}. It got {type(model).__name__}.")
