"""What was read, in a form that compares."""

import numpy as np

import priorscope as ps


def read(source, **options):
    """Each quantity's draws, chain by chain."""
    fit = ps.Fit(source, **options)
    values = fit.quantities.values(np.arange(fit.quantities.count))
    by_chain = values.reshape(len(values), fit.draws.chains, -1).tolist()
    return dict(zip(fit.quantities.names, by_chain, strict=True))
