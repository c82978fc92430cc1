"""What a prior family is and how its arguments are spelled, with two kinds that have no formula."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from priorscope.errors import InputError
from priorscope.numerics.arrays import Array, Numbers, anywhere, everywhere, quiet
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import REAL, Interval, Kernel, Landmark, Points
from priorscope.numerics.quadrature.opaque import Opaque

FAMILIES: dict[str, type["Family"]] = {}


def plain_name(name: str) -> str:
    """A family's name without letter case or separators: HalfNormal is half_normal."""
    return name.casefold().replace("_", "").replace(".", "")


_EXPLORING = ContextVar("exploring", default=False)


@contextmanager
def exploring() -> Iterator[None]:
    """A sampler tries points at which a prior's arguments are invalid. There its density is NaN."""
    token = _EXPLORING.set(True)
    try:
        yield
    finally:
        _EXPLORING.reset(token)


@dataclass(frozen=True)
class Family(Kernel):
    """A density with its parameters. Naming a subclass makes it available in text.

    Its fields are its parameters in Stan's order. They may be arrays, as when a prior's
    arguments are other quantities in a fit; `landmarks` is asked only of scalars.
    """

    names: ClassVar[tuple[str, ...]] = ()
    # Other libraries' words for each parameter.
    synonyms: ClassVar[Mapping[str, str]] = {}
    # Other sets of keywords, each with its conversion to the parameters.
    conversions: ClassVar[Mapping[tuple[str, ...], Callable[..., tuple[Numbers, ...]]]] = {}
    # Parameters are positive unless listed here. One that may be zero gives an improper limit.
    # The first of any sign is its location, unless it is an end.
    any_sign: ClassVar[tuple[str, ...]] = ()
    may_be_zero: ClassVar[tuple[str, ...]] = ()
    # The parameters that shift and stretch it, where it has them.
    location_name: ClassVar[str | None] = None
    scale_name: ClassVar[str | None] = None
    # For a family without a scale: the power of k by which each parameter grows to make it k times as wide.
    widening: ClassVar[Mapping[str, int]] = {}
    # The power of θ's units in which each argument is measured. A family with none has no scale.
    units: ClassVar[Mapping[str, float]] = {}
    # The parameter that shifts log θ, and any that are ends of its support.
    log_location: ClassVar[str | None] = None
    end_names: ClassVar[tuple[str, ...]] = ()
    # True if it is only another family under other arguments, so that no search need try it.
    is_redundant: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        FAMILIES.update(dict.fromkeys(map(plain_name, cls.__dict__.get("names", ())), cls))

    @property
    @abstractmethod
    def log_constant(self) -> Numbers:
        """The log density less `log_kernel`. It is asked only of a proper prior."""

    @property
    def proper(self) -> bool:
        return not any(anywhere(getattr(self, name) == 0) for name in self.may_be_zero)

    @property
    def located_at(self) -> Numbers | None:
        return getattr(self, self.location_name) if self.location_name else None

    @property
    def whole(self) -> "Family":
        """The family whose formula this one follows, as a half-normal does a normal's."""
        return self

    def resolved(self, references: Mapping[str, "Family"]) -> "Family":
        """What it means for a model that has these reference priors."""
        return self

    def between(self, low: Numbers, high: Numbers) -> "Family":
        """What it means on a parameter with those bounds, before it is cut to them."""
        return self

    def tails(self, theta: Numbers) -> tuple[Numbers, Numbers]:
        """The probabilities below and above points in its support, for parameters that are arrays.

        It is asked only if more than a location and a scale vary.
        """
        raise InputError(
            f"{self.names[0]} can't be truncated while its shape depends on other quantities."
        )

    def conjugate(self, law: type[Distribution]) -> tuple[float, float] | None:
        """Its two parameters as a member of that law's family, if it is one."""
        return None

    def widened_arguments(self, width: str) -> list[str]:
        """The text of its arguments once it is `width` times as wide; empty if it has no way."""
        powers = {self.scale_name: 1} if self.scale_name else self.widening
        if not powers:
            return []
        factors = {1: f"*{width}", 0: "", -1: f"/{width}", -2: f"/{width}^2"}
        return [
            f"{getattr(self, name):.12g}{factors[powers.get(name, 0)]}"
            for name in self.parameters()
        ]

    def heavier_tailed(self) -> "Family | None":
        """The usual robust stand-in for it, if there is one."""
        return None

    @classmethod
    def parameters(cls) -> list[str]:
        return list(cls.__match_args__)

    def describe(self, *extra: str) -> str:
        parts = [f"{name}={getattr(self, name):.12g}" for name in self.parameters()] + list(extra)
        return f"{self.names[0]}({', '.join(parts)})" if parts else self.names[0]

    @classmethod
    @quiet
    def from_arguments(cls, arguments: Sequence[Numbers], keywords: Mapping[str, Numbers]) -> Self:
        own = cls.parameters()
        given: dict[str, Any] = dict(zip(own, arguments, strict=False))
        for word, value in keywords.items():
            if (name := cls.synonyms.get(word, word)) in given:
                raise InputError(f"{cls.names[0]} got its {name} twice. {cls._usage()}")
            given[name] = value
        if not arguments and given and cls.any_sign and not cls.end_names:
            given.setdefault(cls.any_sign[0], 0.0)  # as in PyMC's Normal(sigma=10)
        spelled = next((k for k in (own, *cls.conversions) if set(k) == set(given)), None)
        if spelled is None or len(arguments) > len(own):
            named = f" and {', '.join(keywords)}" if keywords else ""
            raise InputError(
                f"{cls.names[0]} got {len(arguments)} unnamed argument(s){named}. {cls._usage()}"
            )
        given = cls._checked(given)
        if spelled is not own:
            values = cls.conversions[tuple(spelled)](*(np.asarray(given[k])[()] for k in spelled))
            source = f" (from {' and '.join(spelled)})"
            given = cls._checked(dict(zip(own, values, strict=True)), source)
        return cls(**{name: v if getattr(v, "ndim", 0) else float(v) for name, v in given.items()})

    @classmethod
    def _checked(cls, values: Mapping[str, Numbers], source: str = "") -> dict[str, Any]:
        checked = dict(values)
        for name, value in values.items():
            if name in cls.any_sign:
                valid, rule = abs(value) < np.inf, "a finite number"
            elif name in cls.may_be_zero and not source:
                valid, rule = (value < np.inf) & (value >= 0), "finite and not negative"
            else:
                valid, rule = (value < np.inf) & (value > 0), "finite and positive"
            if everywhere(valid):
                continue
            if not _EXPLORING.get():
                bad = np.ravel(value)[np.argmin(valid)]
                raise InputError(
                    f"The {name} of {cls.names[0]}{source} must be {rule}; got {bad:g}."
                )
            checked[name] = np.where(valid, value, np.nan)
        return checked

    @classmethod
    def _usage(cls) -> str:
        forms = [f"{cls.names[0]}({', '.join(cls.parameters())})"]
        forms += [f"{cls.names[0]}({'=, '.join(keys)}=)" for keys in cls.conversions]
        return f"Write {' or '.join(forms)}, with a point for decimals."


class Reference(Family):
    """A name whose density depends on the model."""

    support = REAL
    landmarks = ()
    log_constant = 0.0
    proper = False

    def resolved(self, references: Mapping[str, Family]) -> Family:
        if (name := self.names[0]) not in references:
            raise InputError(
                f"The {name} prior is not defined for this model. "
                f"Use {' or '.join(['flat', *references])}, or write out its density."
            )
        return references[name]

    def log_kernel(self, points: Points) -> NoReturn:
        raise InputError(
            f"The {self.names[0]} prior has no density without a model that defines it."
        )


@dataclass(frozen=True)
class Jeffreys(Reference):
    names = ("jeffreys",)


@dataclass(frozen=True)
class Haldane(Reference):
    names = ("haldane",)


@dataclass(frozen=True)
class Custom(Family):
    """A density that is known only as a function. Its constant is found by integration."""

    function: Opaque
    label: str

    opaque, smooth = True, False
    log_constant = 0.0
    proper = False  # not known to be; `ScalarPrior.proper` integrates it

    @property
    def support(self) -> Interval:
        return self.function.support

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return self.function.landmarks

    def log_kernel(self, points: Points) -> Array:
        return self.function.log_kernel(points)

    def log_error(self, points: Points) -> Array | float:
        return self.function.log_error(points)

    def describe(self, *extra: str) -> str:
        return ", ".join([self.label, *extra])
