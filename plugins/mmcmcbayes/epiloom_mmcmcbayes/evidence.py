"""A window's Bayes factor: the mean of three, each of which averages 1 on real data where the groups are alike."""

import numpy as np
from scipy.special import logsumexp, ndtri, stdtrit

from epiloom import Array, Block, Design
from epiloom.stats.pvalues import skewed_t_test, t_test
from epiloom.stats.regions import regress_regions
from epiloom.stats.regression import Regression, regress
from epiloom_mmcmcbayes.asgn import log_shape_factor
from epiloom_mmcmcbayes.comparison import Comparison, log_shift_factor

MAX_SKEW, MAX_KURTOSIS = 0.5, 3.0
SHIFT_VARIANCES = np.array([15.0, 50.0, 500.0])  # of a true effect in standard errors, each as likely


def log_evidence(windows: Block, scores: Array, design: Design, comparison: Comparison) -> Array:
    """For each of `windows.regions`, whose samples' summed normal scores are a row of `scores`.

    1. Any difference in distribution.
    2. A shift in the scores, which has the most power in heavy-tailed data.
    3. A shift in the M-values, since the ranks of a few samples can hold little evidence.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        factors = [
            log_bayes_factors(_without_outliers(scores), comparison),
            _shift_in_scores(regress(scores, design.x, np.array([1]), design.subject), comparison.df),
            _shift_in_values(regress_regions(windows, design)),
        ]
    return logsumexp(factors, axis=0) - np.log(len(factors))


def _without_outliers(scores: Array) -> Array:
    """Skewed or heavy-tailed rows as normal scores again, without the groups' labels.

    A few samples that stand out at every CpG, as cell mix makes them, lie far out in a sum. Should they fall in one
    group, they would pass for a difference in spread.
    """
    z = scores - scores.mean(axis=1, keepdims=True)
    z /= np.maximum(z.std(axis=1, keepdims=True), 1e-12)
    tame = (np.abs((z**3).mean(axis=1)) <= MAX_SKEW) & ((z**4).mean(axis=1) <= MAX_KURTOSIS)
    ranks = scores.argsort(axis=1).argsort(axis=1)
    return np.where(tame[:, None], scores, ndtri((ranks + 0.625) / (scores.shape[1] + 0.25)))


def log_bayes_factors(y: Array, comparison: Comparison) -> Array:
    """Separate against common alpha-skew distributions, for each row of y.

    This is the normal model's Bayes factor, times what a free alpha adds to each marginal likelihood.
    """
    z = comparison.adjusted(y)
    z -= z.mean(axis=1, keepdims=True)
    z /= np.maximum(z.std(axis=1, keepdims=True), 1e-12)
    case = comparison.case
    shape = [log_shape_factor(row[case]) + log_shape_factor(row[~case]) - log_shape_factor(row) for row in z]
    return comparison.log_factor(y) + np.array(shape) * comparison.sizes.sum() / len(case)


def _shift_in_scores(fit: Regression, df: float) -> Array:
    """Scores are bounded, so the larger of the two errors is guard enough, and a small group keeps its power."""
    return _log_shift(fit.effect / np.maximum(fit.se, fit.robust_se), df)


def _shift_in_values(fit: Regression) -> Array:
    """From the more cautious of the pooled and the robust test."""
    robust = skewed_t_test(fit.effect / fit.robust_se, fit.robust_df, fit.skew)
    p = np.maximum(t_test(fit.effect / fit.se, fit.df), robust)
    return _log_shift(stdtrit(fit.robust_df, p / 2), fit.robust_df)


def _log_shift(t: Array, df: Array | float) -> Array:
    """A window that cannot be fitted gives no evidence."""
    factors = log_shift_factor.py_func(np.minimum(t**2, 1e30), df, SHIFT_VARIANCES)  # type: ignore[attr-defined]
    return np.nan_to_num(logsumexp(factors, axis=1) - np.log(len(SHIFT_VARIANCES)))
