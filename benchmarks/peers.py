"""What a user would run without priorscope. Each imports only what it needs, as a script would."""

from functools import cache

import numpy as np

DRAWS = 10_000
rng = np.random.default_rng()


def load(path):
    if str(path).endswith(".nc"):
        import xarray

        return xarray.load_datatree(path)
    return np.loadtxt(path, delimiter=",", skiprows=1)


def distance_by_draws():
    """Ghaderinezhad and Ley's method. It is not charged for a sampler where it would need one."""
    from scipy import stats

    return stats.wasserstein_distance(rng.beta(8, 14, DRAWS), rng.beta(19, 21, DRAWS))


def two_arms_by_draws():
    """The probability under both priors."""
    return [
        np.mean(rng.beta(a, 900, DRAWS) > rng.beta(b, 900, DRAWS)) for a, b in ((52, 50), (57, 55))
    ]


def _posterior(parts, successes, n):
    from scipy import special

    weights, a, b = np.transpose(parts)
    after = a + successes, b + n - successes
    return special.softmax(np.log(weights) + special.betaln(*after) - special.betaln(a, b)), *after


def summary_by_draws(parts, successes, n):
    """One point of a sweep: the estimate, its interval, a probability and the distance."""
    from scipy import stats

    weights, a, b = _posterior(parts, successes, n)
    chosen = rng.choice(len(parts), DRAWS, p=weights)
    theta = rng.beta(a[chosen], b[chosen])
    distance = stats.wasserstein_distance(theta, rng.beta(8, 14, DRAWS))
    return theta.mean(), np.quantile(theta, [0.025, 0.975]), np.mean(theta > 0.3), distance


def conflict_by_scipy(parts, successes, n):
    from scipy import stats

    chances = sum(w * stats.betabinom(n, a, b).pmf(np.arange(n + 1)) for w, a, b in parts)
    return chances[chances <= chances[successes]].sum()


def sizes_by_quad(parts):
    """The ELIR and moment sizes of a beta mixture, and the curvature at its mode for Morita's."""
    from scipy import integrate, optimize, stats

    weights, a, b = np.transpose(parts)

    def density_and_information(x):
        terms = weights * stats.beta.pdf(x, a, b)
        slope, bend = (a - 1) / x - (b - 1) / (1 - x), (a - 1) / x**2 + (b - 1) / (1 - x) ** 2
        shares = terms / terms.sum()
        return terms.sum(), shares @ (bend - (slope - shares @ slope) ** 2)

    elir = integrate.quad(lambda x: np.prod(density_and_information(x)) * x * (1 - x), 0, 1)[0]
    mode = optimize.minimize_scalar(lambda x: -density_and_information(x)[0], bounds=(0, 1)).x
    mean, square = (weights @ stats.beta.moment(k, a, b) for k in (1, 2))
    return elir, mean * (1 - mean) / (square - mean**2) - 1, density_and_information(mode)[1]


def worst_case_by_quad(parts, successes, n):
    """The ranges of the mean and of P(theta > 0.2), and the slope at which that is a half."""
    from scipy import integrate, optimize, stats

    weights, a, b = _posterior(parts, successes, n)

    def integral(slope, power=0, start=0):
        return integrate.quad(
            lambda x: x**power * np.exp(slope * x) * (weights @ stats.beta.pdf(x, a, b)), start, 1
        )[0]

    ranges = [np.divide([integral(s, 1), integral(s, 0, 0.2)], integral(s)) for s in (-5, 5)]
    return ranges, optimize.brentq(lambda s: integral(s, 0, 0.2) / integral(s) - 0.5, -200, 200)


def law_by_draws(sizes):
    sizes = np.array(sizes)
    squares = rng.normal(0, np.sqrt(1 + sizes * 0.09), (DRAWS, sizes.size)) ** 2
    logs = (np.log1p(sizes).sum() - squares @ (sizes / (1 + sizes))) / 2
    return logs.mean(), np.mean(logs > np.log(10))


def t_test():
    from pingouin import bayesfactor_ttest

    return bayesfactor_ttest(rng.normal(1, 2), 30)


def psense(tree):
    import arviz

    return arviz.psense_summary(tree)


def weighted_loop(tree):
    from scipy import stats

    mu, b = (tree.posterior[name].values.reshape(4000, -1) for name in ("mu", "b"))
    weights = np.exp(stats.norm.logpdf(mu, 0.3, 1) - stats.norm.logpdf(mu, 0, 2))[:, 0]
    return [stats.wasserstein_distance(x, x, None, weights) for x in (*mu.T, *b.T)]


def screen_and_compare(tree):
    """The core of an audit: power-scaling, and the distances under three alternatives."""
    return psense(tree), [weighted_loop(tree) for _ in range(3)]


def bridge_by_morphz(rates, counts):
    """The log evidence of Poisson counts with gamma(2, 0.5) priors, less the likelihood's constant."""
    import contextlib
    import io

    from morphZ import evidence

    def log_posterior(u):
        return ((np.array(counts) + 2) * u - 1.5 * np.exp(u) - np.log(4)).sum(axis=-1)

    points = np.log(rates)
    with contextlib.redirect_stdout(io.StringIO()):
        return evidence(points, log_posterior, log_posterior(points), show_progress=False)[0][0]


def regression(table, width):
    import pymc as pm

    with pm.Model() as model:
        slopes = pm.Normal("b", 0, width() if callable(width) else width, shape=table.shape[1] - 1)
        pm.Normal("y", table[:, 1:] @ slopes, pm.HalfNormal("s", 5), observed=table[:, 0])
    return model


def refit(table, *widths):
    """By nutpie, which compiles the model once for all of them."""
    import nutpie
    import pymc as pm

    compiled = nutpie.compile_pymc_model(regression(table, lambda: pm.Data("width", 1.0)))
    for width in widths:
        draws = nutpie.sample(compiled.with_data(width=width), chains=4, progress_bar=False)
    return draws


STAN_REGRESSION = """
data { int N; int K; matrix[N, K] X; vector[N] y; real width; }
parameters { vector[K] b; real<lower=0> s; }
model { b ~ normal(0, width); s ~ normal(0, 5); y ~ normal(X * b, s); }
"""


def stan_data(table, width):
    (N, K), X = table[:, 1:].shape, table[:, 1:].tolist()
    return {"N": N, "K": K, "X": X, "y": table[:, 0].tolist(), "width": width}


@cache
def _stan_sampler():
    import nutpie

    return nutpie.compile_stan_model(code=STAN_REGRESSION)


def stan_refit(table, *widths):
    """Compiling takes longer than all the rest, so neither side's is timed."""
    import nutpie

    for width in widths:
        model = _stan_sampler().with_data(**stan_data(table, width))
        draws = nutpie.sample(model, chains=4, progress_bar=False)
    return draws


def numpyro_regression(table, width):
    import numpyro
    from numpyro.distributions import HalfNormal, Normal

    slopes = numpyro.sample("b", Normal(0, width).expand([table.shape[1] - 1]))
    noise = numpyro.sample("s", HalfNormal(5))
    numpyro.sample("y", Normal(table[:, 1:] @ slopes, noise), obs=table[:, 0])


def numpyro_refit(table, *widths):
    """It compiles the model once for all of them."""
    import jax
    from numpyro.infer import MCMC, NUTS

    jax.clear_caches()
    options = {"num_chains": 4, "chain_method": "vectorized", "progress_bar": False}

    @jax.jit
    def sample(table, width):
        run = MCMC(NUTS(numpyro_regression), num_warmup=1000, num_samples=1000, **options)
        run.run(jax.random.key(0), table, width)
        return run.get_samples(group_by_chain=True)

    for width in widths:
        draws = {name: np.asarray(values) for name, values in sample(table, width).items()}
    return draws


def compare_once(tree):
    """What a sweep on a fit saves a user from repeating."""
    import priorscope as ps

    alternative = {"mu": f"normal({rng.uniform(-1, 1)}, 1.5)"}
    return ps.compare(ps.Fit(tree), alternative=alternative, decision="P(mu > 0) > 0.6")


def many_groups(count):
    import priorscope as ps

    return ps.bayes_factor(ps.OneWay(rng.normal(0, 0.5, count), rng.integers(2, 50, count), sds=1))


def many_predictors(count):
    import priorscope as ps

    X = rng.normal(size=(100, count))
    return ps.select_variables(X, X[:, :3].sum(axis=1) + 2 * rng.normal(size=100))
