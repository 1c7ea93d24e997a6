"""The two mixed models, fitted to many regions at once."""

from typing import NamedTuple

import numpy as np

from epiloom import Array
from epiloom.intervals import span_rows
from epiloom.stats.means import region_means
from epiloom_comethdmr.balanced import fit_balanced
from epiloom_comethdmr.newton import fit_unbalanced

# An iterative fit grows with the cube of the CpGs. Past this many, as only sequencing gives, neighbours are averaged.
MAX_CPGS = 64
BINS = 16


class Fit(NamedTuple):
    """Each is regions by contrasts, NaN where the model could not be fitted."""

    effect: Array
    se: Array
    df: Array  # Satterthwaite's
    slope_sd: Array  # of the CpGs' own effects about the region's
    reml: Array  # the criterion: -2 log restricted likelihood


def fit(m: Array, offsets: Array, x: Array, contrasts: int, random_slopes: bool, subject: Array | None = None) -> Fit:
    """REML fits of M ~ x + (1 | sample) [+ (phenotype | CpG)] [+ (1 | subject)].

    Region i is rows `offsets[i]` to `offsets[i + 1]` of `m`. `x` is the intercept, the contrasts, then the covariates.
    """
    q = 1 + contrasts if random_slopes else 0
    basis, triangle = np.linalg.qr(x)
    inverse = np.linalg.inv(triangle)[1 : 1 + contrasts]
    out, _ = _closed_form(m, offsets, basis, inverse, q)
    out[:, :, 4] += 2 * np.log(np.abs(np.diag(triangle))).sum()
    rest = np.flatnonzero((np.diff(offsets) > 1) & (np.isnan(out[:, 0, 0]) | (subject is not None)))
    if len(rest):
        rows, offsets = span_rows(offsets[rest], offsets[rest + 1])
        m, offsets = _binned(m[rows], offsets) if random_slopes else (m[rows], offsets)
        _, ratios = _closed_form(_filled(m, offsets), offsets, basis, inverse, q)
        out[rest] = _iterate(m, offsets, x, basis[:, :q], inverse, ratios, subject)
    effect, variance, df, slope_variance, reml = np.moveaxis(out, 2, 0)
    return Fit(effect, np.sqrt(variance), df, np.sqrt(slope_variance), reml)


def _closed_form(m: Array, offsets: Array, basis: Array, inverse: Array, q: int) -> tuple[Array, Array]:
    out, ratios = np.full((len(offsets) - 1, len(inverse), 5), np.nan), np.zeros((len(offsets) - 1, q + 1, q + 1))
    fit_balanced(np.ascontiguousarray(m), offsets, np.ascontiguousarray(basis.T), inverse, q, out, ratios)
    return out, ratios


def _iterate(
    m: Array, offsets: Array, x: Array, z: Array, inverse: Array, ratios: Array, subject: Array | None
) -> Array:
    contrasts, q = len(inverse), z.shape[1]
    # Start from the closed form on filled-in data, a little off the boundary, where the gradient vanishes.
    factors = np.linalg.cholesky(ratios + 0.02 * np.eye(q + 1))
    lower = np.tril_indices(q)
    between = factors[:, q, q, None] * ([1.0] if subject is None else np.sqrt([0.5, 0.5]))
    thetas = np.ascontiguousarray(np.hstack([factors[:, *lower], between]))

    order = np.arange(len(x)) if subject is None else np.argsort(subject, kind="stable")
    subjects = np.cumsum([0] if subject is None else [0, *np.bincount(subject)])
    phenotype = x[order, 1 : 1 + contrasts]
    unit = phenotype.std(axis=0)
    nuisance = np.delete(x[order], np.s_[1 : 1 + contrasts], axis=1)
    arrays = m.take(order, axis=1), offsets, nuisance, (phenotype - phenotype.mean(axis=0)) / unit, z[order], subjects
    out = np.empty((len(thetas), contrasts, 5))
    fit_unbalanced(*map(np.ascontiguousarray, (*arrays, thetas, out)))

    factors[:, *lower] = thetas[:, : len(lower[0])]
    out[:, :, 0] /= unit
    out[:, :, 1] /= unit**2
    out[:, :, 3] *= ((inverse[:, :q] @ factors[:, :q, :q]) ** 2).sum(axis=2)
    out[:, :, 4] += 2 * np.log(unit).sum()
    return out


def _filled(m: Array, offsets: Array) -> Array:
    """Each missing value as its CpG's mean plus its sample's deviation in the region."""
    rows, samples = np.nonzero(np.isnan(m))
    region = np.searchsorted(offsets, rows, side="right") - 1
    means = region_means(m, offsets)
    filled = m.copy()
    filled[rows, samples] = _row_means(m)[rows] + np.nan_to_num(means[region, samples] - _row_means(means)[region])
    return filled


def _row_means(values: Array) -> Array:
    seen = ~np.isnan(values)
    return values.sum(axis=1, where=seen) / np.maximum(seen.sum(axis=1), 1)


def _binned(m: Array, offsets: Array) -> tuple[Array, Array]:
    sizes = np.diff(offsets)
    if sizes.max() <= MAX_CPGS:
        return m, offsets
    bins = np.where(sizes > MAX_CPGS, BINS, sizes)
    number, binned_offsets = span_rows(np.zeros_like(bins), bins)
    region = np.repeat(np.arange(len(bins)), bins)
    edges = np.append(offsets[region] + number * sizes[region] // bins[region], len(m))
    binned = region_means(m, edges)
    single = np.diff(edges) == 1
    binned[single] = m[edges[:-1][single]]  # exactly, so that a region's fit does not depend on its neighbours
    return binned, binned_offsets
