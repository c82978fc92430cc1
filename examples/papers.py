"""Both papers' results, with the errata applied: `python papers.py [FOLDER for the figures]`."""

import sys
from pathlib import Path

import numpy as np

import priorscope as ps

folder = Path(sys.argv[1] if sys.argv[1:] else ".")
n = np.array([10, 100, 1000, 10_000])
columns = ["lower_bound", "distance", "upper_bound"]

print("Ghaderinezhad and Ley: the bounds hold, and the distance falls as 1/n.")
sections = {
    "variance": (ps.NormalVariance, n, "jeffreys", "inv_gamma(2, 1)"),
    "binomial": (ps.Binomial, 3 * n // 10, "haldane", "beta(2, 3)"),
    "poisson": (ps.Poisson, 5 * n // 2, "gamma(1, 2)", "gamma(3, 1)"),
}
impacts = {}
for name, (model, statistic, *priors) in sections.items():
    impact = impacts[name] = ps.compare(model(statistic, n, labels=n), *priors)
    table = impact.to_frame()[columns].assign(paper=impact.upper_bounds["closed_form"])
    print(f"\n{name}: {' against '.join(priors)}\n{table}")
    washout = ps.washout_size(model(statistic[0], n[0]), *priors, relative=0.1)
    washout.plot().savefig(folder / f"ghaderinezhad-ley-{name}.png")

print("\nLockhart's one-way layout: evidence for a false null grows with the groups.")
laws = {k: ps.bayes_factor_law([10] * k, sigma=1, prior_sd=1, true_sd=0.3) for k in (10, 50, 200)}
for k, law in laws.items():
    median, chance = np.exp(law.log_bf01.median()), law.log_bf01.sf(0)
    print(f"k = {k}: median F = {median:.3g}, P(F > 1) = {chance:.5f}")
print(f"log(F)/k tends to {laws[200].growth_rate:.6f}")
laws[200].plot().savefig(folder / "lockhart-figure-1.png")

print("\nLockhart's survey: only the hierarchical prior learns about unsampled units.")
survey = ps.survey_mean(successes=72, n=100, population=100_000)
print(survey.to_frame()[["estimate", "sd"]])
survey.plot().savefig(folder / "lockhart-survey.png")
