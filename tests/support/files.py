"""Where the tests' inputs are."""

import json
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def sources():
    """The text of each of the package's modules, by its dotted name."""
    found = {}
    for path in sorted(ROOT.glob("src/**/*.py")):
        name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
        found[name.removesuffix(".__init__")] = path.read_text("utf-8")
    return found


def shared(relative):
    """A file that is kept beside the project and not in it. Without it the test is skipped."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"../shared/{relative} is absent")
    return path
