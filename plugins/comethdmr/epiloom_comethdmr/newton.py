"""REML by damped Newton steps, for a region with missing values or related samples.

The parameters are those of lme4: the lower triangle of the CpG effects' relative Cholesky factor, then the relative
standard deviations of sample and subject. Their signs are free, so a variance of zero is an ordinary minimum.
"""

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_comethdmr.balanced import NO_VARIANCE
from epiloom_comethdmr.criterion import Sums, absorb, eliminate, penalise, summarise
from epiloom_comethdmr.eigen import diagonalise

STEP = 1e-3  # of the differences, relative to 1 + |parameter|
CONVERGED = 1e-9  # the fall in the criterion that one more step would promise
FLAT = 1e-6  # a curvature below this, per relative unit, is a direction that the data do not determine
ROUNDS = 200
Space = tuple[Array, Array, Array, Array, Array]


@kernel
def _evaluate(sums: Sums, theta: Array, k: int, space: Space, out: Array) -> float:
    """The criterion at `theta`, NaN if the model cannot be fitted. `out` receives a fit, as in `fit_balanced`."""
    gram, reduced, factor, corner, state = space
    q, nuisance, contrasts = len(factor), len(gram) - len(reduced), len(out)
    at = 0
    for a in range(q):
        for b in range(a + 1):
            factor[a, b] = theta[at]
            at += 1
    sample, subject = theta[at] ** 2 / k, theta[at + 1] ** 2 / k if len(theta) > at + 1 else 0.0
    if sample != state[0] or subject != state[1]:  # most evaluations move the CpG effects alone
        state[2], state[3] = absorb(sums, sample, subject, nuisance, gram)
        state[0], state[1] = sample, subject
    log_det = state[2] + penalise(gram, nuisance, factor, k, reduced)
    # Bordered by the identity, the elimination leaves minus the effects and minus their unscaled covariance.
    corner[:] = 0.0
    for a in range(contrasts + 1):
        for b in range(a + 1):
            corner[a, b] = reduced[q * k + a, q * k + b]
    for a in range(contrasts):
        corner[contrasts + 1 + a, a] = 1.0
        if not corner[a, a] > 1e-9:
            return np.nan
    phenotype_det, rank = eliminate(corner, contrasts)
    df = state[4] - state[3] - contrasts
    residual = corner[contrasts, contrasts] / df
    if rank < contrasts or not residual > NO_VARIANCE:
        return np.nan
    criterion = log_det + phenotype_det + df * (1 + np.log(2 * np.pi * residual))
    for c in range(contrasts):
        row = contrasts + 1 + c
        out[c, 0], out[c, 1], out[c, 2] = -corner[row, contrasts], -corner[row, row] * residual, df
        out[c, 3], out[c, 4] = residual, criterion
    return criterion


@kernel
def _minimise(sums: Sums, theta: Array, k: int, space: Space, out: Array) -> bool:
    """Move `theta` to the minimum and leave the fit there in `out`, with Satterthwaite's df."""
    d, contrasts = len(theta), len(out)
    scale, trial, gradient, move = np.empty(d), np.empty(d), np.empty(d), np.empty(d)
    hessian, vectors, slopes, near = np.empty((d, d)), np.empty((d, d)), np.empty((contrasts, d)), np.empty_like(out)
    here = _evaluate(sums, theta, k, space, out)
    for _ in range(ROUNDS):
        if np.isnan(here):
            return False
        for a in range(d):
            scale[a], trial[a] = 1 + abs(theta[a]), theta[a]
        slopes[:], gradient[:], hessian[:] = 0.0, 0.0, 0.0
        for a in range(d):
            # Central differences along axis a, then along its diagonal with each earlier axis.
            for sign in (1.0, -1.0):
                trial[a] = theta[a] + sign * STEP * scale[a]
                value = _evaluate(sums, trial, k, space, near)
                gradient[a] += sign * value / (2 * STEP)
                hessian[a, a] += (value - here) / STEP**2
                for c in range(contrasts):
                    slopes[c, a] += sign * near[c, 1] / (2 * STEP * out[c, 1])
                for b in range(a):
                    trial[b] = theta[b] + sign * STEP * scale[b]
                    hessian[a, b] += (_evaluate(sums, trial, k, space, near) - here) / STEP**2
                    trial[b] = theta[b]
            trial[a] = theta[a]
            for b in range(a):
                hessian[a, b] = hessian[b, a] = (hessian[a, b] - hessian[a, a] - hessian[b, b]) / 2
        diagonalise(hessian, vectors)

        move[:] = 0.0
        promised = 0.0
        for e in range(d):
            along = 0.0
            for a in range(d):
                along += vectors[a, e] * gradient[a]
            length = min(abs(along) / max(abs(hessian[e, e]), FLAT), 0.5)
            if hessian[e, e] < -1e-2:  # a saddle, as at a variance of zero that should not be: step off it
                length = max(length, 0.1)
            promised += length * abs(along) - min(hessian[e, e], 0.0) * length**2
            for a in range(d):
                move[a] -= np.copysign(length, along) * vectors[a, e] * scale[a]
        if np.isnan(promised):
            return False
        while promised > CONVERGED:
            for a in range(d):
                trial[a] = theta[a] + move[a]
            if _evaluate(sums, trial, k, space, near) < here:
                break
            promised /= 4
            for a in range(d):
                move[a] /= 4
        else:
            for c in range(contrasts):
                spread = 1 / out[c, 2]
                for e in range(d):
                    along = 0.0
                    for a in range(d):
                        along += vectors[a, e] * slopes[c, a]
                    spread += along**2 / hessian[e, e] if hessian[e, e] > FLAT else 0.0
                out[c, 2] = 1 / spread
            return True
        here = near[0, 4]
        for a in range(d):
            theta[a] = trial[a]
        for c in range(contrasts):
            for a in range(out.shape[1]):
                out[c, a] = near[c, a]
    return False


@kernel
def fit_unbalanced(
    m: Array, offsets: Array, nuisance: Array, phenotype: Array, z: Array, subjects: Array, thetas: Array, out: Array
) -> None:
    """Fit each region from its row of `thetas`. `out` is as in `fit_balanced`, with the residual variance fourth."""
    q, contrasts = z.shape[1], phenotype.shape[1]
    for region in range(len(offsets) - 1):
        k = offsets[region + 1] - offsets[region]
        sums = summarise(m[offsets[region] : offsets[region + 1]], nuisance, phenotype, z, subjects)
        size, corner = q * k + contrasts + 1, 2 * contrasts + 1
        # The sample and subject ratios last absorbed, their log determinant, the nuisance's rank, the number of values.
        state = np.full(5, np.nan)
        state[4] = sums.counts.sum()
        space = np.empty_like(sums.within), np.empty((size, size)), np.zeros((q, q)), np.empty((corner, corner)), state
        converged = _minimise(sums, thetas[region], k, space, out[region])
        if not converged or np.count_nonzero(sums.counts) <= state[3] + contrasts:
            out[region] = np.nan
