"""How a model declares its inputs. The planning verbs and the command line read them from here."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, overload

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
    PYTHON = auto()  # an object in the user's own file, as FILE.py:NAME
    PRIORS = auto()  # a dict, from entries such as "b ~ normal(0, 1)"
    RANGES = auto()  # a dict, from entries such as "tau=0:"
    FORMULAS = auto()  # a dict, from entries such as "ratio=a/b"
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


class Way(NamedTuple):
    """A constructor, with its declared arguments."""

    make: Callable[..., Any]
    inputs: Mapping[str, Input]
    parameters: Mapping[str, inspect.Parameter]

    @property
    def required(self) -> list[str]:
        return [name for name, p in self.parameters.items() if p.default is p.empty]


# The models by their names on the command line.
COMMANDS: dict[str, type[Any]] = {}


class Declared:
    """Gathers a class's `Input` attributes. `class Binomial(..., command="binomial")` names it."""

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
            COMMANDS[command] = cls

    @classmethod
    def ways_in(cls) -> list[Way]:
        """The constructors whose required arguments are all declared, the class's own first."""
        ways = [cls._way(cls, getattr(cls.__init__, "inputs", {}))]
        for name, attribute in _attributes(cls).items():
            if isinstance(attribute, classmethod | staticmethod):
                declared = getattr(attribute.__func__, "inputs", None)
                if declared is not None:
                    ways.append(cls._way(getattr(cls, name), declared))
        return [way for way in ways if way.inputs and way.inputs.keys() >= set(way.required)]

    @classmethod
    def _way(cls, make: Callable[..., Any], own: Mapping[str, Input]) -> Way:
        parameters = inspect.signature(make).parameters
        declared = {**cls.inputs, **own}
        inputs = {name: declared[name] for name in parameters if name in declared}
        return Way(make, inputs, parameters)


def _attributes(cls: type) -> dict[str, Any]:
    """A class's attributes with those it inherits, in the order that they were written."""
    return {name: value for base in reversed(cls.__mro__) for name, value in vars(base).items()}
