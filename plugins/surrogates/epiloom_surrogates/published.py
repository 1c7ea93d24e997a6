"""Iteratively reweighted surrogate variable analysis (Leek and Storey 2008)."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtri

from epiloom import Array, Design
from epiloom_surrogates.algebra import components, f_test, residuals

ROUNDS = 5
SHUFFLES = 20
GRID = 4096


def count_factors(m: Array, design: Design, seed: int) -> int:
    """The leading components whose share of the variance is reached in at most a tenth of shuffles."""

    def shares(values: Array) -> Array:
        sizes = np.linalg.eigvalsh(values.T @ values)[::-1]
        return sizes / sizes.sum()

    rng, left = np.random.default_rng(seed), residuals(m, design.x)
    shuffled = np.array([shares(residuals(rng.permuted(left, axis=1), design.x)) for _ in range(SHUFFLES)])
    chance = (shuffled >= shares(left)).mean(axis=0)[: len(design.x) - design.x.shape[1]]
    return int((np.maximum.accumulate(chance) <= 0.1).sum())


def find_factors(m: Array, design: Design, count: int) -> Array:
    left = residuals(m, design.x)
    vectors = components(left.T @ left)[1][:, :count]
    for _ in range(ROUNDS if count else 0):
        adjusted = np.column_stack([design.nuisance, vectors])
        phenotype = local_fdr(f_test(m, np.column_stack([design.x, vectors]), adjusted))
        weighted = m * (phenotype * (1 - local_fdr(f_test(m, adjusted, design.nuisance))))[:, None]
        vectors = components(weighted.T @ weighted)[1][:, :count]
    return vectors


def local_fdr(p: Array) -> Array:
    """The chance that each test is null, from the density of the p-values' normal scores."""
    z = ndtri(np.clip(p, 1e-8, 1 - 1e-8))
    sd, iqr = z.std(ddof=1), np.subtract(*np.percentile(z, [75, 25]))
    width = 1.5 * 0.9 * next(each for each in (min(sd, iqr / 1.34), sd, 1) if each > 1e-9) * len(z) ** -0.2
    counts, edges = np.histogram(z, GRID, (z.min() - 4 * width, z.max() + 4 * width), density=True)
    step = edges[1] - edges[0]
    density = np.interp(z, edges[:-1] + step / 2, gaussian_filter1d(counts, width / step, mode="constant"))
    null = min(1, 5 * (p >= 0.8).mean()) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    order = np.argsort(p)
    fdr = np.empty(len(p))
    fdr[order] = np.maximum.accumulate(np.minimum(null / density, 1)[order])
    return fdr
