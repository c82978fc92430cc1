"""`python -m benchmarks.coverage`: how often `survey_mean`'s 95% interval holds the true mean."""

import numpy as np

import priorscope as ps

SURVEYS = 1000
STRATA = (5, 10, 20)
# Each takes the strata's places, which run from 0 to 1.
SHARES = {
    "All 3%": lambda place: np.full_like(place, 0.03),
    "Graded from 3% to 97%": lambda place: 0.03 + 0.94 * place,
    "Half 3%, half 97%": lambda place: np.where(place < 0.5, 0.03, 0.97),
    "3%, but the last 25%": lambda place: np.where(place < 1, 0.03, 0.25),
    "50%, but the last 25%": lambda place: np.where(place < 1, 0.5, 0.25),
}


def designs(strata):
    """Each stratum's sample size and population."""
    last = np.arange(strata) == strata - 1
    small, equal = np.full(strata, 25), np.full(strata, 100_000)
    yield small, equal
    yield small, np.where(last, 4 * equal[1:].sum(), equal)  # The last holds 80%.
    yield np.where(last, 25, 200), equal


def simulate(rng, shares, sampled, population):
    """The coverage, and the mean sd over the true standard error of the stratified mean."""
    parts = population / population.sum()
    truth, error = parts @ shares, np.sqrt(parts**2 @ (shares * (1 - shares) / sampled))
    stratum = np.repeat(np.arange(sampled.size), sampled)
    weights = (population / sampled)[stratum]
    covered, sds = [], []
    for _ in range(SURVEYS):
        outcomes = rng.random(stratum.size) < shares[stratum]
        found = ps.survey_mean(outcomes=outcomes, weights=weights, strata=stratum).hierarchical
        covered.append(found.low < truth < found.high)
        sds.append(found.sd)
    return np.mean(covered), np.mean(sds) / error


def cases(pattern):
    for strata in STRATA:
        for sampled, population in designs(strata):
            yield pattern(np.linspace(0, 1, strata)), sampled, population


def main():
    rng = np.random.default_rng(0)
    print("| Strata's shares | Lowest | Median | Median width | Largest width |")
    print("|---|--:|--:|--:|--:|")
    for name, pattern in SHARES.items():
        coverage, width = np.transpose([simulate(rng, *case) for case in cases(pattern)])
        print(
            f"| {name} | {coverage.min():.1%} | {np.median(coverage):.1%} "
            f"| {np.median(width):.2f} | {width.max():.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
