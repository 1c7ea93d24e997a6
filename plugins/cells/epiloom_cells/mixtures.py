"""One sample as a mixture of the panel's cell types."""

import numpy as np
from scipy.optimize import nnls

from epiloom import Array

HUBER = 1.345
ROUNDS = 50
TOLERANCE = 1e-4
PANEL_ERROR = 0.05  # in beta: how closely a panel describes a sample that was measured without error


def unmix(beta: Array, panel: Array, method: str, reads: Array | None = None) -> tuple[Array, float]:
    """The proportions, and the root mean square error of the best mixture, beyond what the reads' number explains."""
    weight = np.ones(len(beta)) if reads is None else 1 / np.sqrt(PANEL_ERROR**2 + 0.2 / reads)
    best = constrained(beta * weight, panel * weight[:, None])
    squares = (beta - panel @ best) ** 2
    if reads is not None:
        fitted = np.clip(panel @ best, 0, 1)
        squares -= fitted * (1 - fitted) / reads
    error = float(np.sqrt(max(np.average(squares, weights=weight**2), 0)))
    return best if method == "constrained" else robust(beta, panel, weight), error


def constrained(beta: Array, panel: Array) -> Array:
    """Least squares, with proportions that are not negative and sum to at most 1 (Houseman et al. 2012)."""
    free = nnls(panel, beta)[0]
    if free.sum() <= 1:
        return free
    # Where they sum to 1 the residual is (panel - beta) @ proportions, which scales with them. So the best
    # proportions are those of this unbounded problem, rescaled.
    scaled = nnls(np.vstack([panel - beta[:, None], np.ones(panel.shape[1])]), np.append(np.zeros(len(beta)), 1))[0]
    return scaled / scaled.sum()


def robust(beta: Array, panel: Array, weight: Array) -> Array:
    """Huber's regression with an intercept. Negative slopes become 0, and the rest sum to 1."""
    x, y = np.column_stack([np.ones(len(beta)), panel]) * weight[:, None], beta * weight
    fit = np.linalg.lstsq(x, y)[0]
    residual = y - x @ fit
    for _ in range(ROUNDS):
        limit = HUBER * np.median(np.abs(residual)) / 0.6745
        if limit < 1e-12:
            break
        weighted = x.T * (limit / np.maximum(np.abs(residual), limit))
        fit = np.linalg.lstsq(weighted @ x, weighted @ y)[0]
        previous, residual = residual, y - x @ fit
        if np.linalg.norm(previous - residual) <= TOLERANCE * np.linalg.norm(previous):
            break
    slopes = np.where(fit[1:] > 1e-12, fit[1:], 0)
    return slopes / slopes.sum() if slopes.any() else np.full(len(slopes), np.nan)
