"""Empirical-Bayes variances for a moderated t (Smyth 2004)."""

import numpy as np
from scipy.special import digamma, polygamma

from epiloom.data import Array


def variance_prior(variance: Array, df: Array, most_df: float) -> tuple[float, float]:
    """The scale and degrees of freedom of the variances' prior, from the moments of their logarithms.

    The prior never gets more than `most_df`, nor more than a few variances can support.
    """
    known = (variance > 0) & (df > 0)
    if known.sum() < 3:
        return 1.0, 0.0
    half, which = np.unique(df[known] / 2, return_inverse=True)
    logs = np.log(variance[known]) - (digamma(half) - np.log(half))[which]
    excess = logs.var(ddof=1) - polygamma(1, half)[which].mean()
    grid = min(most_df, int(known.sum()) - 2) / 2 * np.geomspace(1, 0.001, 2000)
    prior = float(np.interp(excess, polygamma(1, grid), grid))
    return float(np.exp(logs.mean() + digamma(prior) - np.log(prior))), 2 * prior


def moderate(variance: Array, df: Array, most_df: float) -> tuple[Array, Array]:
    """Each variance drawn towards the others, with its larger degrees of freedom."""
    scale, prior_df = variance_prior(variance, df, most_df)
    return (df * variance + prior_df * scale) / (df + prior_df), df + prior_df
