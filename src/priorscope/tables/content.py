"""The bytes of a file or of standard input, unpacked if they are gzip's."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

from priorscope.errors import InputError
from priorscope.tables.limits import GZIP_UNCHECKED_BYTES, require_modest_gzip

_START_BYTES = 2**16


class Stored:
    """A file, or standard input for "-". A pipe can be read only once, so its bytes are kept."""

    def __init__(self, source: str | Path) -> None:
        self.path, self._is_stdin = Path(source), str(source) == "-"
        self.name = "standard input" if self._is_stdin else str(source)

    @cached_property
    def start(self) -> bytes:
        """Enough to tell what kind of file it is."""
        with self._opened() as file:
            return (gzip.GzipFile(fileobj=file) if _is_gzip(file) else file).read(_START_BYTES)

    @property
    def is_plain_file(self) -> bool:
        """Whether another library can open it by its path."""
        with self._opened() as file:
            return self._piped is None and not _is_gzip(file)

    def content(self) -> bytes:
        with self._opened() as file:
            if not _is_gzip(file):
                return file.read()
            content = gzip.GzipFile(fileobj=file).read(GZIP_UNCHECKED_BYTES)
            if len(content) < GZIP_UNCHECKED_BYTES:
                return content
            require_modest_gzip(file, self.name)
            file.seek(0)
            return gzip.GzipFile(fileobj=file).read()

    @cached_property
    def _piped(self) -> bytes | None:
        if self._is_stdin:
            return sys.stdin.buffer.read()
        return self.path.read_bytes() if self.path.is_fifo() else None

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.path.open("rb") if self._piped is None else io.BytesIO(self._piped) as file:
                yield file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(
                f"{self.name} is a gzip file that is truncated or damaged ({error})."
            ) from None
        except OSError as error:
            raise InputError(f"Can't read {self.name}: {error.strerror}.") from None


def _is_gzip(file: IO[bytes]) -> bool:
    signature = file.read(2)
    file.seek(0)
    return signature == b"\x1f\x8b"
