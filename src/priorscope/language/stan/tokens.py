"""A Stan program's words and signs, and a cursor over them."""

import re
from typing import NamedTuple, NoReturn

from priorscope.errors import InputError

MOST_CHARACTERS = 1_000_000

_TOKEN = re.compile(
    r"""(?P<space>\s+ | //[^\n]* | \#(?!include)[^\n]* | /\*.*?\*/)
      | (?P<number>(?:[0-9][0-9_]*\.?[0-9]* | \.[0-9]+)(?:[eE][-+]?[0-9]+)?i?)
      | (?P<name>[A-Za-z][A-Za-z0-9_]*)
      | (?P<string>"[^"\n]*")
      | (?P<sign>%/% | \.[*/]= | \.[*/^] | [-+*/<>=!]= | && | \|\| | (?!/\*)[-+*/\\%^'!?:;,|~<>=(){}\[\]])
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    line: int


class Tokens:
    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise InputError(
                f"The Stan program is over the limit of {MOST_CHARACTERS:,} characters."
            )
        self._text, self._tokens, self.at = text, list[Token](), 0
        position, line = 0, 1
        while match := _TOKEN.match(text, position):
            if match.lastgroup == "space":
                line += match[0].count("\n")
            else:
                self._tokens.append(Token(str(match.lastgroup), match[0], position, line))
            position = match.end()
        self._tokens.append(Token("end", text[position : position + 8], position, line))
        if position < len(text):
            self.at = len(self._tokens) - 1
            self.fail(f"{self.next.text.split()[0]!r} is not Stan, or is never closed")

    @property
    def next(self) -> Token:
        return self._tokens[self.at]

    def peek(self, ahead: int = 1) -> Token:
        return self._tokens[min(self.at + ahead, len(self._tokens) - 1)]

    def take(self, kind: str, wanted: str) -> str:
        if self.next.kind != kind:
            self.unexpected(wanted)
        self.at += 1
        return self._tokens[self.at - 1].text

    def accept(self, *texts: str) -> str:
        """Take the next one if it is among these; otherwise give no text."""
        text = self._tokens[self.at].text
        if text not in texts:
            return ""
        self.at += 1
        return text

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.unexpected(repr(text))

    def since(self, first: int) -> str:
        """The text from that token to the last that was taken."""
        last = self._tokens[self.at - 1]
        return self._text[self._tokens[first].start : last.start + len(last.text)]

    def unexpected(self, wanted: str) -> NoReturn:
        found = "the text ends" if self.next.kind == "end" else f"found {self.next.text[:20]!r}"
        self.fail(f"expected {wanted} but {found}")

    def fail(self, problem: str) -> NoReturn:
        raise InputError(f"Can't read the Stan program at line {self.next.line}: {problem}.")
