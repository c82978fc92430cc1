"""Writing a file so that no failure leaves part of one."""

import os
from pathlib import Path

from priorscope.errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a failure leaves what was there."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{os.getpid()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"Can't write {path}: it is not a regular file.")
        try:
            with draft.open("xb") as stream:
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror}.") from None
