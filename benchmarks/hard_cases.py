"""`python -m benchmarks.hard_cases WAY REPEATS`: how often two errors cover a fit's exact distance."""

import argparse

import numpy as np

from tests.support.hard_cases import KINDS, WAYS, coverage


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.hard_cases", description=__doc__)
    parser.add_argument("way", choices=WAYS)
    parser.add_argument("repeats", type=int)
    parser.add_argument("kinds", nargs="*", help=f"all by default: {', '.join(KINDS)}")
    options = parser.parse_args()
    print("| Case | Answered | Covered |\n|---|--:|--:|")
    for kind in options.kinds or KINDS:
        found = []
        for case in KINDS[kind]:
            found.append(each := coverage(case, options.way, options.repeats))
            print(f"| {case} | {each.answered} | {each.covered} |", flush=True)
        tried, answered, covered = np.sum(found, axis=0)
        print(f"| **{kind}** | {answered / tried:.0%} | {covered / max(answered, 1):.0%} |")


if __name__ == "__main__":
    main()
