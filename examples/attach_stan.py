"""A coin in Stan: `python attach_stan.py FOLDER MODEL`.

FOLDER holds CmdStan's output for coin.stan and coin.json. MODEL is coin.stan, which BridgeStan
compiles, or the library that it compiled before.
"""

import sys
from pathlib import Path

import bridgestan

import priorscope as ps

folder, program = sys.argv[1:]
model = bridgestan.StanModel(program, Path(__file__).with_name("coin.json").read_text())

# Stan gives only the whole density, so state the prior that will change. Nor can it show that
# each prior keeps its constant, which a marginal likelihood needs.
fit = ps.Fit(folder, priors={"theta": "beta(200, 200)"}, model=model, normalised=True)
wider = ps.compare(fit, alternative={"theta": "beta(1, 1)"})
evidence = ps.marginal_likelihood(fit)
print(wider, evidence, sep="\n\n")
