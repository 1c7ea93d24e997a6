"""A clock's readings, and how they compare with the sheet's ages."""

import numpy as np
import pandas as pd

from epiloom import Array

MIN_COHORT = 6  # samples of known age, below which a cohort cannot be its own standard


def filled(beta: Array, fill: Array) -> Array:
    """A missing value takes its probe's mean in the cohort, and an absent probe its `fill`.

    A probe without a fill takes the mean of all the others, which moves every sample's sum alike.
    """
    seen = ~np.isnan(beta)
    count = seen.sum(axis=1)
    mean = np.where(count > 0, beta.sum(axis=1, where=seen) / np.maximum(count, 1), fill)
    mean[np.isnan(mean)] = mean[count > 0].mean() if count.any() else 0
    return np.where(seen, beta, mean[:, None])


def acceleration(clock: Array, age: Array) -> Array:
    """The residual of the clock regressed on age, or in a small cohort their difference."""
    known = ~np.isnan(clock + age)
    if known.sum() < MIN_COHORT:
        return clock - age
    x = np.column_stack([np.ones(len(age)), age - age[known].mean()])
    return clock - x @ np.linalg.lstsq(x[known], clock[known])[0]


def offsets(ages: pd.DataFrame, age: Array) -> pd.Series:
    """By how much each clock misses the typical sample, as it does in another tissue; 0 in a small cohort."""
    gaps = ages.sub(age, axis="index")
    return gaps.median().where(gaps.count() >= MIN_COHORT, 0)


def age_gaps(ages: pd.DataFrame, age: Array) -> pd.Series:
    """Each sample's years beyond the sheet's age and the cohort's offset: the median over the clocks."""
    return (ages.sub(age, axis="index") - offsets(ages, age)).median(axis="columns").astype(float)
