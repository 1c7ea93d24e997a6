"""Clusters of close CpGs, each CpG's rdrop, and the runs that pass."""

import numpy as np
import pandas as pd

from epiloom import Array, Block, Design
from epiloom.compiled import kernel
from epiloom.stats.clusters import close_cpgs
from epiloom_comethylation import FinderOptions

# Sequencing gives clusters of hundreds of CpGs, whose mean would drown a short co-methylated stretch. In a cluster
# longer than any on an array, a CpG is compared with this many neighbours on either side.
LONGEST_WHOLE = 100
REACH = 10
MIN_SAMPLES = 3
ENOUGH_COMPLETE = 10


def find(block: Block, design: Design, options: FinderOptions) -> pd.DataFrame:
    clusters = close_cpgs(block, options.gap, options.min_cpgs)
    m = block.m(clusters.rows)
    removed = ["", *design.roles.batch, *(design.roles.covariates if options.residuals else [])]
    x = design.x[:, np.isin(design.terms, removed)]
    if x.shape[1] > 1:
        _to_residuals(m, np.ascontiguousarray(_basis(x)))
    # As published, a cluster is judged on its complete samples. Where too few are, and always for counts, whose
    # missing values are many and scattered, every value is used.
    n = m.shape[1]
    enough = 0 if options.method == "published" else n if block.coverage is not None else max(ENOUGH_COMPLETE, n // 3)
    longest = len(m) if options.method == "published" else LONGEST_WHOLE
    kept = rdrop(m, clusters.offsets, options.correlation == "spearman", enough, longest) >= options.rdrop
    return clusters.regions(kept, options.min_cpgs)


def rdrop(m: Array, offsets: Array, spearman: bool, enough: int, longest: int) -> Array:
    """Each CpG's correlation with the mean of the others in its cluster; NaN where there is none to compute."""
    rest = np.empty_like(m)
    own = _pair_with_rest(m, offsets, enough, longest, rest)
    if spearman:
        own, rest = (pd.DataFrame(each.T).rank().to_numpy().T.copy() for each in (own, rest))
    return _correlations(own, rest)


def _basis(x: Array) -> Array:
    vectors, singular, _ = np.linalg.svd(x, full_matrices=False)
    return vectors[:, singular > 1e-9 * singular[0]].T


@kernel
def _to_residuals(m: Array, basis: Array) -> None:
    """Least squares on each CpG's observed samples, in place, by conjugate gradients.

    The basis is orthonormal, so a complete CpG takes one step, and each missing value at most one more.
    """
    p, n = basis.shape
    gradient, direction, move = np.empty(p), np.empty(p), np.empty(n)
    for row in m:
        seen = ~np.isnan(row)
        for i in range(n):
            row[i] = row[i] if seen[i] else 0.0
        floor, previous = 1e-22 * (row * row).sum(), np.inf
        direction[:] = 0.0
        for _ in range(2 * p):
            size = 0.0
            for j in range(p):
                gradient[j] = 0.0
                for i in range(n):
                    gradient[j] += basis[j, i] * row[i]
                size += gradient[j] ** 2
            if size <= floor:
                break
            move[:] = 0.0
            for j in range(p):
                direction[j] = gradient[j] + size / previous * direction[j]
                for i in range(n):
                    move[i] += direction[j] * basis[j, i] * seen[i]
            step = size / (move * move).sum()
            for i in range(n):
                row[i] -= step * move[i]
            previous = size
        explained = (row * row).sum() <= 1e4 * floor  # what is left is rounding, which must not correlate
        for i in range(n):
            row[i] = np.nan if not seen[i] else 0.0 if explained else row[i]


@kernel
def _pair_with_rest(m: Array, offsets: Array, enough: int, longest: int, rest: Array) -> Array:
    """Fill `rest` with the mean of each value's neighbours, and return the values. Both are NaN where either is."""
    n = m.shape[1]
    own = np.empty_like(m)
    total, count = np.empty(n), np.empty(n)
    for cluster in range(len(offsets) - 1):
        first, stop = offsets[cluster], offsets[cluster + 1]
        for j in range(first, stop):
            # Centred, so that a missing neighbour does not shift the mean by its baseline.
            baseline = np.nanmean(m[j])
            for i in range(n):
                own[j, i] = m[j, i] - baseline
        reach = stop - first if stop - first <= longest else REACH
        total[:], count[:] = 0.0, 0.0
        low = high = first
        for j in range(first, stop):
            while high < min(stop, j + reach + 1):
                _add(own[high], 1.0, total, count)
                high += 1
            while low < j - reach:
                _add(own[low], -1.0, total, count)
                low += 1
            complete = 0
            for i in range(n):
                complete += count[i] == high - low
            least = high - low if complete >= enough else 2
            for i in range(n):
                rest[j, i] = (total[i] - own[j, i]) / (count[i] - 1) if count[i] >= least else np.nan
        for j in range(first, stop):
            for i in range(n):
                if np.isnan(rest[j, i]):
                    own[j, i] = np.nan
    return own


@kernel
def _add(row: Array, sign: float, total: Array, count: Array) -> None:
    for i in range(len(row)):
        seen = not np.isnan(row[i])
        total[i] += sign * row[i] if seen else 0.0
        count[i] += sign if seen else 0.0


@kernel
def _correlations(a: Array, b: Array) -> Array:
    r = np.full(len(a), np.nan)
    for j in range(len(a)):
        n = sa = sb = saa = sbb = sab = 0.0
        for i in range(a.shape[1]):
            u, v = a[j, i], b[j, i]
            if not np.isnan(u):
                n, sa, sb, saa, sbb, sab = n + 1, sa + u, sb + v, saa + u * u, sbb + v * v, sab + u * v
        if n >= MIN_SAMPLES:
            var_a, var_b = saa - sa * sa / n, sbb - sb * sb / n
            if min(var_a, var_b) > 1e-18 * n:
                r[j] = (sab - sa * sb / n) / np.sqrt(var_a * var_b)
    return r
