"""Running one command, and ending any failure with a short message."""

import io
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from priorscope.cli.app import run_command
from priorscope.cli.config import with_config
from priorscope.errors import InputError
from priorscope.report.wording import printable


def run(arguments: Sequence[str] | None = None) -> int:
    if sys.stdout is None:
        return _fail("can't write the output: it is closed", 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = run_command(with_config(sys.argv[1:] if arguments is None else list(arguments)))
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        return _fail(f"error: {error}", 2)
    except MemoryError:
        return _fail("out of memory", 1)
    except OSError as error:
        # Python flushes standard output again as it exits, which must not fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _fail(f"can't write the output: {error.strerror}", 1)
    return status or 0


def _fail(message: str, status: int) -> int:
    print(f"priorscope: {' '.join(map(printable, message.splitlines()))}", file=sys.stderr)
    return status
