"""A prior's text to a tree. It may be a whole line of Stan, R or Python, which is never run."""

import re

from priorscope.language.syntax import TOKENS, Call, Name, Node, Parser, Vector

_REPEATS = ("expand", "expand_by", "to_event")
_LOG_DENSITY = re.compile(r"(.+)_lu?pdf")


def parse_statement(text: str) -> Node:
    return _StatementParser(text).whole()


def quoted(node: Node) -> str | None:
    """The text between the quotes, if the node is a string. A string is a `Name` with its quotes."""
    return node.text[1:-1] if isinstance(node, Name) and node.text[0] in "\"'" else None


class _StatementParser(Parser):
    token = re.compile(
        rf"""(?<=\))\s*(?P<truncation>T\s*\[)
        | \s*(?:
            (?P<comment>(?:\#|//).*)
          | (?P<string>"[^"]*"|'[^']*')
          | (?P<mark>\+=|[~;:|]|\.(?=[^\W\d]))
          | {TOKENS}
        )""",
        re.VERBOSE,
    )
    assignments = ("=", ":")  # Bambi prints Normal(mu: 0, sigma: 1)

    def whole(self) -> Node:
        (kind, name, _), (_, operator, _) = self.tokens[:2]
        if kind == "name" and (operator in ("~", "=") or (name, operator) in _INCREMENTS):
            self.next = 2
        node = self.expression()
        self.accept(";")
        return self.finished(node)

    def atom(self) -> Node:
        kind, text, _ = self.tokens[self.next]
        if kind == "string":
            self.next += 1
            return Name(text)
        node = self._bracketed() if self.accept("(") else super().atom()
        while self.accept("."):
            if not self.accept(*_REPEATS):
                self.unexpected("expand or to_event")
            self.expect("(")
            self.call("")
        if self.tokens[self.next][0] != "truncation":
            return node
        if not isinstance(node, Call):
            self.fail("T[,] goes on one distribution, not on a sum", self.tokens[self.next][2])
        return Call(node.name, node.arguments, node.keywords + self._ends())

    def _bracketed(self) -> Node:
        """An expression, or one of Python's tuples."""
        items = tuple(self.expression() for _ in self.items_until(")"))
        is_tuple = len(items) != 1 or self.tokens[self.next - 2][1] == ","
        return Vector(items) if is_tuple else items[0]

    def _ends(self) -> tuple[tuple[str, Node], ...]:
        self.next += 1
        ends = []
        for word, closing in (("lb", ","), ("ub", "]")):
            if not self.accept(closing):
                ends.append((word, self.expression()))
                self.expect(closing)
        return tuple(ends)

    def call(self, name: str) -> Call:
        if not (match := _LOG_DENSITY.fullmatch(name)):
            return super().call(name)
        # Of anything but a bare name, it would be the prior of another quantity.
        if self.tokens[self.next][0] != "name":
            self.unexpected("the parameter's name")
        self.next += 1
        if self.tokens[self.next][1] != ")":
            self.expect("|")
        return super().call(match[1])


_INCREMENTS = (("target", "+="), ("lprior", "+="))
