"""A prior with names in it."""

from collections.abc import Mapping
from typing import Any

from priorscope.errors import InputError
from priorscope.priors.build import any_prior
from priorscope.priors.formula import Formula

Setting = Mapping[str, float]


class Template:
    """A prior, a pair of them or a dict of them, with names that a sweep fills in."""

    def __init__(self, prior: Any) -> None:
        self._keys = list(prior) if isinstance(prior, Mapping) else None
        self._paired = isinstance(prior, tuple | list)
        self.parts = [
            any_prior(p)
            for p in (prior.values() if self._keys else prior if self._paired else [prior])
        ]
        self.names = {
            name for part in self.parts if isinstance(part, Formula) for name in part.names
        }

    def __repr__(self) -> str:
        texts = (
            [f"{key} ~ {part}" for key, part in zip(self._keys, self.parts, strict=True)]
            if self._keys
            else map(str, self.parts)
        )
        return " and ".join(texts)

    def at(self, setting: Setting) -> Any:
        try:
            parts = [
                part.bind(setting) if isinstance(part, Formula) else part for part in self.parts
            ]
        except InputError as error:
            where = " and ".join(f"{name} = {value:g}" for name, value in setting.items())
            raise InputError(
                f"The sweep leaves the prior's valid values at {where}. {error}"
            ) from None
        return (
            dict(zip(self._keys, parts, strict=True))
            if self._keys
            else tuple(parts)
            if self._paired
            else parts[0]
        )
