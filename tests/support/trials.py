"""The reference cases from clinical trials."""

import pytest

from tests.support.files import reference

TRIALS = {case["id"]: case for case in reference("trials")}


def mixture(entry):
    family, keys = ("normal", "ms") if entry["family"] == "norm" else (entry["family"], "ab")
    return " + ".join(
        f"{w}*{family}({a}, {b})" for w, a, b in zip(entry["w"], *map(entry.get, keys), strict=True)
    )


def cases(prefix):
    return pytest.mark.parametrize(
        "case", [c for name, c in TRIALS.items() if name.startswith(prefix)], ids=lambda c: c["id"]
    )
