"""A line of progress on standard error, once work has taken long enough to need one."""

import sys
import time

_PATIENCE = 2.0


class Progress:
    def __init__(self, task: str) -> None:
        self._task, self._last = task, time.monotonic()

    def announce(self) -> None:
        """For long work that can't say how far it is."""
        print(f"priorscope: {self._task}", file=sys.stderr, flush=True)

    def __call__(self, share: float) -> None:
        if time.monotonic() - self._last > _PATIENCE:
            self._last = time.monotonic()
            print(f"priorscope: {self._task}, {share:.0%}", file=sys.stderr, flush=True)
