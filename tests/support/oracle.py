"""Distances at 45 digits, from textbook densities and none of the package's code.

A prior is a list of (weight, family, arguments, lower, upper).
"""

import itertools

import mpmath
import numpy as np

mp = mpmath.mp.clone()
mp.dps = 45
INF = mp.inf
_RULE = [(mp.mpf(x), mp.mpf(w)) for x, w in zip(*mp.gauss_quadrature(14, "legendre"), strict=True)]


def _student(x, df, m, s):
    return -(df + 1) / 2 * mp.log1p(((x - m) / s) ** 2 / df)


def _exp(x):
    return mp.exp(min(x, 10**6)) if x > -(10**12) else mp.zero


def _noncentral_t(effect, _, t, size, df):
    shift = effect * mp.sqrt(size)
    if abs(shift) > 1e9:
        return -(shift**2) * df / (df + t * t) / 2
    z = shift * t / mp.sqrt(df + t * t)
    return z * z / 4 - shift**2 / 2 + mp.log(mp.pcfd(-df - 1, -z))


# By family: the log kernel of (x, 1 − x, arguments), the support, and a centre with a width.
REAL, POSITIVE, UNIT = (-INF, INF), (0, INF), (0, 1)
FAMILIES = {
    "flat": (lambda x, _: 0, REAL, lambda: (0.5, 1)),
    "normal": (lambda x, _, m, s: -(((x - m) / s) ** 2) / 2, REAL, lambda m, s: (m, s)),
    "student_t": (lambda x, _, *a: _student(x, *a), REAL, lambda df, m, s: (m, s)),
    "cauchy": (lambda x, _, m, s: _student(x, 1, m, s), REAL, lambda m, s: (m, s)),
    "laplace": (lambda x, _, m, s: -abs(x - m) / s, REAL, lambda m, s: (m, s)),
    "logistic": (
        lambda x, _, m, s: -abs(x - m) / s - 2 * mp.log1p(_exp(-abs(x - m) / s)),
        REAL,
        lambda m, s: (m, s),
    ),
    "uniform": (lambda x, _, a, b: 0, REAL, lambda a, b: ((a + b) / 2, b - a)),
    "beta": (
        lambda x, y, a, b: (a - 1) * mp.log(x) + (b - 1) * mp.log(y),
        UNIT,
        lambda a, b: ((a + 1) / (a + b + 2), mp.sqrt(min(a, b) + 1) / (a + b + 2)),
    ),
    "gamma": (
        lambda x, _, a, b: (a - 1) * mp.log(x) - b * x,
        POSITIVE,
        lambda a, b: ((a + 1) / b, mp.sqrt(a + 1) / b) if b else (1, 1),
    ),
    "inv_gamma": (
        lambda x, _, a, b: -(a + 1) * mp.log(x) - b / x,
        POSITIVE,
        lambda a, b: (b / (a + 1), b / (a + 1) ** 1.5) if b else (1, 1),
    ),
    "exponential": (lambda x, _, b: -b * x, POSITIVE, lambda b: (1 / b, 1 / b)),
    "lognormal": (
        lambda x, _, m, s: -mp.log(x) - ((mp.log(x) - m) / s) ** 2 / 2,
        POSITIVE,
        lambda m, s: (mp.exp(m), mp.exp(m) * s),
    ),
    "weibull": (
        lambda x, _, k, s: (k - 1) * mp.log(x) - _exp(k * mp.log(x / s)),
        POSITIVE,
        lambda k, s: (s, s / k),
    ),
    "inv_gaussian": (
        lambda x, _, m, k: -1.5 * mp.log(x) - k * (x - m) ** 2 / (2 * m * m * x),
        POSITIVE,
        lambda m, k: (m, m * mp.sqrt(m / k)),
    ),
    "half_normal": (lambda x, _, s: -((x / s) ** 2) / 2, POSITIVE, lambda s: (s, s)),
    "half_cauchy": (lambda x, _, s: _student(x, 1, 0, s), POSITIVE, lambda s: (s, s)),
    "half_student_t": (lambda x, _, df, s: _student(x, df, 0, s), POSITIVE, lambda df, s: (s, s)),
    "sd_likelihood": (
        lambda x, _, n, q: -n * mp.log(x) - q / (2 * x * x),
        POSITIVE,
        lambda n, q: (mp.sqrt(q / n), mp.sqrt(q) / n),
    ),
    "t_likelihood": (
        _noncentral_t,
        REAL,
        lambda t, size, df: (t / mp.sqrt(size), 1 / mp.sqrt(size)),
    ),
}
LIKELIHOODS = {
    "Binomial": lambda successes, n: ("beta", (successes + 1, n - successes + 1)),
    "Poisson": lambda total, n: ("gamma", (total + 1, n)),
    "Exponential": lambda total, n: ("gamma", (n + 1, total)),
    "NormalMean": lambda mean, n, sigma: ("normal", (mean, sigma / mp.sqrt(n))),
    "Estimate": lambda value, se: ("normal", (value, se)),
    "NormalVariance": lambda sum_sq, n: ("inv_gamma", (n / 2 - 1, sum_sq / 2)),
    "NormalSD": lambda sum_sq, n: ("sd_likelihood", (n, sum_sq)),
    "TTest": lambda t, n: ("t_likelihood", (t, n, n - 1)),
}


class _Axis:
    """The log, logit or arcsinh of the parameter."""

    def __init__(self, support, centre, width):
        self.support, self.centre, self.width = support, mp.mpf(centre), mp.mpf(width)

    def point(self, y):
        """x, 1 − x and dx/dy."""
        if self.support == UNIT:
            x, rest = 1 / (1 + mp.exp(-y)), 1 / (1 + mp.exp(y))
            return x, rest, x * rest
        if self.support == POSITIVE:
            x = mp.exp(y)
            return x, 1 - x, x
        x = self.centre + self.width * mp.sinh(y)
        return x, 1 - x, self.width * mp.cosh(y)

    def place(self, x):
        x = mp.mpf(x)
        if x <= self.support[0] or x >= self.support[1]:
            return -INF if x <= self.support[0] else INF
        if self.support == REAL:
            return mp.asinh((x - self.centre) / self.width)
        return mp.log(x / (1 - x) if self.support == UNIT else x)


class _Product:
    """A product of kernels between two ends, with cells that resolve it."""

    def __init__(self, axis, factors, lower, upper):
        self.axis, self.ends = axis, (axis.place(lower), axis.place(upper))
        self.factors = [(FAMILIES[name], [mp.mpf(a) for a in args]) for name, args in factors]

    def log(self, y, point=None):
        if not self.ends[0] <= y <= self.ends[1]:
            return -INF
        x, rest, stretch = point or self.axis.point(y)
        return sum(family[0](x, rest, *args) for family, args in self.factors) + mp.log(stretch)

    def edges(self):
        centres = [self.axis.place(family[2](*args)[0]) for family, args in self.factors]
        seeds = [y for y in (*centres, *self.ends) if mp.isfinite(y)] or [mp.zero]
        grid = self._around(seeds)
        logs = [self.log(y) for y in grid]
        peaks = [i for i in range(1, len(grid) - 1) if logs[i - 1] < logs[i] >= logs[i + 1]]
        grid = self._around(seeds + [self._summit(*grid[i - 1 : i + 2]) for i in peaks])
        heavy = np.zeros(len(grid), dtype=bool)
        logs = [self.log(y) for y in grid]
        top = self.axis.point(grid[logs.index(max(logs))])[0]
        levers = [mp.log(abs(self.axis.point(y)[0] - top)) for y in grid]
        for values in (logs, [a + b for a, b in zip(logs, levers, strict=True)]):
            floor = max(values) - 70
            heavy |= [value > floor for value in values]
        keep = np.convolve(heavy, [1, 1, 1], "same") > 0
        return [y for y, kept in zip(grid, keep, strict=True) if kept]

    def _around(self, seeds):
        grid = set(seeds)
        for seed, side in itertools.product(seeds, (-1, 1)):
            start = self.log(seed) if mp.isfinite(self.log(seed)) else 0
            step = mp.mpf(4) ** 14
            while step > 1e-30:
                grid.add(y := seed + side * step)
                change = self.log(y) - start
                if step < 0.3 and (abs(change) < 0.05 or (change == -INF and seed in self.ends)):
                    break
                step /= 4
        return sorted(y for y in grid if self.ends[0] <= y <= self.ends[1])

    def _summit(self, low, best, high):
        top = self.log(best)
        while top - min(self.log(low), self.log(high)) > 0.1 and high - low > 1e-30:
            trial = (low + best) / 2 if best - low > high - best else (best + high) / 2
            if (value := self.log(trial)) > top:
                low, high = (low, best) if trial < best else (best, high)
                best, top = trial, value
            else:
                low, high = (trial, high) if trial < best else (low, trial)
        return best


def _cells(axis, mixtures, with_mean):
    """Cells (start, stop, [mass, first moment] of each mixture), and the integrator for one."""
    edges = sorted({y for terms in mixtures for _, term in terms for y in term.edges()})
    peaks = [max((w + t.log(y), y) for w, t in terms for y in edges) for terms in mixtures]
    origin = axis.point(peaks[0][1])[0]

    def integrate(start, stop):
        sums = [mp.zero] * (2 * len(mixtures))
        for node, weight in _RULE:
            y = (start + stop) / 2 + node * (stop - start) / 2
            point = axis.point(y)
            for i, terms in enumerate(mixtures):
                value = sum(_exp(w + term.log(y, point) - peaks[i][0]) for w, term in terms)
                sums[2 * i] += value * weight * (stop - start) / 2
                sums[2 * i + 1] += value * weight * (stop - start) / 2 * (point[0] - origin)
        return sums

    pending = [(a, b, integrate(a, b)) for a, b in itertools.pairwise(edges)]
    totals = [sum(abs(cell[2][k]) for cell in pending) for k in range(2 * len(mixtures))]
    cells = []
    while pending:
        start, stop, whole = pending.pop()
        middle = (start + stop) / 2
        halves = [
            (start, middle, integrate(start, middle)),
            (middle, stop, integrate(middle, stop)),
        ]
        # A first, coarse cell can miss nearly all of a steep density's mass.
        totals = [
            max(t, abs(a), abs(b))
            for t, a, b in zip(totals, halves[0][2], halves[1][2], strict=True)
        ]
        errors = [abs(a + b - c) for a, b, c in zip(halves[0][2], halves[1][2], whole, strict=True)]
        reach = max(abs(axis.point(y)[0] - origin) for y in (start, stop))
        fine = all(e <= 1e-13 * t for e, t in zip(errors[::2], totals[::2], strict=True))
        if with_mean:
            pairs = zip(errors[::2], errors[1::2], totals[1::2], strict=True)
            fine = fine and all(mass * reach + moment <= 1e-13 * t for mass, moment, t in pairs)
        (cells if fine else pending).extend(halves)
        if len(cells) > 4000:
            raise ArithmeticError("the oracle needs too many cells")
    return sorted(cells), integrate, origin, [peak for peak, _ in peaks]


def _log_mass(axis, terms):
    cells, _, _, (peak,) = _cells(axis, [terms], with_mean=False)
    return mp.log(sum(cell[2][0] for cell in cells)) + peak


def _terms(axis, prior, extra):
    terms = []
    for weight, name, arguments, lower, upper in prior:
        if name == "uniform":
            lower, upper = arguments
        own = FAMILIES[name][1]
        lower, upper = max(lower, own[0]), min(upper, own[1])
        log_weight = mp.log(weight)
        if len(prior) > 1:
            whole = _Axis(own, *FAMILIES[name][2](*map(mp.mpf, arguments)))
            log_weight -= _log_mass(
                whole, [(0, _Product(whole, [(name, arguments)], lower, upper))]
            )
        term = _Product(axis, [(name, arguments), *extra], lower, upper)
        if term.ends[0] < term.ends[1]:
            terms.append((log_weight, term))
    return terms


def solve(model, data, first, second, point=None):
    """The distance, the difference of means and the spread.

    With a point, also the log evidence ratio, and under each prior the log Bayes factor against
    that point and the probability below it.
    """
    likelihood = LIKELIHOODS[model](**{name: mp.mpf(value) for name, value in data.items()})
    _, support, centre = FAMILIES[likelihood[0]]
    axis = _Axis(support, *centre(*likelihood[1]))
    mixtures = [_terms(axis, prior, [likelihood]) for prior in (first, second)]
    cells, integrate, origin, peaks = _cells(axis, mixtures, with_mean=True)
    totals = [sum(cell[2][k] for cell in cells) for k in range(4)]

    def gaps(sums):
        return np.array([sums[k] / totals[0] - sums[k + 2] / totals[2] for k in (0, 1)])

    steps = [gaps(cell[2]) for cell in cells]
    before = np.cumsum([0 * steps[0], *steps], axis=0)
    after = np.cumsum([0 * steps[0], *steps[::-1]], axis=0)[::-1]
    path = [mp.zero]
    for i, (start, stop, _) in enumerate(cells):
        # F₁ − F₂ is summed from the nearer end, so that it keeps its digits in a far tail.
        entry = [before[i][0] if axis.point(start)[0] < origin else -after[i][0], before[i][1]]

        def state(y, start=start, entry=entry):
            return entry + gaps(integrate(start, y))

        def area(y, values):
            return (axis.point(y)[0] - origin) * values[0] - values[1]

        path.append(area(start, entry))
        reach = abs(axis.point(stop)[0] - axis.point(start)[0])
        mass = cells[i][2][0] / totals[0] + cells[i][2][2] / totals[2]
        near_zero = abs(entry[0]) < 2 * max(abs(step[0]) for step in steps[max(i - 1, 0) : i + 2])
        if near_zero and mass * reach > 1e-18 * abs(totals[1] / totals[0]):
            probes = [(y, state(y)) for y in mp.linspace(start, stop, 13)]
            for (a, left), (b, right) in itertools.pairwise(probes):
                if left[0] * right[0] < 0:
                    root = _root(lambda y: state(y)[0], a, b, left[0], right[0])
                    path.append(area(root, state(root)))
                path.append(area(b, right))
    path.append(-before[-1][1])
    means = [totals[1] / totals[0], totals[3] / totals[2]]
    spreads = [
        sum(abs(c[2][k + 1] - mean * c[2][k]) for c in cells) / totals[k]
        for k, mean in zip((0, 2), means, strict=True)
    ]
    answer = {
        "distance": sum(abs(b - a) for a, b in itertools.pairwise(path)),
        "lower": abs(means[1] - means[0]),
        "spread": max(spreads),
    }
    if point is not None:
        logs = [
            mp.log(totals[2 * i]) + peaks[i] - _log_mass(axis, _terms(axis, prior, []))
            for i, prior in enumerate((first, second))
        ]
        x, cut = mp.mpf(point), axis.place(point)
        at_null = FAMILIES[likelihood[0]][0](x, 1 - x, *likelihood[1])
        below = [sums if b <= cut else integrate(a, cut) for a, b, sums in cells if a < cut]
        answer["log_bf"] = logs[1] - logs[0]
        for i in (0, 1):
            answer[f"log_bf10_{i}"] = logs[i] - at_null
            answer[f"below_{i}"] = sum(sums[2 * i] for sums in below) / totals[2 * i]
    return {name: float(value) for name, value in answer.items()}


def _root(function, a, b, at_a, at_b):
    """The Illinois method."""
    for _ in range(40):
        c = b - at_b * (b - a) / (at_b - at_a)
        at_c = function(c)
        if abs(c - b) < 1e-9 * abs(b - a) or not at_c:
            break
        a, at_a = (b, at_b) if at_c * at_b < 0 else (a, at_a / 2)
        b, at_b = c, at_c
    return c
