"""Which family, with which arguments, has these log densities? Unlike `recognise`, this tries
every family, by least squares, and is too slow to run unasked."""

from collections.abc import Iterator, Sequence

import numpy as np

from priorscope.numerics.arrays import Array, quiet
from priorscope.numerics.kernel import Points
from priorscope.priors.families import Beta
from priorscope.priors.family import FAMILIES, Family


def likely_families(theta: Array, logs: Array) -> Iterator[Family]:
    """Each family's closest member, up to a constant; the simplest first. The caller checks them."""
    kinds = dict.fromkeys(kind for kind in FAMILIES.values() if not kind.is_redundant)
    free = [kind for kind in kinds if (kind.units or kind is Beta) and not kind.end_names]
    for kind in sorted(free, key=lambda kind: len(kind.parameters())):
        start = _start(kind, theta, logs)
        inside = start.support[0] < theta.min() and theta.max() < start.support[1]
        if inside and (found := _closest(theta, logs, start)):
            yield found


def _start(kind: type[Family], theta: Array, logs: Array) -> Family:
    bulk = theta[logs >= np.sort(logs)[-3] - 2]
    centre, spread = float(theta[logs.argmax()]), float(np.ptp(bulk)) / 4 or 1.0
    size = spread if kind.location_name else float(np.abs(bulk).max()) / 2 or 1.0
    values = {
        name: size ** kind.units[name] if name in kind.units else 2.0 for name in kind.parameters()
    }
    if kind.location_name:
        values[kind.location_name] = centre
    if kind.log_location:
        values[kind.log_location] = float(np.log(size))
    return kind.from_arguments((), values)


@quiet
def _closest(theta: Array, logs: Array, start: Family) -> Family | None:
    """The member of `start`'s family that follows the log densities, if one nearly does."""
    from scipy.optimize import least_squares

    kind, points = type(start), Points.at(theta)
    initial = np.array(arguments_of(start))
    is_signed = np.array([name in kind.any_sign for name in kind.parameters()])
    unit = getattr(start, kind.scale_name) if kind.scale_name else 1.0
    # Far out, a log density is large and has fewer digits.
    weights = 1 / (1 + logs.max() - logs)

    def member(steps: Array) -> Family:
        return kind(*np.where(is_signed, initial + unit * steps, initial * np.exp(steps)))

    def misfit(steps: Array) -> Array:
        gaps = member(steps).log_kernel(points) - logs
        return np.nan_to_num(weights * (gaps - np.average(gaps, weights=weights))).clip(-1e50, 1e50)

    if not initial.size or theta.size <= initial.size + 1:
        return None
    found = least_squares(
        misfit,
        np.zeros(initial.size),
        method="lm",
        x_scale=1.0,
        xtol=1e-14,
        ftol=1e-12,
        max_nfev=400,
    )
    is_valid = np.isfinite(member(found.x).log_kernel(points)).all()
    return member(found.x) if is_valid and np.abs(found.fun).max() < 1e-3 else None


def arguments_of(family: Family) -> list[float]:
    return [float(getattr(family, name)) for name in family.parameters()]


def roundings(arguments: Sequence[float], unit: float) -> Iterator[list[str]]:
    """With round numbers first, as a user would have written them. Far below `unit` is 0."""
    for digits in (3, 6, 10):
        noise = 10.0**-digits * unit / 100
        yield ["0" if abs(value) <= noise else f"{value:.{digits}g}" for value in arguments]
