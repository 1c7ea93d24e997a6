"""Empirical-Bayes variances for a moderated t (Smyth 2004). A prior is a scale and its degrees of freedom."""

import numpy as np
from scipy.special import digamma, polygamma

from epiloom.data import Array

LIMMA_FLOOR = 1e-5  # of the median variance


def variance_prior(variance: Array, df: Array, most_df: float) -> tuple[float, float]:
    """The prior, from the moments of the variances' logarithms.

    It never gets more than `most_df`, nor more than a few variances can support.
    """
    known = (variance > 0) & (df > 0)
    if known.sum() < 3:
        return 1.0, 0.0
    mean, prior_df = _log_moments(variance[known], df[known])
    prior_df = min(prior_df, most_df, int(known.sum()) - 2)
    return float(np.exp(mean - _log_bias(prior_df))), prior_df


def limma_prior(variance: Array, df: Array) -> tuple[float, float]:
    """The prior as limma finds it: tiny variances count, and the degrees of freedom may be infinite."""
    known = (variance >= 0) & (df > 0)
    if known.sum() < 2:
        return 1.0, 0.0
    variance = np.maximum(variance[known], LIMMA_FLOOR * (np.median(variance[known]) or 1))
    mean, prior_df = _log_moments(variance, df[known])
    return float(variance.mean() if np.isinf(prior_df) else np.exp(mean - _log_bias(prior_df))), prior_df


def posterior(variance: Array, df: Array, scale: Array | float, prior_df: float) -> tuple[Array, Array]:
    """Each variance drawn towards the prior's scale, with its larger degrees of freedom."""
    own = df / (df + prior_df)
    return own * variance + (1 - own) * scale, df + prior_df


def moderate(variance: Array, df: Array, most_df: float) -> tuple[Array, Array]:
    """Each variance drawn towards the others, with its larger degrees of freedom."""
    return posterior(variance, df, *variance_prior(variance, df, most_df))


def unbiased_logs(variance: Array, df: Array) -> Array:
    """Estimates of the true variances' logarithms."""
    distinct, which = np.unique(df, return_inverse=True)
    return np.log(variance) + _log_bias(distinct)[which]


def _log_bias(df: Array | float) -> Array:
    """How far the logarithm of a chi-square over its degrees of freedom falls short of 0, on average."""
    return np.log(df / 2) - digamma(df / 2)


def _log_moments(variance: Array, df: Array) -> tuple[float, float]:
    """The mean log variance, and the degrees of freedom that explain the spread beyond sampling error."""
    logs = unbiased_logs(variance, df)
    distinct, count = np.unique(df, return_counts=True)
    excess = logs.var(ddof=1) - np.average(polygamma(1, distinct / 2), weights=count)
    if excess < 1e-9:
        return logs.mean(), np.inf
    half = 0.5 + 1 / excess
    for _ in range(50):  # Newton's steps on 1 / trigamma, which is nearly a line
        trigamma = polygamma(1, half)
        step = trigamma * (1 - trigamma / excess) / polygamma(2, half)
        half += step
        if abs(step) < 1e-12 * half:
            break
    return logs.mean(), float(2 * half)
