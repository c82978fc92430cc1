"""Compiling a Stan program by BridgeStan, once for each text, in the user's cache folder."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from priorscope.errors import InputError
from priorscope.notes import Note
from priorscope.progress import Progress


def compiled(text: str, data: Mapping[str, Any]) -> Any:
    """BridgeStan's model, or a note on why there is none."""
    if not find_spec("bridgestan"):
        return Note("no_bridgestan")
    import bridgestan
    from platformdirs import user_cache_path

    key = hashlib.sha256(f"{bridgestan.__version__}\n{text}".encode()).hexdigest()[:32]
    library = user_cache_path("priorscope") / "stan" / f"{key}.so"
    try:
        if not library.exists():
            _build(bridgestan, text, library)
    except (OSError, RuntimeError, ValueError) as error:
        return Note("stan_not_compiled", cause=" ".join(str(error).split()[-40:]))
    as_json = json.dumps(dict(data), default=lambda values: np.asarray(values).tolist())
    try:
        return bridgestan.StanModel(library, as_json, warn=False)
    except RuntimeError as error:
        raise InputError(f"Stan refuses the data: {error}") from None


def _build(bridgestan: Any, text: str, library: Path) -> None:
    """The library appears whole or not at all, so two processes can share the folder."""
    Progress("compiling the Stan program, once").announce()
    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        (source := Path(folder, "model.stan")).write_text(text, encoding="utf-8")
        bridgestan.compile_model(source).replace(library)
