"""The parser of Stan's blocks and statements. It checks the syntax, and leaves types to Stan."""

from collections.abc import Callable

from priorscope.language.stan import tree
from priorscope.language.stan.expressions import ARITHMETIC, Expressions
from priorscope.language.stan.tree import Expression, Function, Statement, Tree, Type

BLOCKS = (
    "functions",
    "data",
    "transformed data",
    "parameters",
    "transformed parameters",
    "model",
    "generated quantities",
)
VECTORS = ("vector", "simplex", "unit_vector", "sum_to_zero_vector", "ordered", "positive_ordered")
SQUARES = ("cov_matrix", "corr_matrix", "cholesky_factor_corr", "cholesky_factor_cov")
MATRICES = ("matrix", "sum_to_zero_matrix", "row_stochastic_matrix", "column_stochastic_matrix")
NOT_REAL = ("tuple", "complex", "complex_vector", "complex_row_vector", "complex_matrix")
_TYPES = {"int", "real", "row_vector", "array", *VECTORS, *SQUARES, *MATRICES, *NOT_REAL}
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", ".*=", "./=")


def parse(text: str) -> Tree:
    return _Parser(text).program()


class _Parser(Expressions):
    def program(self) -> Tree:
        found, left = Tree({}, dict.fromkeys(BLOCKS, ())), list(BLOCKS)
        while self.next.kind != "end":
            name = self.take("name", "a block's name")
            if name in ("transformed", "generated"):
                name += " " + self.take("name", "a block's name")
            if name not in left:
                self.at -= 1
                self.fail(f"{name[:30]!r} is not a block, or is out of order")
            del left[: left.index(name) + 1]
            self.expect("{")
            if name != "functions":
                found.blocks[name] = self._statements()
            while name == "functions" and not self.accept("}"):
                self._function(found.functions)
        return found

    def _function(self, functions: dict[str, list[Function]]) -> None:
        whole = [self._unsized_type() == "int"]
        name, arguments = self.take("name", "a function's name"), []
        self.expect("(")
        while not self.accept(")"):
            whole.append(self._unsized_type() == "int")
            arguments.append(self.take("name", "an argument's name"))
            self.accept(",")
        if not self.accept(";"):  # which only announces it
            functions.setdefault(name, []).append(
                Function(tuple(arguments), tuple(whole), self._statement())
            )

    def _unsized_type(self) -> str:
        """It gives the type of the elements."""
        self.accept("data")
        name = self.accept(*_TYPES, "void") or self.unexpected("a type")
        if name == "tuple":
            self._slots(self._unsized_type)
        if self.accept("["):
            while not self.accept("]"):
                self.expect(",")
        if name == "array":
            with self.nested():
                return self._unsized_type()
        return name

    def _slots(self, slot: Callable[[], object]) -> None:
        """A tuple's, which are passed over."""
        self.expect("(")
        with self.nested():
            while not self.accept(")"):
                slot()
                self.accept(",")

    def _statements(self) -> tuple[Statement, ...]:
        """Up to the closing brace."""
        found: list[Statement] = []
        while not self.accept("}"):
            found += self._declarations() if self.next.text in _TYPES else [self._statement()]
        return tuple(found)

    def _declarations(self) -> list[Statement]:
        line, kind, found = self.next.line, self._type(), list[Statement]()
        while not found or self.accept(","):
            name, own = self.take("name", "a variable's name"), kind
            if self.accept("["):  # arrays before Stan 2.33
                own = kind._replace(lengths=tuple(self.listed("]")))
            found.append(tree.Declaration(line, name, own))
            if self.accept("="):
                found.append(tree.Assignment(line, Expression(name), "", self.expression()))
        self.expect(";")
        return found

    def _type(self) -> Type:
        lengths: list[Expression] = []
        if self.accept("array"):
            self.expect("[")
            lengths = self.listed("]")
        name, ends = self.accept(*_TYPES) or self.unexpected("a type"), {}
        if name == "tuple":
            self._slots(self._type)
        if self.accept("<"):
            while not self.accept(">"):
                word = self.accept("lower", "upper", "offset", "multiplier")
                self.expect("=" if word else "lower")
                ends[word] = self.binary(ARITHMETIC)
                self.accept(",")
        sizes = self.listed("]") if self.accept("[") else []
        if name in SQUARES and len(sizes) == 1:
            sizes *= 2
        if name not in NOT_REAL and len(sizes) != _rank(name):
            self.fail(f"{name} takes {_rank(name)} size(s)")
        return Type(name, tuple(lengths), tuple(sizes), ends.get("lower"), ends.get("upper"))

    def _statement(self) -> Statement:
        line, first = self.next.line, self.at
        with self.nested():
            if not self._opens_an_array() and self.accept("{"):
                return tree.Block(line, self._statements())
            if self.accept(";"):
                return tree.Block(line, ())
            if self.accept("if"):
                condition, then = self._bracketed(), self._statement()
                otherwise = self._statement() if self.accept("else") else tree.Block(line, ())
                return tree.If(line, condition, then, otherwise)
            if self.accept("while"):
                return tree.Loop(line, "", self._bracketed(), self._statement())
            if self.accept("for"):
                return self._for(line)
            if self.next.text == "profile" and self.peek().text == "(":
                self.postfix()
                return self._statement()
        if word := self.accept("return", "break", "continue"):
            given = [] if self.next.text == ";" else [self.expression()]
            found: Statement = tree.Action(line, self.call(word, given, first))
        else:
            found = self._simple(line)
        self.expect(";")
        return found

    def _opens_an_array(self) -> bool:
        """As in {a, b} ~ normal(0, 1). A block would have a semicolon before it closed."""
        ahead = 1
        while self.next.text == "{" and self.peek(ahead).text not in ("{", "}", ";", ""):
            ahead += 1
        return self.next.text == "{" and self.peek(ahead + 1).text == "~"

    def _bracketed(self) -> Expression:
        self.expect("(")
        found = self.expression()
        self.expect(")")
        return found

    def _for(self, line: int) -> Statement:
        self.expect("(")
        name = self.take("name", "a variable's name")
        self.expect("in")
        first, over = self.at, self.expression()
        if self.accept(":"):
            over = self.call(tree.BETWEEN, (over, self.expression()), first)
        self.expect(")")
        return tree.Loop(line, name, over, self._statement())

    def _simple(self, line: int) -> Statement:
        first, left = self.at, self.expression()
        if sign := self.accept(*_ASSIGNMENTS):
            return tree.Assignment(line, left, sign[:-1], self.expression())
        if self.accept("~"):
            name = self.take("name", "a distribution")
            self.expect("(")
            density = self.call(f"{name}_lupdf", (left, *self.listed(")")), first)
            return tree.Tilde(line, density, *self._truncation())
        if left.is_variable or not left.name[:1].isalpha() or left.name == tree.INDEX:
            self.unexpected("'=' or '~'")
        return tree.Action(line, left)

    def _truncation(self) -> tuple[Expression | None, Expression | None]:
        if not self.accept("T"):
            return None, None
        self.expect("[")
        lower = None if self.next.text == "," else self.expression()
        self.expect(",")
        upper = None if self.next.text == "]" else self.expression()
        self.expect("]")
        return lower, upper


def _rank(name: str) -> int:
    return 2 if name in (*SQUARES, *MATRICES) else int(name in (*VECTORS, "row_vector"))
