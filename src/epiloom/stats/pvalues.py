"""Tail probabilities that stay accurate when they are tiny."""

import numpy as np
from scipy.special import stdtr

from epiloom.data import Array

SMALLEST = 1e-300  # no p-value is 0, so that each has a logarithm
MIN_SHARE = 0.85  # of t that a correction for skew leaves: the formula is for moderate t, and would flatten a large one


def t_test(t: Array, df: Array | float) -> Array:
    """Two-sided p-values. Infinite degrees of freedom give the normal tail."""
    return np.maximum(2 * stdtr(df, -np.abs(t)), SMALLEST)


def skewed_t_test(t: Array, df: Array | float, skew: Array) -> Array:
    """`t_test` for an estimate with this skewness.

    A group that happens to miss the long tail has both a shifted mean and a small variance, so t is too often far out
    on the other side. Hall's (1992) transformation corrects that side; the other is left cautious.
    """
    corrected = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
    return t_test(np.clip(corrected * np.sign(t), MIN_SHARE * np.abs(t), np.abs(t)), df)


def cauchy_combination(*p_values: Array) -> Array:
    """Liu and Xie's combination of dependent tests, with equal weights. A missing p is left out."""
    p = np.maximum(p_values, SMALLEST)
    known = ~np.isnan(p)
    # The cotangent, since the usual tan((1/2 - p) pi) rounds every p below 1e-16 to the same value.
    total = np.where(known, 1 / np.tan(np.pi * p), 0).sum(axis=0)
    return np.where(known.any(axis=0), np.arctan2(known.sum(axis=0), total) / np.pi, np.nan)
