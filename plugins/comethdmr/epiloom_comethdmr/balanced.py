"""REML in closed form, for a region with no missing value and unrelated samples.

The data split into independent mean squares: between samples, along each principal direction of the CpGs' own
intercepts and slopes, and the rest. A mean square below the residual one means a variance of zero, and is pooled.
"""

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_comethdmr.eigen import diagonalise

NO_VARIANCE = 1e-12  # of M-values: what is left below this is rounding


@kernel
def fit_balanced(m: Array, offsets: Array, basis: Array, inverse: Array, q: int, out: Array, ratios: Array) -> None:
    """Fit each region, leaving NaN where it cannot be done.

    `basis` is Q' of the design's QR, whose first `q` rows span the CpGs' random effects, and `inverse` the contrasts'
    rows of the inverse of R. `out` is regions by contrasts by (effect, variance, df, slope variance, REML criterion).
    `ratios` receives the covariance of the q directions and of the sample mean, over the residual variance, less one.
    """
    p, n = basis.shape
    mean, along, centre = np.empty(n), np.empty(p), np.empty(q)
    squares, vectors = np.empty((q, q)), np.empty((q, q))
    observed, fitted, dfs, weight = np.empty(q + 1), np.empty(q + 1), np.empty(q + 1), np.empty(q + 1)
    for region in range(len(offsets) - 1):
        first, stop = offsets[region], offsets[region + 1]
        k = stop - first
        for i in range(n):
            mean[i] = m[first, i]
        for j in range(first + 1, stop):
            for i in range(n):
                mean[i] += m[j, i]
        between = 0.0
        for i in range(n):
            mean[i] *= 1 / k
            between += mean[i] * mean[i]
        if k < 2 or np.isnan(between):
            continue
        for a in range(p):
            total = 0.0
            for i in range(n):
                total += basis[a, i] * mean[i]
            along[a] = total
            between -= total * total

        squares[:] = 0.0
        pooled = 0.0
        for j in range(first, stop):
            for i in range(n):
                pooled += (m[j, i] - mean[i]) ** 2
            for a in range(q):
                total = 0.0
                for i in range(n):
                    total += basis[a, i] * m[j, i]
                centre[a] = total - along[a]
                pooled -= centre[a] ** 2
            for a in range(q):
                for b in range(q):
                    squares[a, b] += centre[a] * centre[b]
        diagonalise(squares, vectors)
        for a in range(q):
            observed[a], dfs[a] = squares[a, a] / (k - 1), k - 1
        observed[q], dfs[q] = k * between / (n - p), n - p

        # Pooling every mean square that lies below the residual lowers it, which may free some again.
        own_df = (n - q) * (k - 1)
        residual, residual_df = pooled / own_df, float(own_df)
        for _ in range(q + 1):
            total, residual_df = pooled, float(own_df)
            for a in range(q + 1):
                if observed[a] <= residual:
                    total, residual_df = total + observed[a] * dfs[a], residual_df + dfs[a]
            residual = total / residual_df
        if not residual > NO_VARIANCE:
            continue
        criterion = (n * k - p) * (1 + np.log(2 * np.pi * residual)) + p * np.log(k)
        for a in range(q + 1):
            fitted[a] = max(observed[a], residual)
            criterion += dfs[a] * np.log(fitted[a] / residual)
        ratios[region, q, q] = fitted[q] / residual - 1
        for e in range(q):
            for a in range(q):
                for b in range(q):
                    ratios[region, a, b] += vectors[a, e] * vectors[b, e] * (fitted[e] / residual - 1)

        for c in range(len(inverse)):
            effect, weight[q] = 0.0, 0.0
            for a in range(p):
                effect += inverse[c, a] * along[a]
                weight[q] += inverse[c, a] ** 2
            slopes = 0.0
            for e in range(q):
                total = 0.0
                for a in range(q):
                    total += inverse[c, a] * vectors[a, e]
                weight[e] = total * total
                slopes += weight[e] * (fitted[e] - residual)
            variance = weight[q] * fitted[q] + slopes
            # Satterthwaite: half the variance of `variance`, from each mean square and each angle between directions.
            spread, on_residual = 0.0, weight[q]
            for e in range(q + 1):
                if fitted[e] > residual:
                    spread += (weight[e] * fitted[e]) ** 2 / dfs[e]
                    on_residual -= weight[e]
            spread += (on_residual * residual) ** 2 / residual_df
            for e in range(q):
                for f in range(e):
                    if fitted[e] != fitted[f]:
                        freedom = (fitted[e] - fitted[f]) / (observed[e] - observed[f])
                        spread += 2 * weight[e] * weight[f] * fitted[e] * fitted[f] * freedom / (k - 1)
            out[region, c, 0], out[region, c, 1], out[region, c, 2] = effect, variance / k, variance**2 / spread
            out[region, c, 3], out[region, c, 4] = slopes, criterion
