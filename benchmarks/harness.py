"""Timing two things side by side, and the table of ratios."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("priorscope"))


@dataclass
class Race:
    """`ours` against `theirs`, whose time is multiplied by `scale` to cover the same work."""

    name: str
    ours: Callable[[], object]
    peer: str
    theirs: Callable[[], object]
    target: float = 2
    scale: float = 1
    # For peers that time themselves, as R does to leave out its start-up.
    self_timed: bool = False


def process(*command: object) -> Callable[[], object]:
    return lambda: subprocess.run([str(part) for part in command], check=True, capture_output=True)


def _timed(function: Callable[[], object], self_timed: bool = False) -> float:
    """The mean time of a call over a short burst, so that neither side meets a cold cache."""
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < 0.03:
        result, calls = function(), calls + 1
    return float(result) if self_timed else (time.perf_counter() - start) / calls


def run(race: Race, budget: float = 1.5) -> str:
    """Alternate the two until the time is up, and compare the best burst of each."""
    ours, theirs, start = [], [], time.perf_counter()
    while len(ours) < 3 or time.perf_counter() - start < budget:
        ours.append(_timed(race.ours))
        if len(theirs) < 1 or sum(theirs) < 15:
            theirs.append(_timed(race.theirs, race.self_timed))
    mine, peer = min(ours), min(theirs)
    tracemalloc.start()
    in_process = not isinstance(race.ours(), subprocess.CompletedProcess)
    memory = f"{tracemalloc.get_traced_memory()[1] / 1e6:,.1f}" if in_process else "-"
    tracemalloc.stop()
    ratio = peer * race.scale / mine
    cells = [race.name, _seconds(mine), memory, race.peer, _seconds(peer * race.scale)]
    verdict = f"{race.target:,g}" + (" **missed**" if ratio < race.target else "")
    return f"| {' | '.join(cells)} | {ratio:,.1f} | {verdict} |"


HEADER = (
    "| Task | priorscope | Peak MB | Peer or baseline | Its time | Ratio | Target |\n"
    "|---|--:|--:|---|--:|--:|--:|"
)


def _seconds(value: float) -> str:
    unit, factor = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return (
        f"{value * factor:,.0f} {unit}" if value * factor >= 100 else f"{value * factor:.3g} {unit}"
    )
