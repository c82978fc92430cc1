"""How a model declares its inputs. The planning verbs and the command line read them from here."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, Self, TypeVar, overload

from priorscope.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])


class Kind(Enum):
    """What an input holds, and so how the command line reads it."""

    NUMBER = auto()  # a number, or a column with one for each row
    CONSTANT = auto()  # one number for the whole analysis
    BY_GROUP = auto()  # a list or a column, with one number a group
    RANGE = auto()  # two numbers
    FLAG = auto()
    TEXT = auto()
    COLUMN = auto()  # a column of raw observations
    LABELS = auto()  # a column of groups' names
    PREDICTORS = auto()  # columns by name; by default, all that no other input takes
    FILES = auto()  # paths, which the model reads itself
    FILE = auto()  # one path
    PROGRAM = auto()  # a .stan file's path, or as PYTHON
    PYTHON = auto()  # an object in the user's own file, as FILE.py:NAME
    PRIORS = auto()  # a dict, from entries such as "b ~ normal(0, 1)"
    RANGES = auto()  # a dict, from entries such as "tau=0:"
    FORMULAS = auto()  # a dict, from entries such as "ratio=a/b"
    REFITS = auto()  # further models of this class, each from its files and the priors after them
    MODEL = auto()  # a function that makes the named model, from its options as text
    OPTIONS = auto()  # a dict of such options, from "successes=14 n=24"


@dataclass(frozen=True)
class Input:
    """One argument of a model. As a class attribute, it reads as the value given, or None.

    Parameters
    ----------
    help : str
        What it is, in a sentence.
    kind : Kind
        What it holds.
    growth : float
        The power of the sample size by which it grows: 1 for a total, -0.5 for a standard error.
    size : bool
        Whether it is the sample size.
    outcome : bool
        Whether it is the statistic that `sampling` describes. The other inputs are the design.
    yes_no : bool
        Whether a column may spell 1 and 0 as yes and no.
    option, alias : str
        Its name on the command line, if that is not the argument's, and a second name.
    """

    help: str
    kind: Kind = Kind.NUMBER
    growth: float = 0
    size: bool = False
    outcome: bool = False
    yes_no: bool = False
    option: str = ""
    alias: str = ""

    # A value that was given is in the model's own __dict__, which Python reads first.
    @overload
    def __get__(self, model: None, owner: type) -> Self: ...
    @overload
    def __get__(self, model: object, owner: type) -> Any: ...
    def __get__(self, model: object, owner: type) -> Any:
        return self if model is None else None


def raw_column(help: str = "The column of raw observations.", yes_no: bool = False) -> Input:
    """The observations that `from_data` takes, which `--column` names."""
    return Input(help, Kind.COLUMN, yes_no=yes_no, option="column")


BY = Input("A column of groups. The result has one row a group.", Kind.LABELS)
GROUPS = Input(
    "The column of groups, which must be independent.", Kind.LABELS, option="group", alias="by"
)


def way_in(**inputs: Input) -> Callable[[F], F]:
    """Offer a constructor on the command line, and declare the arguments that its class does not."""

    def declare(constructor: F) -> F:
        vars(constructor)["inputs"] = inputs
        return constructor

    return declare


class Way:
    """One constructor of a model, as the command line sees it."""

    def __init__(self, make: Callable[..., Any], declared: Mapping[str, Input]) -> None:
        self.make = make
        self._parameters = inspect.signature(make).parameters
        # By each option's name: the constructor's argument, and what it is.
        self.arguments = {declared[p].option or p: p for p in self._parameters if p in declared}
        self.options = {name: declared[argument] for name, argument in self.arguments.items()}
        needed = {name for name, p in self._parameters.items() if p.default is p.empty}
        self.is_declared = bool(self.options) and needed <= declared.keys()
        self.required = [
            name
            for name, argument in self.arguments.items()
            if argument in needed and self.options[name].kind is not Kind.PREDICTORS
        ]
        # Whether each row of a table is an analysis, and not an observation.
        self.by_row = bool(self.options_of(Kind.NUMBER)) and not self.options_of(Kind.COLUMN)
        if self.by_row:
            self.options["by"] = BY

    def options_of(self, kind: Kind) -> list[str]:
        return [name for name, declared in self.options.items() if declared.kind is kind]

    def call(self, arguments: Mapping[str, Any], **optional: Any) -> Any:
        """The model. It is given those of the optional arguments that it takes."""
        taken = {name: value for name, value in optional.items() if name in self._parameters}
        return self.make(**arguments, **taken)


# The models by their names on the command line.
COMMANDS: dict[str, type[Any]] = {}


class Declared:
    """Gathers a class's `Input` attributes. `class Binomial(..., command="binomial")` names it."""

    command: ClassVar[str]
    inputs: ClassVar[Mapping[str, Input]] = {}
    # The names of the inputs that are the sample size and the outcome, if there are any.
    size_name: ClassVar[str | None] = None
    outcome_name: ClassVar[str | None] = None
    # Whether the sum of several rows' summaries is the summary of their data together.
    rows_add_up: ClassVar[bool] = False

    def __init_subclass__(cls, command: str | None = None, **others: Any) -> None:
        super().__init_subclass__(**others)
        cls.inputs = {k: v for k, v in _attributes(cls).items() if isinstance(v, Input)}
        cls.size_name = next((k for k, v in cls.inputs.items() if v.size), None)
        cls.outcome_name = next((k for k, v in cls.inputs.items() if v.outcome), None)
        if command:
            if (taken := COMMANDS.get(command, cls)).__name__ != cls.__name__:
                raise TypeError(f"The command {command!r} is {taken.__name__}'s. Choose another.")
            cls.command, COMMANDS[command] = command, cls

    @classmethod
    def design_names(cls) -> list[str]:
        """The inputs that are known before the study."""
        return [name for name in cls.inputs if name != cls.outcome_name]

    @classmethod
    def ways_in(cls) -> list[Way]:
        """The constructors whose required arguments are all declared, the class's own first."""
        ways = [Way(cls, {**cls.inputs, **getattr(cls.__init__, "inputs", {})})]
        for name, attribute in _attributes(cls).items():
            if isinstance(attribute, classmethod | staticmethod):
                declared = getattr(attribute.__func__, "inputs", None)
                if declared is not None:
                    ways.append(Way(getattr(cls, name), {**cls.inputs, **declared}))
        if not any(way.is_declared for way in ways):
            raise InputError(f"{cls.__name__} must declare each of its arguments as an Input.")
        return [way for way in ways if way.is_declared]

    @classmethod
    def options(cls) -> dict[str, Input]:
        """The inputs of every way in, by their names on the command line."""
        return {name: declared for way in cls.ways_in() for name, declared in way.options.items()}


def _attributes(cls: type) -> dict[str, Any]:
    """A class's attributes with those it inherits, in the order that they were written."""
    return {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
