"""Telling beta values from M-values and percentages, and refusing what is none of them."""

from collections.abc import Iterator

import numpy as np

from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.readers.extent import STRAY
from epiloom.readers.matrix import Matrix
from epiloom.support.problems import Problems, listed, quoted

WORDS = {"beta": "beta values", "m": "M-values", "percent": "percentages"}
ROUNDING = 1e-6
RANGES = {"beta": (0, 1), "percent": (0, 100), "m": (-60, 60)}  # no double below 1 has a larger M-value
MIN_VALUES = 50  # to judge one sample by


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
