"""`python -m tests.search COUNT [FILE]`: random models and priors against the oracle.

FILE keeps the oracle's answers, which take nearly all the time, for the next run.
"""

import json
import math
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import priorscope as ps
from tests.support import cases, oracle


def solve(seed):
    """The oracle's answer, or why there is none."""
    case = cases.random_case(seed)
    try:
        cases.run(case)
        return oracle.solve(*case)
    except ps.InputError:
        return "refused as bad input"
    except ArithmeticError:
        return "beyond the oracle"


def answers(count, store):
    known = dict(map(json.loads, store.read_text().splitlines())) if store.exists() else {}
    yield from ((seed, truth) for seed, truth in known.items() if seed < count)
    seeds = [seed for seed in range(count) if seed not in known]
    with ProcessPoolExecutor() as pool, store.open("a") as file:
        for entry in zip(seeds, pool.map(solve, seeds), strict=True):
            print(json.dumps(entry), file=file, flush=True)
            yield entry


def main(count, store="/dev/null"):
    outcomes, shares = Counter(), defaultdict(dict)
    for seed, truth in answers(int(count), Path(store)):
        outcomes[truth if isinstance(truth, str) else "checked"] += 1
        if isinstance(truth, dict):
            for name, share in cases.misses(cases.random_case(seed), truth).items():
                shares[name][seed] = share
    print(dict(outcomes))
    for name, by_seed in shares.items():
        given = {seed: share for seed, share in by_seed.items() if not math.isnan(share)}
        missed = [seed for seed, share in given.items() if share > 1]
        outcomes["missed"] += len(missed)
        print(
            f"{name}: {len(by_seed) - len(given)} withheld; the worst uses "
            f"{max(given.values()):.2g} of its tolerance; missed seeds {missed}"
        )
    return bool(outcomes["missed"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
