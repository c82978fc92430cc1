"""Every limit that decides whether to trust a number from draws, each with its source.

"Ours" marks a limit that is not from the literature. The tests of error coverage against exact
posteriors, in tests/fits, are what supports those.
"""

import math

# Chains

# Vehtari and others (2021) ask for 1.01 of a final fit. This is the limit in Stan's own `diagnose`.
MOST_R_HAT = 1.05
# Ours, for users' runs and our own: the share of transitions that may diverge. Any divergence is a
# warning (Betancourt, 2017), but sound fits of horseshoes and hierarchies have a few.
MOST_DIVERGENT_SHARE = 0.01
# Ours: in a long vector a few elements pass that limit by chance, so `check_iid` allows this share.
MOST_UNCONVERGED_SHARE = 0.1
# Ours: a chain's first draw is burn-in if it is further than this from the median of the chain's
# later half, in units of that half's range. For 500 normal draws that is six sds.
FARTHEST_START = 1.0

# Importance weights, scaled to have mean 1


def most_pareto_k(draws: int) -> float:
    """Vehtari, Simpson, Gelman, Yao and Gabry (2024). It is stricter for few draws."""
    return min(1 - 1 / math.log10(draws), 0.7)


# From the same paper: above this the weights' variance is infinite.
FINITE_VARIANCE_K = 0.5
# Ours: k ignores scale, so it counts only once the largest weight passes this.
HARMLESS_WEIGHT = 2
# The same for power-scaling, whose smoothed weights should all be close to 1.
HARMLESS_SCALING_WEIGHT = 1.5
# Ours: once the largest passes this, error bars need a finite variance.
LARGE_WEIGHT = 6
# Vehtari and others (2021) ask for this many a chain before a Monte Carlo error is believed.
LEAST_EFFECTIVE_DRAWS = 100
# Ours: twice that of a normal approximation's forecast, which is rough.
LEAST_PREDICTED_DRAWS = 200
# Ours: a hierarchy's neck is far from the draws, so this share of it moves a distance by several
# errors.
MOST_UNREACHED_SHARE = 0.003
# Ours: how far, in standard deviations, mass beyond all the draws may move a mean.
MOST_PULL = 0.05
# Ours: the same where a sampler can go and look. A normal tail past 4,000 draws pulls a tenth of this.
NEGLIGIBLE_PULL = 0.002
# Ours: an estimate of that pull from the draws alone goes into the error, up to this much.
MOST_UNSEEN_PULL = 0.25
# Ours: where a sampler can look, it does once that estimate passes this, and outweighs the noise.
HARMLESS_UNSEEN_PULL = 0.04
# Ours: a tail whose continuation would hold this many draws, and has none, ends at a wall.
DRAWS_PAST_A_WALL = 100

# Pools of runs

# Ours: two runs that share n draws fix the log of their Zs' ratio to about 1/√n.
LEAST_SHARED_DRAWS = 25
# What Vehtari and others (2021) ask of four chains. With fewer, a further run is made if it can be.
AMPLE_EFFECTIVE_DRAWS = 400
# Ours: by how many standard errors, past those that chance gives the worst of many quantities, two
# runs may differ where they overlap. Beyond the first they are not pooled; beyond the second, refused.
MOST_DISAGREEMENT, PLAIN_DISAGREEMENT = 3, 6
# Ours: the sd of the log weights that a sampler's stand-in for a prior may leave.
MOST_STAND_IN_ERROR = 0.5

# Heavy tails. A distance is withheld if both are passed.

# There is no mean from a tail index of 1; ours allows for the noise in Hill's (1975) estimate.
MOST_TAIL_INDEX = 0.75
# Ours: the share of a distance that may come from the five outermost draws at each end.
MOST_OUTERMOST_SHARE = 0.1

# Sequential Monte Carlo. All ours.

# The particles' correlation with where they were before the last stage's moves.
MOST_MEMORY = 0.1
# How far those moves may shift the particles' mean or spread, in standard errors.
MOST_DRIFT = 6

# Bridge sampling. Both ours.

LEAST_DRAWS_A_PARAMETER = 4
# The error of the log evidence is a first-order one, so it holds only while it is small.
MOST_BRIDGE_ERROR = 0.25

# Whether the draws are the model's. Ours: a mean that should be 0 may miss by this many standard
# errors, plus an allowance for finite differences.

MOST_MISFIT_ERRORS, MISFIT_ALLOWANCE = 7, 0.1

# Bounds that nobody has stated. Both ours, from the normal distribution.

# A normal posterior this many sds from a bound would put ten draws of 4,000 past it.
NEAR_A_BOUND = 2.8
# The last 1% of a normal tail is 1.3 times as long as the 9% before it; at a wall, 0.11 times.
SHORTEST_FREE_TAIL = 0.3

# A compiled program gives a saved log density if it comes this close, up to a constant. Draws
# rounded to eight digits missed by 6e-5, and a program that lacked one term by over 1.
SAME_LOG_DENSITY = 0.02
# The share of a horseshoe's local scale that rounding may blur: about the Monte Carlo error of a
# probability from a fit's draws.
MOST_BLURRED_SCALES = 0.01
