"""How the values of a matrix lie, counted as it is read."""

import numpy as np

from epiloom.data import Array

STRAY = 0.1  # a smaller share of values beyond a range are faults, not signs of another scale


class Extent:
    """Per sample, how its values lie."""

    def __init__(self, samples: int) -> None:
        self.low, self.high = np.full(samples, np.inf), np.full(samples, -np.inf)
        self.present, self.negative, self.above_1, self.above_20, self.above_100 = np.zeros((5, samples), np.int64)

    def add(self, values: Array) -> Array:
        """Count these rows in, and return which of them have no value."""
        missing = np.isnan(values)
        self.present += len(values) - missing.sum(axis=0, dtype=np.int32)
        low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        self.low, self.high = np.minimum(self.low, low), np.maximum(self.high, high)
        if low.min() < 0:
            self.negative += (values < 0).sum(axis=0, dtype=np.int32)
        for counts, limit in ((self.above_1, 1), (self.above_20, 20), (self.above_100, 100)):
            if high.max() > limit:
                counts += (values > limit).sum(axis=0, dtype=np.int32)
        return np.asarray(missing.all(axis=1))

    def resembles(self) -> str | None:
        """The scale that the bulk of the values have, if only one fits."""
        negative, above_1, above_20, above_100 = (
            counts.sum() / self.present.sum() for counts in (self.negative, self.above_1, self.above_20, self.above_100)
        )
        low, high = self.low.min(), self.high.max()
        if negative + above_1 < STRAY or (low > -0.25 and high < 1.25):
            return "beta"
        if above_20 > STRAY / 10 and negative < STRAY:
            return "percent" if above_100 < STRAY else None
        return "m" if negative and above_20 < STRAY and max(-low, high) > 1.5 else None
