"""Telling beta values from M-values and percentages, and refusing what is none of them."""

from collections.abc import Iterator

import numpy as np

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.support.problems import Problems, listed, quoted
lazy from epiloom.readers.matrix import Matrix

WORDS = {"beta": "beta values", "m": "M-values", "percent": "percentages"}
ROUNDING = 1e-6
RANGES = {"beta": (0, 1), "percent": (0, 100), "m": (-60, 60)}  # no double below 1 has a larger M-value
STRAY = 0.1  # a smaller share of values beyond a range are faults, not signs of another scale
MIN_VALUES = 50  # to judge one sample by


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


def settle_scale(matrix: Matrix, declared: str | None) -> str:
    """`beta`, `m` or `percent`, once every value has been found to fit it."""
    extent = matrix.extent
    seen = extent.resembles()
    span = f"{matrix.name} has values from {extent.low.min():.4g} to {extent.high.max():.4g}"
    if seen and declared and seen != declared and (seen != "beta" or extent.present.sum() >= MIN_VALUES):
        raise InputError(f"--scale is {declared}, but {span}, which resemble {WORDS[seen]}.")
    scale = declared or seen
    if scale is None and extent.above_100.sum() > STRAY * extent.present.sum():
        raise InputError(f"{span}, which resemble raw intensities. Compute beta values first, with sesame or minfi.")
    if scale is None:
        raise InputError(f"{span}, which do not show their scale. Give --scale m or --scale percent.")
    problems = Problems()
    least, most = RANGES[scale]
    beyond = (extent.low < least - ROUNDING) | (extent.high > most + ROUNDING)
    if beyond.any():
        problems.add_some(matrix.name, _strays(matrix, scale, np.flatnonzero(beyond)), 0)
    within_unit = (extent.negative + extent.above_1 == 0) & (extent.present >= MIN_VALUES) & (extent.high > 0)
    if scale != "beta" and within_unit.any():
        names = listed([matrix.samples[i] for i in np.flatnonzero(within_unit).tolist()])
        problems.append(f"{matrix.name} holds {WORDS[scale]}, but the values of {names} resemble beta values.")
    problems.stop()
    return scale


def _strays(matrix: Matrix, scale: str, columns: Array) -> Iterator[str]:
    least, most = RANGES[scale]
    step = 1 + 2**22 // len(matrix.samples)
    for first in range(0, len(matrix.keys), step):
        values = matrix.rows(np.arange(first, min(first + step, len(matrix.keys))))[:, columns]
        stray = (values < least - ROUNDING) | (values > most + ROUNDING)
        if scale == "m":  # a beta of 0 or 1, which is clipped as usual
            stray &= np.isfinite(values)
        for row, column in np.argwhere(stray):
            key = matrix.keys.slice(first + row, 1).to_pylist()[0]
            line = key.pop("line")
            yield (
                f"{matrix.name}{f', row {line}' if line else ''}: sample {quoted(matrix.samples[columns[column]])} has "
                f"{values[row, column]:g} at {':'.join(key.values())}, outside {least} to {most} for {WORDS[scale]}."
            )
