"""Sex from the X chromosome: islands that are unmethylated in males are half methylated in females."""

from dataclasses import dataclass

import numpy as np

from epiloom import Array

MIN_MARKERS = 10
TYPICAL_MALE, TYPICAL_FEMALE = 0.12, 0.45  # stand in for a sex that the controls lack
CLEAR = 0.3  # a sample this near to one sex, on a scale from 0 to 1, reads as that sex


@dataclass(frozen=True)
class Markers:
    key: Array
    male: Array  # typical beta
    female: Array


def find_markers(keys: Array, beta: Array, female: Array) -> Markers:
    """The X probes that tell these controls' sexes apart. Medians keep a few wrong labels from mattering."""
    both = min(np.sum(female == 0), np.sum(female == 1)) >= 3
    if both:
        low, high = _typical(beta[:, female == 0]), _typical(beta[:, female == 1])
    elif np.sum(female == 1) > np.sum(female == 0):
        high = _typical(beta[:, female == 1])
        low = np.where(high < 0.6, TYPICAL_MALE, np.nan)
    else:
        low = _typical(beta[:, female == 0])
        high = np.full(len(keys), TYPICAL_FEMALE)
    chosen = (low < 0.25) & (high - low > 0.25)
    chosen &= chosen.sum() >= MIN_MARKERS
    return Markers(keys[chosen], low[chosen], high[chosen])


def guess_sexes(beta: Array) -> Array:
    """A first guess with no labels to learn from: whether more X probes are intermediate or unmethylated."""
    return (((beta > 0.3) & (beta < 0.7)).sum(axis=0) > 1.5 * (beta < 0.2).sum(axis=0)).astype(float)


def read_sex(markers: Markers, beta: Array) -> float:
    """1 for female, 0 for male, 0.5 for neither, and NaN when too few markers were measured."""
    position = (beta - markers.male) / (markers.female - markers.male)
    if np.isfinite(position).sum() < MIN_MARKERS:
        return np.nan
    middle = np.nanmedian(position)
    return 0.0 if middle < CLEAR else 1.0 if middle > 1 - CLEAR else 0.5


def sex_name(female: float) -> str:
    return {0: "male", 1: "female", 0.5: "neither clearly male nor female"}.get(female, "unknown")


def _typical(beta: Array) -> Array:
    """Each row's median, rounded to a step far coarser than a measurement, so that it is nobody's own value."""
    middle = np.full(len(beta), np.nan)
    measured = np.isfinite(beta).any(axis=1)
    if measured.any():
        middle[measured] = np.nanmedian(beta[measured], axis=1)
    return np.round(middle * 20) / 20
