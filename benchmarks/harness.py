"""Timing priorscope and a peer side by side, in Python and on the command line."""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks import peers

COMMAND = str(Path(sys.executable).with_name("priorscope"))
HEADER = (
    "| Task | Size | Peer | Python | MB | Ratio | Target | Command line | MB | Ratio |\n"
    "|---|--:|---|--:|--:|--:|--:|--:|--:|--:|"
)
LEAST_RATIO = 2
# A child's peak memory starts from its parent's, so a small process starts the one we measure.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1000)
sys.exit(status != 0)
"""


def process(*command) -> tuple[float, float]:
    """Its seconds, and its peak megabytes."""
    words = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def burst(function: Callable[[], object]) -> float:
    """The mean time of a call over 30 ms or more."""
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < 0.03:
        function()
        calls += 1
    return (time.perf_counter() - start) / calls


class Python:
    """A function of `peers`. Its files are read beforehand, except in a script."""

    def __init__(self, name, function, *arguments):
        self.name = name
        self._call = partial(
            function, *(peers.load(a) if isinstance(a, Path) else a for a in arguments)
        )
        texts = (f"load({str(a)!r})" if isinstance(a, Path) else repr(a) for a in arguments)
        code = f"from benchmarks.peers import *; {function.__name__}({', '.join(texts)})"
        self.script = sys.executable, "-c", code

    def seconds(self):
        return burst(self._call)


class R:
    """R times its own calls, to leave out its start-up."""

    def __init__(self, name, setup, call):
        self.name, self.script = name, ("Rscript", "-e", f"{setup}; x <- {call}")
        self._timed = (
            f"{setup}; now <- function() proc.time()[['elapsed']]; start <- now(); x <- {call}; "
            f"n <- 1; if (now() - start < 1) {{ start <- now(); n <- 0; while (now() - start < 0.3) "
            f"{{ x <- {call}; n <- n + 1 }} }}; cat((now() - start) / n)"
        )

    def seconds(self):
        return float(
            subprocess.check_output(["Rscript", "-e", self._timed], stderr=subprocess.DEVNULL)
        )


@dataclass
class Race:
    """The peer needs `calls` calls to do the work of `ours`, or of the `command`'s words."""

    task: str
    size: str
    ours: Callable[[], object]
    peer: Python | R
    command: Sequence[object] = ()
    calls: float = 1
    target: float = LEAST_RATIO


def _best_in_turns(ours, theirs):
    """The least of at least three turns each. A slow peer stops after ten seconds."""
    mine, peer, start = [], [], time.perf_counter()
    while len(mine) < 3 or time.perf_counter() - start < 1:
        mine.append(ours())
        if sum(peer) < 10:
            peer.append(theirs())
    return min(mine), min(peer)


def run(race: Race, with_command: bool) -> str:
    mine, peer = _best_in_turns(partial(burst, race.ours), race.peer.seconds)
    tracemalloc.start()
    race.ours()
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    cells = [race.task, race.size, race.peer.name, _time(mine), f"{megabytes:,.1f}"]
    cells += [_ratio(peer * race.calls / mine, race.target), f"{race.target:,g}"]
    if not (race.command and with_command):
        return f"| {' | '.join(cells)} | | | |"
    (mine, megabytes), script = _best_in_turns(
        partial(process, COMMAND, *race.command), lambda: process(*race.peer.script)[0]
    )
    ratio = (script + peer * (race.calls - 1)) / mine
    return f"| {' | '.join([*cells, _time(mine), f'{megabytes:.0f}', _ratio(ratio, min(race.target, LEAST_RATIO))])} |"


def _ratio(value: float, target: float) -> str:
    text = f"{value:,.0f}" if value >= 20 else f"{int(value * 10) / 10}"
    return text if value >= target else f"**{text}**"


def _time(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"
