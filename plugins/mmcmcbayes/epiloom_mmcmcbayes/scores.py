"""Each CpG's values as normal scores, found without the groups' labels.

Under the null every sample then has the same distribution at every CpG, whatever its outliers, ties,
missing values or coverage. The random numbers that this takes depend only on the seed, the CpG's position
and the sample's name.
"""

from zlib import crc32

import numpy as np
from scipy.special import ndtri

from epiloom import Array, Block
from epiloom.compiled import kernel
from epiloom.stats.hashing import uniform as hashed
from epiloom_mmcmcbayes.comparison import residuals

DEEPEST = 200  # reads beyond these add nothing to a rank


def normal_scores(block: Block, samples: list[str], nuisance: Array, seed: int) -> Array:
    """CpGs by samples. `nuisance` is an orthonormal basis of the intercept, covariates and batches."""
    names = np.array([crc32(name.encode(), seed) for name in samples], dtype=np.uint64)
    uniform = _uniforms(block.sites["pos"].to_numpy().astype(np.uint64), names)
    missing = np.isnan(block.values)
    adjust = nuisance.shape[1] > 1
    if block.coverage is None:
        values = block.m()
        values += 1e-9 * uniform  # tied values would pass for a group with no variance
    else:
        beta, coverage = block.beta(), block.coverage.astype(np.float64)
        values = _count_quantiles(beta, coverage, *_beta_binomials(beta, coverage), uniform)
        values = ndtri(values) if adjust else values
    if adjust:
        values = _observed_residuals(values, missing, nuisance)
    values[missing] = np.inf
    sizes, size = np.unique(len(samples) - missing.sum(axis=1), return_inverse=True)
    expected = ndtri((np.arange(len(samples)) + 0.625) / (sizes[:, None] + 0.25))
    _place(values, np.argsort(values, axis=1), expected, size)
    values[missing] = ndtri(uniform[missing])
    return values


def loadings(block: Block) -> Array:
    """How closely each score follows its sample's true methylation: 0 where missing, and less for fewer reads."""
    observed = ~np.isnan(block.values)
    if block.coverage is None:
        return observed.astype(np.float64)
    coverage = np.maximum(block.coverage, 1.0, dtype=np.float64)
    dispersion = _beta_binomials(block.beta(), coverage)[1][:, None]
    return observed * np.sqrt(dispersion / (dispersion + (1 - dispersion) / coverage))


def _observed_residuals(values: Array, missing: Array, nuisance: Array) -> Array:
    """Residuals of the observed values: the missing ones are moved on to the fit, a few times over."""
    rows = np.flatnonzero(missing.any(axis=1))
    holed, holes = values[rows], missing[rows]
    holed = np.where(holes, np.nanmean(holed, axis=1, keepdims=True), holed)
    for _ in range(4):
        holed -= holes * residuals(holed, nuisance)
    values[rows] = holed
    return residuals(values, nuisance)


@kernel
def _place(scores: Array, order: Array, expected: Array, size: Array) -> None:
    for row in range(len(scores)):
        for rank in range(scores.shape[1]):
            scores[row, order[row, rank]] = expected[size[row], rank]


@kernel
def _uniforms(positions: Array, names: Array) -> Array:
    """A number strictly between 0 and 1 for each position and name, from the SplitMix64 hash."""
    uniform = np.empty((len(positions), len(names)))
    for row in range(len(positions)):
        for column in range(len(names)):
            uniform[row, column] = hashed((names[column] << np.uint64(32)) + positions[row])
    return uniform


@kernel
def _count_quantiles(beta: Array, coverage: Array, mean: Array, dispersion: Array, uniform: Array) -> Array:
    """Randomised quantiles of the read counts under each CpG's beta-binomial (Dunn and Smyth's residuals).

    Ranks of the fractions themselves would put shallow samples at the extremes.
    """
    quantiles = np.full(beta.shape, np.nan)
    for row in range(len(beta)):
        a, b = mean[row] * (1 / dispersion[row] - 1), (1 - mean[row]) * (1 / dispersion[row] - 1)
        for i in range(beta.shape[1]):
            if np.isnan(beta[row, i]):
                continue
            reads = int(min(max(coverage[row, i], 1), DEEPEST))
            methylated = round(beta[row, i] * reads)
            mass, total, below = 1.0, 0.0, 0.0
            for k in range(reads + 1):
                if k == methylated:
                    below = total + uniform[row, i] * mass
                total += mass
                mass *= (reads - k) * (k + a) / ((k + 1) * (reads - k - 1 + b))
            quantiles[row, i] = min(max(below / total, 1e-15), 1 - 1e-15)
    return quantiles


@kernel
def _beta_binomials(beta: Array, coverage: Array) -> tuple[Array, Array]:
    """Each CpG's mean and dispersion, by moments."""
    means, dispersions = np.empty(len(beta)), np.empty(len(beta))
    for row in range(len(beta)):
        n, total, squares, sampling = 0, 0.0, 0.0, 0.0
        for i in range(beta.shape[1]):
            if not np.isnan(beta[row, i]):
                n += 1
                total += beta[row, i]
                squares += beta[row, i] ** 2
                sampling += 1 / max(coverage[row, i], 1)
        means[row] = min(max(total / n, 1e-4), 1 - 1e-4)
        variance = (squares - total**2 / n) / (n - 1) / (means[row] * (1 - means[row]))
        dispersions[row] = min(max((variance - sampling / n) / max(1 - sampling / n, 0.01), 0.005), 0.9)
    return means, dispersions
