"""Total signals on a log scale, and the sex that they show."""

from itertools import pairwise

import numpy as np

from epiloom import Array, Design, InputError
from epiloom.stats.screens import Y, cells
from epiloom_copy_number.options import NAME

MAD = 1.4826  # turns a median absolute deviation into an SD
ONE_COPY = -0.5  # its usual log2 ratio to two, for when the controls are of one sex
MIN_ON_Y = 10  # probes
Y_PRESENT = -2.5  # Y's median log2 signal less the autosomes': about -1 in men, and -4.5 in women


def log_signal(intensity: Array | None) -> Array:
    if intensity is None:
        raise InputError(f"{NAME} needs the arrays' raw signals, which betas and read counts lack. Give IDAT files.")
    return np.log2(np.maximum(intensity, 1), dtype=np.float32)


def medians(values: Array, axis: int) -> Array:
    """Of the values that are there, and NaN where none is. Sorting is several times faster than np.nanmedian."""
    if not values.shape[axis]:
        return np.full(np.delete(values.shape, axis), np.nan)
    ordered, count = np.sort(values, axis=axis), np.isfinite(values).sum(axis=axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, middle, axis) for middle in ((count - 1) // 2, count // 2))
    return (low + high).squeeze(axis) / 2


def by_chromosome(keys: Array) -> list[slice]:
    edges = [*np.flatnonzero(np.diff(keys >> 32, prepend=-1)), len(keys)]
    return [slice(first, stop) for first, stop in pairwise(edges)]


def stated_male(design: Design) -> Array:
    """1 for male, 0 for female and NaN where the sheet does not say."""
    return np.array([{"M": 1, "F": 0}.get(cell or "", np.nan) for cell in cells(design, "sex")])


def has_y(keys: Array, centred: Array) -> Array:
    """1 or 0 for each column of log signals that are centred on the autosomes, and NaN without enough probes."""
    on_y = centred[keys >> 32 == Y]
    return np.where(np.isfinite(on_y).sum(axis=0) >= MIN_ON_Y, medians(on_y, 0) > Y_PRESENT, np.nan)
