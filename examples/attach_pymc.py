"""Eight schools in PyMC: move the prior beyond the reach of weights, and test for differences."""

import numpy as np
import pymc as pm

import priorscope as ps

effects = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
errors = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])

with pm.Model() as varying:
    mu, tau = pm.Normal("mu", 0, 1), pm.HalfCauchy("tau", 5)
    theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
    pm.Normal("y", theta, errors, observed=effects)
    fit = ps.Fit(pm.sample(chains=4, cores=1, target_accept=0.95, random_seed=1), model=varying)

with pm.Model() as common:
    pm.Normal("y", pm.Normal("mu", 0, 1), errors, observed=effects)
    null = ps.Fit(pm.sample(chains=4, cores=1, random_seed=1), model=common)

wider = ps.compare(fit, alternative={"mu": "normal(0, 10)"})
evidence = ps.bayes_factor(fit, null=null)
print(wider, evidence, sep="\n\n")
