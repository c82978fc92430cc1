"""Fits as samplers store them, drawn from exact normal posteriors."""

import numpy as np
import xarray as xr
from scipy import stats

from tests.support.chains import normal_chains

_RNG = np.random.default_rng(0)
X = _RNG.normal(size=(30, 2)) + _RNG.normal(size=(30, 1))
Y = X @ [1.0, 0.6] + _RNG.normal(size=30)


def regression_posterior(sd):
    """Of the slopes a ~ normal(0, 5) and b ~ normal(0, sd), where the noise has sd 1."""
    covariance = np.linalg.inv(X.T @ X + np.diag([1 / 25, 1 / sd**2]))
    return stats.multivariate_normal(covariance @ X.T @ Y, covariance)


def regression_marginals(sd):
    posterior = regression_posterior(sd)
    return stats.norm(posterior.mean, np.sqrt(posterior.cov.diagonal()))


def regression_log_evidence(sd):
    covariance = X @ np.diag([25, sd**2]) @ X.T + np.eye(len(Y))
    return stats.multivariate_normal(cov=covariance).logpdf(Y)


def regression_tree(sd):
    """That posterior's draws, with their log priors and pointwise log likelihood."""
    slopes = regression_posterior(sd).rvs((4, 1000), random_state=np.random.default_rng(1))
    a, b = np.moveaxis(slopes, -1, 0)
    groups = {
        "posterior": {"a": a, "b": b},
        "log_prior": {"a": stats.norm.logpdf(a, 0, 5), "b": stats.norm.logpdf(b, 0, sd)},
        "log_likelihood": {"y": stats.norm.logpdf(Y, slopes @ X.T)},
    }
    return xr.DataTree.from_dict({name: _dataset(group) for name, group in groups.items()})


def regression_file(folder, sd):
    path = folder / f"regression_{sd}.nc"
    regression_tree(sd).to_netcdf(path, engine="h5netcdf")
    return path


def _dataset(arrays):
    dimensions = ("chain", "draw", "row")
    return xr.Dataset({name: (dimensions[: v.ndim], v) for name, v in arrays.items()})


def one_way_draws(spread):
    """The means of 50 groups of 10 with sd 1, and draws under independent normal(0, 1) priors."""
    rng = np.random.default_rng(2)
    means = stats.norm.ppf((np.arange(50) + 0.5) / 50, scale=np.hypot(spread, 0.1**0.5))
    return means, {"mu": means * 10 / 11 + normal_chains(rng, shape=(4, 1000, 50)) / 11**0.5}
