"""Where the tests' inputs are."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def shared(relative):
    """A file that is kept beside the project and not in it. Without it the test is skipped."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path
