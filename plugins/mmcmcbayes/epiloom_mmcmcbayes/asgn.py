"""The normalised alpha-skew model of standardised values: its density, marginal likelihood and posterior.

The parameters are the shape `alpha`, the mean and the standard deviation. The posterior can have several
modes, so it is summed over a lattice that grows to wherever the mass lies. Nothing here is random.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from epiloom import Array, InputError
from epiloom.compiled import kernel, summing_kernel

# Priors: alpha ~ N(0, ALPHA_VARIANCE), sd^2 ~ InverseGamma(1, SCALE), mean ~ N(0, MEAN_VARIANCE * sd^2).
ALPHA_VARIANCE = 4.0
SCALE = 0.25
MEAN_VARIANCE = 2.0
PARAMETERS = ["alpha", "mean", "sd"]
DEPTH = 9.0  # the lattice grows until its edges lie this far below the highest log density
LOG_2PI = math.log(2 * math.pi)


@dataclass(frozen=True)
class Fit:
    log_marginal: float  # natural log
    estimates: Array  # alpha, mean and sd by posterior mean and 95% limits
    draws: Array  # evenly spaced draws from the posterior, by alpha, mean and sd

    @property
    def summary(self) -> pd.DataFrame:
        return pd.DataFrame(self.estimates, PARAMETERS, ["mean", "low", "high"])

    def density(self, y: ArrayLike) -> Array:
        """The posterior predictive density at `y`."""
        return density(np.asarray(y, dtype=float)[..., None], *self.draws.T).mean(axis=-1)


def density(y: Array, alpha: Array | float, mean: Array | float, sd: Array | float) -> Array:
    centre, spread = moments.py_func(alpha)  # type: ignore[attr-defined]
    z = centre + spread * (y - mean) / sd
    return ((1 - alpha * z) ** 2 + 1) / (2 + alpha**2) * np.exp(-(z**2 + LOG_2PI) / 2) * spread / sd


def fit_asgn(y: ArrayLike, centre: float | None = None, scale: float | None = None) -> Fit:
    """Fit one sample of values, such as a group's regional means. Missing values are left out.

    The priors apply to `(y - centre) / scale`, by default the values' own mean and standard deviation.
    Results are on the scale of `y`.
    """
    values, centre, scale = standardise(y, centre, scale)
    lattice = _lattice(values, 0.8)
    log_marginal = _log_sum(lattice[:, 3])
    weights = np.exp(lattice[:, 3] - log_marginal)
    points = lattice[:, 0], centre + scale * lattice[:, 1], scale * lattice[:, 2]
    estimates = np.array([[weights @ column, *_interval(column, weights)] for column in points])
    drawn = np.searchsorted(np.cumsum(weights), (np.arange(400) + 0.5) / 400)
    draws = np.column_stack([column[drawn] for column in points])
    return Fit(log_marginal - len(values) * math.log(scale), estimates, draws)


def standardise(y: ArrayLike, centre: float | None, scale: float | None) -> tuple[Array, float, float]:
    values = np.asarray(y, dtype=float).ravel()
    values = values[~np.isnan(values)]
    if len(values) < 2 or not np.isfinite(values).all():
        raise InputError("A fit needs at least 2 values, none of them infinite.")
    centre = values.mean() if centre is None else centre
    scale = values.std() if scale is None else scale
    if not 1e-12 * abs(centre) < scale < np.inf:
        raise InputError("A fit needs values that differ, or a positive scale.")
    standard = (values - centre) / scale
    if np.mean(standard**2) > 100**2:
        raise InputError("The priors suit values within a few times `scale` of `centre`; these lie over 100 away.")
    return standard, centre, scale


def _interval(values: Array, weights: Array) -> Array:
    """Equal-tailed 95% limits. A lattice point stands for its cell, so half its weight lies on each side."""
    bins = ((values - values.min()) * (2000 / np.ptp(values))).astype(np.int64)
    mass, moment = np.bincount(bins, weights), np.bincount(bins, weights * values)
    mass, moment = mass[mass > 0], moment[mass > 0]
    return np.interp([0.025, 0.975], np.cumsum(mass) - mass / 2, moment / mass)


@kernel
def log_shape_factor(y: Array) -> float:
    """The log ratio of the marginal likelihood to that of the normal model, in which alpha is 0."""
    n = len(y)
    normal = log_normal_constant(n) - (1 + n / 2) * math.log(posterior_scale(n, y.mean() ** 2, n * y.var()))
    return _log_sum(_lattice(y, 1.0)[:, 3]) - normal


@kernel
def posterior_scale(n: float, squared_mean: float, squares: float) -> float:
    """The scale of the variance's inverse-gamma posterior, at alpha = 0."""
    return SCALE + (squares + n * squared_mean / (1 + MEAN_VARIANCE * n)) / 2


@kernel
def log_normal_constant(n: float) -> float:
    """The part of the normal model's log marginal likelihood that does not depend on the values."""
    return math.log(SCALE) + math.lgamma(1 + n / 2) - (n * LOG_2PI + math.log(1 + MEAN_VARIANCE * n)) / 2


@kernel
def moments(alpha: float) -> tuple[float, float]:
    """Mean and standard deviation of the standard alpha-skew normal."""
    centre = -2 * alpha / (2 + alpha**2)
    return centre, ((2 + 3 * alpha**2) / (2 + alpha**2) - centre**2) ** 0.5


@kernel
def _log_sum(terms: Array) -> float:
    top, total = terms.max(), 0.0
    for term in terms:
        total += math.exp(term - top)
    return top + math.log(total)


@summing_kernel
def log_skew_product(y: Array, offset: float, slope: float) -> float:
    """The sum of log((offset - slope * y)^2 + 1), with one logarithm for many terms."""
    total, product = 0.0, 1.0
    for start in range(0, len(y), 32):
        if product > 1e60:
            total, product = total + math.log(product), 1.0
        for i in range(min(32, len(y) - start)):
            product *= (offset - slope * y[np.uint64(start + i)]) ** 2 + 1
    return total + math.log(product)


@kernel
def _lattice(y: Array, step: float) -> Array:
    """Rows of alpha, mean, sd and log mass, whose masses add up to the marginal likelihood.

    Slices of equal asinh(alpha) are visited outwards from 0. In each, a box of means and log sds starts at
    the likeliest of a few guesses, and gains a line on any side that is still high or holds the slice's peak.
    """
    n, average, squares = len(y), y.mean(), len(y) * y.var()
    mean0 = n * average / (n + 1 / MEAN_VARIANCE)
    log_sd0 = math.log(posterior_scale(n, average**2, squares) / (1 + n / 2)) / 2
    d_alpha = step * min(0.2, 1 / math.sqrt(n))
    prior = math.log(2 * SCALE) - math.log(ALPHA_VARIANCE * MEAN_VARIANCE) / 2 - (n + 2) * LOG_2PI / 2

    def log_posterior(alpha: float, centre: float, spread: float, shift: float, log_sd: float) -> float:
        """The part that varies within a slice. The mean lies `shift` standard deviations from mean0."""
        precision = math.exp(-log_sd)
        mean, slope = mean0 + shift / precision, spread * precision
        return (
            log_skew_product(y, 1 - alpha * (centre - slope * mean), alpha * slope)
            - (slope**2 * squares + n * (centre + slope * (average - mean)) ** 2) / 2
            - (n + 2) * log_sd
            - (SCALE + mean**2 / (2 * MEAN_VARIANCE)) * precision**2
        )

    rows, count, best = np.empty((4096, 4)), 0, -np.inf
    box, edge = np.zeros(4, np.int64), np.zeros(4)  # lowest and highest shift, lowest and highest log sd
    for direction in (1, -1):
        index, peak, peak_shift, peak_log_sd = min(direction, 0), 0.0, 0.0, log_sd0
        while abs(index) * d_alpha < math.asinh(8) or peak > best - DEPTH:
            alpha = math.sinh(index * d_alpha)
            centre, spread = moments(alpha)
            if abs(alpha) > 1:
                # The density now has a dip, and every gap in the values that it could fill is a mode.
                peak = log_posterior(alpha, centre, spread, peak_shift, peak_log_sd)
                for guess in range(-5, 6):
                    mass = log_posterior(alpha, centre, spread, 0.15 * guess, log_sd0)
                    if mass > peak:
                        peak, peak_shift, peak_log_sd = mass, 0.15 * guess, log_sd0
            # A deeper dip pins the mean and the sd more tightly.
            d_shift = step * 1.2 / math.sqrt((n + 0.5) * (1 + 1.5 * abs(alpha)))
            d_log_sd = step * 0.85 / math.sqrt((n + 2) * (1 + 2 * alpha**2 / (2 + alpha**2)))
            cell = d_alpha * math.cosh(index * d_alpha) * d_shift * d_log_sd
            constant = prior + math.log(cell) + n * math.log(spread / (2 + alpha**2)) - alpha**2 / (2 * ALPHA_VARIANCE)

            stagger = index * 0.618 % 1 - 0.5  # slices out of step make smooth margins, and so steady quantiles
            box[0], box[1] = round(peak_shift / d_shift) + 1, round(peak_shift / d_shift)
            box[2] = box[3] = round((peak_log_sd - log_sd0) / d_log_sd)
            edge[:] = np.inf
            peak, side, settled = -np.inf, -1, 0
            while settled < 4:
                side, settled = (side + 1) % 4, settled + 1
                if edge[side] < min(best - DEPTH, peak):
                    continue
                box[side] += 1 if side % 2 else -1
                edge[side], settled, across = -np.inf, 0, 2 if side < 2 else 0
                for along in range(box[across], box[across + 1] + 1):
                    i, j = (box[side], along) if side < 2 else (along, box[side])
                    shift, log_sd = (i + stagger) * d_shift, log_sd0 + (j + stagger) * d_log_sd
                    mass = constant + log_posterior(alpha, centre, spread, shift, log_sd)
                    if mass > peak:
                        peak, peak_shift, peak_log_sd, best = mass, shift, log_sd, max(best, mass)
                    edge[side] = max(edge[side], mass)
                    for end in (across, across + 1):
                        if along == box[end]:
                            edge[end] = max(edge[end], mass)
                    if mass > best - DEPTH:
                        if count == len(rows):
                            rows = np.concatenate((rows, rows))
                        sd = math.exp(log_sd)
                        rows[count, 0], rows[count, 1] = alpha, mean0 + shift * sd
                        rows[count, 2], rows[count, 3] = sd, mass
                        count += 1
            index += direction
    return rows[:count]
