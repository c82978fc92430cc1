"""One of a fit's parameters as its prior is tilted, for `worst_case`."""

from collections.abc import Callable

import numpy as np

from priorscope.fits.pool.pool import Pool
from priorscope.fits.routes.change import draw
from priorscope.fits.routes.pooled import serve
from priorscope.fits.routes.scalings import Tilt
from priorscope.fits.runs.run import Run
from priorscope.language.decisions import Event
from priorscope.models import events
from priorscope.models.tilts import Tilts
from priorscope.notes import Note
from priorscope.numerics.arrays import Array
from priorscope.numerics.kernel import REAL, Landmark


class DrawsTilts(Tilts):
    remedy = Note("refit")

    def __init__(self, fit: Run, name: str, event: Event | None) -> None:
        self._selection = selection = fit.quantities.select(name)
        self._pool, self._event, self.name, self.support = Pool.of(fit), event, name, REAL
        values = fit.quantities.values(selection)[0]
        is_known = selection[0] in fit.fitted.known
        self.prior = fit.fitted.on(selection)[0].prior.scalar if is_known else None
        self._usable = fit.health_notes(fit.health(selection))[0].all()
        self.centre = Landmark(float(np.median(values)), float(values.std()))
        if event:
            self.region = events.intervals(event, ((name, np.positive),), self.support)

    def _expect(
        self, function: Callable[[Array], Array], slope: float, fold: float | None
    ) -> tuple[float, float]:
        if not self._usable:
            return np.nan, np.nan
        found = draw(Tilt(self._pool, self._selection, slope, fold))
        if isinstance(found, Note):
            self.remedy = found.values["failures"][-1]
            return np.nan, np.nan
        return found.weights.expect(function(found.quantities.values(self._selection)[0]))

    def mean(self, slope: float) -> tuple[float, float]:
        if self._usable and self._pool.run.has_model:  # a range needs both ends
            serve([Tilt(self._pool, self._selection, s, None) for s in (slope, -slope)])
        return self._expect(np.positive, slope, None)

    def probability(self, slope: float, fold: float | None = None) -> tuple[float, float]:
        event = self._event
        assert event
        return self._expect(lambda theta: event.holds({self.name: theta}), slope, fold)
