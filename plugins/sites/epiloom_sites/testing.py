"""From fits to t statistics: what the rows have in common, and the test that each then gets."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from epiloom import Array, Arrays
from epiloom.stats.moderation import limma_prior, posterior, unbiased_logs, variance_prior
from epiloom_sites.fitting import Model
from epiloom_sites.shuffles import is_small
from epiloom_sites.values import Values

NO_VARIANCE = 1e-18  # rounding error
FLOOR = 0.02  # of the median: smaller variances come from ties, and would make the prior seem wider than it is
# The most that a prior may count for, where shuffles check the far tail and where they do not. Reads' noise makes most
# variances alike, and a strong prior would then take a genetic variant's chance split for an effect.
MOST_DF, MOST_UNCHECKED = 50.0, 10.0
FOR_TREND = 500  # rows
DEGREE = 3
RATIO_DF = 6.0  # how far the usual ratio of variances speaks for a row's own
# A prior is one row of numbers: the two of `usual_ratios`, the degrees of freedom, the range of the trend, and the
# polynomial that gives the logarithm of the scale.
NO_PRIOR = np.array([1.0, 1.0, *np.zeros(DEGREE + 4)])


class Test(NamedTuple):
    t: Array
    df: Array
    sd: Array  # the score over t: what turns a unit error into the standard error


def statistics(model: Model, values: Values) -> Arrays:
    """The fit, with `score` (the effect over its unit error) and `trend`. All are rows by contrasts."""
    fit = model.fit(values.y, values.weights)
    score = fit["effect"] / fit["unit_se"]
    score[(fit["variance"] < NO_VARIANCE) & (score**2 < NO_VARIANCE)] = np.nan
    trend = np.broadcast_to(values.trend[:, None], score.shape)
    return fit | {"score": score, "skew": fit["skew"] * values.skew[:, None], "trend": trend}


def learn_prior(rows: Arrays) -> Array:
    """From one contrast's rows. The scale follows the trend where there are rows enough to see it."""
    known = np.isfinite(rows["score"])
    variance, df, trend = (rows[name][known].astype(float) for name in ("variance", "df", "trend"))
    if not (variance > NO_VARIANCE).any():
        return NO_PRIOR
    variance = np.maximum(variance, FLOOR * np.median(variance[variance > NO_VARIANCE]))
    low, high = np.quantile(trend, [0.005, 0.995])
    curve = np.zeros(DEGREE + 1)
    powers = polynomial.polyvander(np.clip(trend, low, high), DEGREE)
    if len(variance) >= FOR_TREND:
        curve = np.linalg.lstsq(powers, unbiased_logs(variance, df))[0]
    most = MOST_DF if is_small(df.max()) else MOST_UNCHECKED
    scale, prior_df = variance_prior(variance / np.exp(powers @ curve), df, most)
    curve[0] += np.log(scale)
    return np.array([*usual_ratios(rows), prior_df, low, high, *curve])


def usual_ratios(rows: Arrays) -> tuple[float, float]:
    """Over all rows, how much more than the rest the samples that carry the contrast vary. Less is not counted on.

    The first factor comes from the design. The second is the error of the weights, which matters where depth is uneven.
    """
    known = np.isfinite(rows["score"] + rows["ratio"] + rows["weighted_ratio"])
    plain, weighted = (rows[name][known].sum(dtype=float) + 1e-9 for name in ("ratio", "weighted_ratio"))
    return max(plain / max(known.sum(), 1), 1), max(weighted / plain, 1)


def calibrated(rows: Arrays, prior: Array) -> Test:
    """One contrast's test: the weaker of a pooled test and a robust one.

    The pooled test fails when a few samples carry the contrast and vary more than the rest. The robust one fails when
    they happen to vary less. In two equal groups they are the same test. `prior` may have a column for each row.
    """
    score, variance, df, ratio, noise, skew, trend = (
        rows[name].astype(float) for name in ("score", "variance", "df", "ratio", "ratio_noise", "skew", "trend")
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.exp(polynomial.polyval(np.clip(trend, prior[3], prior[4]), prior[5:], tensor=False))
        variance, df = posterior(variance, df, scale, prior[2])
        variance *= prior[1]
        own = 1 / (1 + noise * RATIO_DF)
        ratio, noise = own * ratio + (1 - own) * prior[0], own * noise
        pooled = np.sqrt(np.where((variance > NO_VARIANCE) & ~np.isnan(noise), variance, np.nan))
        robust, robust_df = pooled * np.sqrt(ratio), 1 / (noise + 1 / df)
        use_robust = strength(score / robust, robust_df) < strength(score / pooled, df)
        sd = np.where(use_robust, robust, pooled)
        sd *= _widening(score / sd * skew)
        return Test(score / sd, np.where(use_robust, robust_df, df), sd)


def published_prior(rows: Arrays) -> Array:
    """limma's scale and degrees of freedom, and the sum of all rows' degrees, beyond which it never goes."""
    variance, df = rows["variance"].astype(float), rows["df"].astype(float)
    return np.array([*limma_prior(variance, df), np.nansum(df)])


def published(rows: Arrays, prior: Array) -> Test:
    """limma's moderated t."""
    variance, df = posterior(rows["variance"].astype(float), rows["df"].astype(float), prior[0], prior[1])
    sd = np.sqrt(np.where(variance > NO_VARIANCE, variance, np.nan))
    return Test(rows["score"] / sd, np.minimum(df, prior[2]), sd)


def strength(t: Array, df: Array) -> Array:
    """Nearly the square of the normal deviate with the same tail (Wallace 1959), for a fraction of its cost."""
    return (df - 0.5).clip(min=df / 2) * np.log1p(t**2 / df)


def _widening(excess: Array) -> Array:
    """A few reads of the rarer kind in the shallower group are far likelier than a normal tail says.

    `excess` is t times the effect's skewness. Where that is positive, the error widens until t is the root of the
    deviance of a Poisson count that is as skewed.
    """
    factor = np.ones(len(excess))
    rows = np.flatnonzero(excess > 1e-4)
    excess = excess[rows]
    factor[rows] = excess / np.sqrt(2 * ((1 + excess) * np.log1p(excess) - excess))
    return factor


def column(rows: Arrays, contrast: int, which: Array | slice = slice(None)) -> Arrays:
    """One contrast's part of `statistics`."""
    return {name: values[which, contrast] for name, values in rows.items()}
