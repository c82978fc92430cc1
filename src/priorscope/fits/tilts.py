"""One of a fit's parameters as its prior is tilted, for `worst_case`."""

import numpy as np

from priorscope.fits.routes.change import tilted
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
        selection = fit.quantities.select(name)
        self._fit, self.name, self.support = fit, name, REAL
        self._values = fit.quantities.values(selection)[0]
        is_known = selection[0] in fit.fitted.known
        self.prior = fit.fitted.on(selection)[0].prior.scalar if is_known else None
        self._usable = fit.health_notes(fit.health(selection))[0].all()
        self.centre = Landmark(float(np.median(self._values)), float(self._values.std()))
        if event:
            self.region = events.intervals(event, ((name, np.positive),), self.support)
            self._indicator = event.holds({name: self._values})

    def _expect(self, values: Array, slope: float, fold: float | None) -> tuple[float, float]:
        log_ratio = slope * (self._values if fold is None else np.abs(self._values - fold))
        # What the tilt would leave of the draws of a normal posterior.
        predicted = values.size * np.exp(-((slope * self.centre.scale) ** 2))
        sample = tilted(self._fit, log_ratio, predicted) if self._usable else None
        return sample.weights.expect(values) if sample else (np.nan, np.nan)

    def mean(self, slope: float) -> tuple[float, float]:
        return self._expect(self._values, slope, None)

    def probability(self, slope: float, fold: float | None = None) -> tuple[float, float]:
        return self._expect(self._indicator, slope, fold)
