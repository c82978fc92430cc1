"""Which columns of a program's table are the sampler's own. They get the names that Stan would give."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from priorscope.tables.content import Stored
from priorscope.tables.grid import Grid


class Layout(NamedTuple):
    """`own` and the keys of `roles` are patterns for whole names."""

    own: str = ""
    roles: Mapping[str, str] = {}
    counter: str = ""
    # If the file keeps its burn-in, the share that the program's own tools drop.
    customary_burn: float = 0

    def renamed(self, names: Sequence[str]) -> list[str]:
        """A role that a column has by its own name stays with that column."""
        roles = {pattern: role for pattern, role in self.roles.items() if role not in names}
        own = re.compile("|".join([self.own, *self.roles]))

        def new(name: str) -> str:
            return next((roles[p] for p in roles if re.fullmatch(p, name)), f"{name}__")

        return [new(name) if own.fullmatch(name) else name for name in names]


TURING = Layout(
    "lp|logjoint|logevidence|log_density|n_steps|is_accept|accepted|acceptance_rate|tree_depth"
    "|(max_)?hamiltonian_energy(_error)?|(nom_)?step_size|is_adapt",
    {"numerical_error": "divergent__", "loglikelihood": "log_lik", "logprior": "lprior"},
)
_ONLY_TURINGS = {"hamiltonian_energy", "nom_step_size", "numerical_error", "logjoint"}
# The log priors in these are densities of trees, which are not among the draws. So they could
# neither check a stated prior nor be scaled.
MRBAYES = Layout("(?i:LnPr|lnPrior)", {"(?i:LnL|lnLike)": "log_lik"}, customary_burn=0.25)
BEAST = Layout(
    r"(?i:posterior|joint|prior|(.*\.)?\w*likelihood(\..+)?|branchRates"
    r"|(.*\.)?(coalescent|speciation|skyline|skygrid|skyride))"
    r"|(Calibrated)?(Yule|BirthDeath)(Model)?(\.t:.+)?|Coalescent(Constant|Exponential)(\..+)?"
    r"|(Extended)?BayesianSkyline(\..+)?|logP\(.+\)|Replicate_ID",
    {"(?i:likelihood)": "log_lik"},
    customary_burn=0.1,
)
_BY_COUNTER = {"gen": MRBAYES, "state": BEAST, "sample": BEAST}
_LOG_HEADER = re.compile(rb"^(Gen|state|Sample)\t", re.MULTILINE)


def layout_of(grid: Grid) -> Layout:
    names = grid.names
    for name in (name for name in names if name.casefold() in _BY_COUNTER):
        # A model's own `state` does not keep rising.
        column = grid.values[:, names.index(name)]
        is_whole = name not in grid.labels and not (column % 1 > 0).any()
        if is_whole and (np.diff(column) > 0).sum() > 0.9 * (column.size - 1):
            return _BY_COUNTER[name.casefold()]._replace(counter=name)
    # Without gradients, Turing has only `lp` to show, and that could be a linear predictor.
    has_its_counters = [name.casefold() for name in names[:2]] == ["iteration", "chain"]
    return TURING if (has_its_counters and "lp" in names) or _ONLY_TURINGS & {*names} else Layout()


def is_log_with_burn_in(file: Stored) -> bool:
    """BEAST's comments may hold its whole input, so the header can be far down."""
    return bool(_LOG_HEADER.search(file.content() if file.start.startswith(b"#") else file.start))
