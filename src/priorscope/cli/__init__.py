"""The command line: options in, results out."""

import gc
import sys
from collections.abc import Sequence
from typing import NoReturn


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        # Loading takes most of a short run, so a Ctrl-C is likely to come during it.
        from priorscope.cli.run import run

        return run(arguments)
    except KeyboardInterrupt:
        print("priorscope: interrupted", file=sys.stderr)
        return 130


def console() -> NoReturn:
    """The command itself. Collecting garbage among the libraries' objects took a sixth of its time."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)
