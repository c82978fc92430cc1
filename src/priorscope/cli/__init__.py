"""The command line: options in, results out."""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        # Loading takes most of a short run, so a Ctrl-C is likely to come during it.
        from priorscope.cli.run import run

        return run(arguments)
    except KeyboardInterrupt:
        print("priorscope: interrupted", file=sys.stderr)
        return 130
