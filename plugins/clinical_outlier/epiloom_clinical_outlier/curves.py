"""Mean and spread as smooth functions of age and sex, for many probes or loci at once.

The basis is orthonormal, so a penalised fit only shrinks each coefficient, and the evidence for a penalty is a sum.
Each row takes the penalty with the most evidence, under a prior that is learned across probes.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_clinical_outlier.basis import Basis

# Prior variances, per control and relative to the noise, among which a probe chooses.
TREND = SEX = (0, 0.05, 1, 100)
BEND = (0, 0.03, 0.3, 3, 30)
UNPENALISED = 1e6
SLOPES = 3  # the log variance follows the first columns: trend, sex and the broadest bend
MIN_FOR_SLOPES = 20
MIN_VALUES = 3
IMPUTATIONS = 10


@dataclass(frozen=True)
class Prior:
    controls: Array  # their number
    keep: Array  # penalties by columns: the share of a coefficient that survives
    cost: Array  # a row takes the penalty with the least cost times penalised sum of squares
    slope_mean: Array
    slope_variance: Array


@dataclass(frozen=True)
class Curves:
    """A row per probe or locus. `sigma` is NaN where the controls gave too few values, or only one value."""

    level: Array
    coefficients: Array
    sigma: Array
    slopes: Array
    penalty: Array
    count: Array

    def take(self, rows: Array | slice) -> Curves:
        return Curves(**{name: values[rows] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Expectation:
    """Rows by people."""

    mean: Array
    sigma: Array  # the fitted spread at that age and sex
    spread: Array  # the same, with the mean's uncertainty


def learn_prior(y: Array, basis: Basis, columns: Array, published: bool = False) -> Prior:
    """The prior that suits these probes (rows, by controls).

    The published one learns nothing: as in GAMLSS, trend and sex are unpenalised for both mean and spread.
    """
    n = len(columns)
    straight = [(UNPENALISED, UNPENALISED)] if published else list(product(TREND, SEX))
    grid = [[*pair, *[bend] * (len(basis.room) - 2)] for pair in straight for bend in BEND]
    variance = np.unique(n * np.array(grid) * basis.room, axis=0)
    keep, complexity = variance / (1 + variance), np.log1p(variance).sum(axis=1)
    weight, slope_mean, slope_variance = np.ones(len(keep)), np.zeros(SLOPES), np.zeros(SLOPES)

    def prior() -> Prior:
        cost = (complexity - 2 * np.log(weight)) / (n - 1)
        return Prior(np.array(n), keep, np.exp(cost - cost.min()), slope_mean, slope_variance)

    if published:
        slope_variance[:2] = UNPENALISED
        return prior()
    y = y[enough_values(y) & (np.fmax.reduce(y, axis=1) > np.fmin.reduce(y, axis=1))].astype(np.float64)
    centred = np.nan_to_num(y - np.nanmean(y, axis=1, keepdims=True))
    left = (centred**2).sum(axis=1, keepdims=True) - (centred @ columns) ** 2 @ keep.T
    weight = _mixture_weights(-((n - 1) * np.log(left) + complexity) / 2)
    if n >= MIN_FOR_SLOPES and len(y) >= 30:
        *_, slopes, noise = _fit_all(y, columns, prior())
        fitted = np.isfinite(noise).all(axis=1)
        slope_mean = slopes[fitted].mean(axis=0)
        slope_variance = np.maximum(slopes[fitted].var(axis=0) - noise[fitted].mean(axis=0), 0)
    return prior()


def enough_values(y: Array) -> Array:
    return np.isfinite(y).sum(axis=1) >= max(MIN_VALUES, y.shape[1] / 2)


def fit_curves(y: Array, columns: Array, prior: Prior) -> Curves:
    return Curves(*_fit_all(y, columns, prior)[:6])


def expect(curves: Curves, prior: Prior, columns: Array, own: Array | None = None) -> Expectation:
    """What the curves expect of these people.

    For controls, `own` holds the values that went into the fit. Each is then taken out of the mean and spread that
    it is compared with; the row's penalty and variance slopes stay as they were.
    """
    n = int(prior.controls)
    own = np.empty((0, 0)) if own is None else own
    return Expectation(
        *_expect(
            curves.level,
            curves.coefficients,
            curves.sigma,
            curves.slopes,
            curves.penalty,
            curves.count,
            columns,
            _leverage(prior, columns),
            np.sqrt(n) * columns[:, :SLOPES],
            n,
            np.ascontiguousarray(own, dtype=np.float32),
        )
    )


def degrees_of_freedom(curves: Curves, prior: Prior) -> Array:
    return np.maximum(curves.count - 1 - prior.keep.sum(axis=1)[curves.penalty], 1)


def _leverage(prior: Prior, columns: Array) -> Array:
    return 1 / prior.controls + np.einsum("kj,ij->ki", prior.keep, columns**2)


def _mixture_weights(log_evidence: Array) -> Array:
    """EM, with one imaginary probe for each penalty so that none is ruled out."""
    evidence = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True))
    weight = np.ones(evidence.shape[1])
    for _ in range(25):
        weight = 1 + weight * ((1 / (evidence @ weight)) @ evidence)
    return weight


def _fit_all(y: Array, columns: Array, prior: Prior) -> tuple[Array, ...]:
    """The fields of `Curves`, then the unshrunk variance slopes and their sampling variances."""
    rows, width = len(y), columns.shape[1]
    out = (
        np.zeros(rows, np.float32),
        np.zeros((rows, width), np.float32),
        np.full(rows, np.nan, np.float32),
        np.zeros((rows, SLOPES), np.float32),
        np.zeros(rows, np.uint8),
        np.zeros(rows, np.int32),
        np.zeros((rows, SLOPES)),
        np.full((rows, SLOPES), np.nan),
    )
    _fit(
        np.ascontiguousarray(y, dtype=np.float32),
        np.array(columns),
        np.array(prior.keep),
        np.array(prior.cost),
        1 / np.maximum(1 - _leverage(prior, columns), 0.05),
        np.array([prior.slope_mean, prior.slope_variance]),
        *out,
    )
    return out


@kernel
def _fit(
    y: Array,
    columns: Array,
    keep: Array,
    cost: Array,
    inflation: Array,
    slope_prior: Array,
    level: Array,
    coefficients: Array,
    sigma: Array,
    slopes: Array,
    penalty: Array,
    count: Array,
    raw_slopes: Array,
    noise: Array,
) -> None:
    n, width = columns.shape
    across, keep_across = columns.T.copy(), keep.T.copy()  # so that every inner loop runs along memory
    filled, fitted, square = np.empty(n), np.empty(n), np.empty(n)
    projection, left = np.empty(width), np.empty(len(cost))
    for row in range(len(y)):
        values = y[row]
        seen, mean = 0, 0.0
        for i in range(n):
            if not np.isnan(values[i]):
                seen += 1
                mean += values[i]
        if seen < MIN_VALUES or 2 * seen < n:
            continue
        mean /= seen
        fitted[:] = mean

        # Missing values are filled from the fit until it is the fit to the others alone.
        best = 0
        for _ in range(1 if seen == n else IMPUTATIONS):
            mean, total = 0.0, 0.0
            for i in range(n):
                filled[i] = fitted[i] if np.isnan(values[i]) else values[i]
                mean += filled[i]
            mean /= n
            projection[:] = 0
            for i in range(n):
                centred = filled[i] - mean
                total += centred * centred
                for j in range(width):
                    projection[j] += centred * columns[i, j]
            left[:] = total
            for j in range(width):
                explained = projection[j] ** 2
                for k in range(len(cost)):
                    left[k] -= keep_across[j, k] * explained
            best = 0
            for k in range(len(cost)):
                if left[k] * cost[k] < left[best] * cost[best]:
                    best = k
            fitted[:] = mean
            for j in range(width):
                coefficient = keep[best, j] * projection[j]
                coefficients[row, j] = coefficient
                if coefficient != 0:
                    for i in range(n):
                        fitted[i] += coefficient * across[j, i]

        typical = 0.0
        for i in range(n):
            square[i] = 0.0 if np.isnan(values[i]) else (values[i] - fitted[i]) ** 2
            typical += square[i] * inflation[best, i] / seen
        if typical < 1e-12:
            continue

        # One scoring step for the log variance. Its sandwich variance keeps a lone outlier from tilting the spread.
        fitted[:] = 0
        for j in range(SLOPES):
            step, scatter = 0.0, 0.0
            for i in range(n):
                if square[i] > 0:
                    score = (square[i] * inflation[best, i] / typical - 1) * across[j, i]
                    step += score
                    scatter += score * score
            raw_slopes[row, j] = step * np.sqrt(n) / seen
            noise[row, j] = max(scatter * n / seen, 1.0) / seen
            trust = slope_prior[1, j] / (slope_prior[1, j] + noise[row, j])
            slopes[row, j] = slope_prior[0, j] + trust * (raw_slopes[row, j] - slope_prior[0, j])
            slope = slopes[row, j] * np.sqrt(n)
            for i in range(n):
                fitted[i] += slope * across[j, i]

        total = 0.0
        for j in range(width):
            total += keep[best, j] * (1 - keep[best, j]) * projection[j] ** 2
        for i in range(n):
            total += square[i] * _precision(fitted[i])
        level[row], sigma[row], penalty[row], count[row] = mean, np.sqrt(total / (seen - 1)), best, seen


@kernel
def _precision(log_ratio: float) -> float:
    """Relative to the typical one, from the log of the variances' ratio."""
    return np.exp(-min(max(log_ratio, -3.0), 3.0))


@kernel
def _expect(
    level: Array,
    coefficients: Array,
    sigma: Array,
    slopes: Array,
    penalty: Array,
    count: Array,
    columns: Array,
    leverage: Array,
    variance_columns: Array,
    controls: int,
    own: Array,
) -> tuple[Array, Array, Array]:
    shape = (len(level), len(columns))
    means, sigmas, spreads = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    for row in range(len(level)):
        for i in range(len(columns)):
            mean, log_ratio = float(level[row]), 0.0
            for j in range(columns.shape[1]):
                mean += coefficients[row, j] * columns[i, j]
            for j in range(SLOPES):
                log_ratio += slopes[row, j] * variance_columns[i, j]
            variance = sigma[row] ** 2 / _precision(log_ratio)
            h = leverage[penalty[row], i] * controls / count[row]
            if len(own) and not np.isnan(own[row, i]):
                h = min(h, 0.99)
                residual = (own[row, i] - mean) / (1 - h)
                others = variance * (count[row] - 1) - residual * residual * (1 - h)
                mean, variance, h = own[row, i] - residual, max(others, 1e-4 * variance) / (count[row] - 2), h / (1 - h)
            means[row, i], sigmas[row, i], spreads[row, i] = mean, np.sqrt(variance), np.sqrt(variance * (1 + h))
    return means, sigmas, spreads
