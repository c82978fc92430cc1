"""The interface that every prior offers. Its defaults suit a proper prior with fixed arguments."""

from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, NoReturn

from priorscope.errors import InputError
from priorscope.language.syntax import Call, Node
from priorscope.numerics.arrays import Array, Numbers
from priorscope.numerics.distribution import Distribution
from priorscope.numerics.kernel import REAL, Interval
from priorscope.numerics.quadrature.target import Term
from priorscope.numerics.transforms import Transform
from priorscope.priors.family import plain_name
from priorscope.priors.mixture import Component

if TYPE_CHECKING:
    from priorscope.priors.scalar import ScalarPrior

# Values for the names that a prior depends on.
Given = Mapping[str, Numbers]
NOTHING: Given = MappingProxyType({})
# The name that `Prior.widened` leaves free.
WIDTH = "width"
# The priors that can't be mixed or truncated, by each of their spellings.
STANDALONE: dict[str, type["Prior"]] = {}


class Prior(Distribution):
    """A prior, as `priorscope.prior` returns it.

    A proper prior on one number has the methods of a SciPy distribution: `mean`, `std`, `pdf`,
    `cdf`, `ppf`, `interval` and so on. On any other prior they raise `InputError`.

    Attributes
    ----------
    proper : bool
        Whether its mass is finite.
    normalised : bool
        Whether `log_density` integrates to 1 over its support.
    names : tuple of str
        The other quantities that it depends on, such as `tau` in ``normal(0, tau)``.
    hypers : tuple of Prior
        The priors of its own hyperparameters, as in ``normal(0, half_cauchy(1))``.
    constraint : str or None
        The set that ties one draw's elements together, such as ``"simplex"``.

    Examples
    --------
    >>> import priorscope as ps
    >>> belief = ps.prior("0.8*beta(11, 32) + 0.2*beta(1, 1)")
    >>> round(belief.mean(), 3)
    0.305
    >>> ps.prior("dirichlet(2)").constraint
    'simplex'
    """

    # A subclass that lists its spellings, and has `from_arguments`, can be written as text.
    spellings: ClassVar[tuple[str, ...]] = ()
    # Priors with the same constraint are densities on the same set, so their ratio is exact.
    constraint: ClassVar[str | None] = None
    # True if its elements are drawn together, but its density is by volume, as independent ones' is.
    fills_space: ClassVar[bool] = False
    # False if all that is known is a log density stored with a fit's draws.
    known: ClassVar[bool] = True
    # False for outside evidence, which multiplies into a fit's posterior beside its priors.
    replaces: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        for spelling in cls.__dict__.get("spellings", ()):
            STANDALONE[plain_name(spelling)] = cls

    @classmethod
    def from_arguments(
        cls, spelling: str, arguments: Sequence[float], keywords: Mapping[str, float]
    ) -> "Prior":
        """The prior that ``spelling(*arguments, **keywords)`` stands for."""
        raise NotImplementedError

    @classmethod
    def from_call(cls, call: Call, read: Callable[[Node], "Prior"]) -> "Prior | None":
        """In place of `from_arguments`, if they need not be numbers. `read` makes one a prior."""
        return None

    @property
    def surface(self) -> str | None:
        """Its constraint, unless that leaves each element free between its own ends."""
        return None if self.fills_space else self.constraint

    @property
    def scaling(self) -> float | None:
        """The k of ``scaled(k)``, which stands for a fitted prior's `scaled` form."""
        return None

    def require_standalone(self) -> None:
        """Raise `InputError` if it means something only as a change to a fit."""

    @property
    def scalar(self) -> "ScalarPrior | None":
        """Itself, if it is one fixed distribution of one number."""
        return None

    @property
    def proper(self) -> bool:
        return True

    @property
    def normalised(self) -> bool:
        return self.proper

    @property
    def names(self) -> tuple[str, ...]:
        return ()

    @property
    def hypers(self) -> tuple["ScalarPrior", ...]:
        return ()

    @property
    def is_conditional(self) -> bool:
        """Whether it depends on names or hyperparameters, as a lower level of a hierarchy does."""
        return bool(self.names or self.hypers)

    def bind(self, values: Mapping[str, float]) -> "Prior":
        """The prior with a number in place of each name that has one."""
        return self

    def cut(self, limits: Interval) -> "Prior":
        """The prior on a parameter with that range, renormalised where it can be."""
        return self

    def log_density(
        self, theta: Array, given: Given = NOTHING, hypers: Sequence[Array] = ()
    ) -> Array:
        """The log density; for an improper prior, up to a constant.

        Parameters
        ----------
        theta : ndarray
            Any shape, if each element stands alone. Under a constraint, or with hyperparameters
            to integrate out, the last axis is the point and the others span one draw.
        given : dict, optional
            A value for each of `names`.
        hypers : sequence of ndarray, optional
            A value for each of `hypers`. By default they are integrated out.
        """
        raise InputError(f"{self} has no density of its own.")

    def other_forms(self, theta: Array) -> list[Array]:
        """Under a constraint: the log density on other scales on which samplers store it."""
        return []

    def components_at(
        self, given: Given = NOTHING, hypers: Sequence[Numbers] = ()
    ) -> tuple[Component, ...]:
        """One element's prior as a mixture of families, whose parameters may be arrays."""
        self._not_of_one_number()

    def terms_at(self, given: Given = NOTHING, hypers: Sequence[Numbers] = ()) -> tuple[Term, ...]:
        """That mixture as terms whose sum is the normalised density."""
        self._not_of_one_number()

    def support(self) -> Interval:
        """The range of one element."""
        return REAL

    def support_given(self, given: Given) -> tuple[Numbers, Numbers]:
        """As `support`, for ends that move with `names`."""
        return self.support()

    def events(self, shapes: Mapping[str, tuple[int, ...]], others: Collection[str]) -> list[Array]:
        """Under a constraint: the elements of these variables that each draw spans.

        Elements are numbered in order through all the variables. Each array has one draw's shape.
        `others` are the fit's remaining variables, in case a draw reaches into them.
        """
        raise NotImplementedError

    def transform(self, theta: Array) -> Transform:
        """Under a constraint: the map to the real line for draws like these.

        Without one, each element has `numerics.transforms.to_line` between its support's ends.
        """
        raise NotImplementedError

    def widened(self) -> "Prior | None":
        """This prior `width` times as wide, with that name left to bind; None if it has no scale."""
        from priorscope.priors.build import any_prior  # the parser imports every kind of prior

        text = self._widened_text()
        return any_prior(text) if text else None

    def rescaled(self, factor: float) -> "Prior | None":
        """This prior so many times as wide; None if it has no scale."""
        template = self.widened()
        return template.bind({WIDTH: factor}) if template else None

    def scaled(self, factor: float, given: Given = NOTHING) -> "Prior | None":
        """What ``scaled(factor)`` makes of it; None if it has no scale.

        `rescaled` keeps a prior's centre. This takes θ to kθ if the parameter is positive.
        """
        return None

    def neighbours(self) -> dict[str, "Prior"]:
        """By name, the priors that a reviewer would try in its place, as far as they exist."""
        found = {
            "narrower": self.rescaled(0.5),
            "wider": self.rescaled(2),
            "heavier-tailed": self._heavier_tailed(),
        }
        return {name: prior for name, prior in found.items() if prior}

    def _widened_text(self) -> str | None:
        return None

    def _heavier_tailed(self) -> "Prior | None":
        return None

    def mean(self) -> float:
        self._not_of_one_number()

    def std(self) -> float:
        self._not_of_one_number()

    def _logpdf(self, theta: Array) -> Array:
        self._not_of_one_number()

    def _tail(self, theta: Array, lower: Numbers) -> Array:
        self._not_of_one_number()

    def _not_of_one_number(self) -> NoReturn:
        raise InputError(f"The prior {self} is not one fixed distribution of one number.")
