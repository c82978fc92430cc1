"""Eight schools in NumPyro: move the prior beyond the reach of weights, and find the evidence."""

from functools import partial

import jax
import numpy as np
import numpyro
from numpyro import distributions as dist
from numpyro.infer import MCMC, NUTS

import priorscope as ps

effects = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
errors = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def schools(y):
    mu, tau = numpyro.sample("mu", dist.Normal(0, 1)), numpyro.sample("tau", dist.HalfCauchy(5))
    with numpyro.plate("school", 8):
        theta = numpyro.deterministic("theta", mu + tau * numpyro.sample("z", dist.Normal()))
        numpyro.sample("y", dist.Normal(theta, errors), obs=y)


kernel = NUTS(schools, target_accept_prob=0.95)
mcmc = MCMC(kernel, num_warmup=500, num_samples=1000, num_chains=4, chain_method="vectorized")
mcmc.run(jax.random.key(1), effects)

fit = ps.Fit(mcmc.get_samples(group_by_chain=True), model=partial(schools, effects))
wider = ps.compare(fit, alternative={"mu": "normal(0, 10)"})
evidence = ps.marginal_likelihood(fit)
print(wider, evidence, sep="\n\n")
