"""A coin in Stan: `python attach_stan.py FOLDER`, which holds CmdStan's output for coin.stan."""

import sys
from pathlib import Path

import priorscope as ps

here = Path(__file__).parent

# Stan can't show that each prior keeps its constant, which a marginal likelihood needs.
fit = ps.Fit(sys.argv[1], model=here / "coin.stan", data=here / "coin.json", normalised=True)
wider = ps.compare(fit, alternative={"theta": "beta(1, 1)"})
evidence = ps.marginal_likelihood(fit)
print(wider, evidence, sep="\n\n")
