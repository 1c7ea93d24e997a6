"""How much of each signature a sample shows: 0 in a control, and 1 in a typical patient.

The score is a generalised least-squares fit of the signature's effects. The covariance holds the controls' own, the
other disorders' effects, so that related syndromes are told apart, and the sampling noise of the sample's reads.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from epiloom import Array
from epiloom_episignatures.reference import Panel, Reference, moderated

MIN_PROBES = 30  # and half of the signature
OUTLIER = 4.0  # SDs
OTHERS = 0.3  # the weight of the other disorders in the covariance


@dataclass(frozen=True)
class Scores:
    """By signature; NaN where it was not assessed."""

    score: Array
    se: Array
    noise: Array  # the squared residual, as a multiple of what the controls and the depth lead one to expect
    signal: Array  # the squared fitted effect, on the same scale
    df: int

    @property
    def t(self) -> Array:
        return self.score / self.se

    @property
    def p(self) -> Array:
        return stdtr(self.df, -self.t)

    @property
    def reach(self) -> Array:
        """From the score to its one-sided 99% bounds."""
        return stdtrit(self.df, 0.99) * self.se


@dataclass(frozen=True)
class Fit:
    """One signature on the probes that a sample has."""

    rows: Array
    weights: Array
    variance: Array
    se: float


def assessable(panel: Panel, measured: Array) -> Array:
    """`measured` marks the signatures' probes."""
    found = panel.selected[measured].sum(axis=0)
    return (found >= MIN_PROBES) & (2 * found >= panel.size) & (panel.effect * panel.selected)[measured].any(axis=0)


def fit_signature(reference: Reference, signature: int, measured: Array, extra: Array) -> Fit:
    """`extra` is the variance that the sample's depth adds to the controls', or takes from it."""
    panel, controls = reference.panel, reference.controls
    rows = np.flatnonzero(panel.selected[:, signature])
    variance = moderated(controls.variance[rows], controls.count)
    root = controls.root[:, rows].astype(float)
    among_controls = (root.T @ root + np.diag(variance)) / 2
    covariance, effect = among_controls + _other_disorders(panel, signature, rows), panel.effect[rows, signature]
    usual = _weights(covariance, effect)

    kept, extra = measured[rows], np.maximum(extra[rows], -variance / 4)
    weights = np.where(kept, usual, 0)
    if extra.any() or not kept.all():
        weights[kept] = _weights((covariance + np.diag(extra))[kept][:, kept], effect[kept])
    # The controls' spread was measured with all probes at their own depth, so it is carried over by the model.
    carried = reference.spread[signature] ** 2 * (weights @ among_controls @ weights) / (usual @ among_controls @ usual)
    se = np.sqrt(max(carried + weights**2 @ extra, carried / 2))
    return Fit(rows[kept], weights[kept], (variance + extra)[kept], se)


def score(reference: Reference, fits: dict[int, Fit], residual: Array) -> Scores:
    found, se, noise, signal = np.full((4, len(reference.spread)), np.nan)
    for signature, fit in fits.items():
        effect = reference.panel.effect[fit.rows, signature]
        found[signature], left = _estimate(fit.weights, effect, fit.variance, residual[fit.rows])
        fitted, expected = found[signature] * effect, fit.variance * reference.misfit[signature]
        noise[signature] = np.mean(left**2 / expected)
        signal[signature] = np.mean(fitted**2 / expected)
        se[signature] = fit.se * np.sqrt(max(1, noise[signature]))
    return Scores(found, se, noise, signal, int(reference.controls.count) - 1)


def held_out(values: Array, panel: Panel) -> tuple[Array, Array]:
    """Each control's scores and mean squared residuals against the other controls, as controls by signatures."""
    count = values.shape[1]
    scores, misfits = np.full((2, count, len(panel.names)), np.nan)
    for signature in np.flatnonzero(assessable(panel, np.ones(len(panel.effect), bool))).tolist():
        rows = np.flatnonzero(panel.selected[:, signature])
        effect, others = panel.effect[rows, signature], _other_disorders(panel, signature, rows)
        centred = values[rows].T - values[rows].mean(axis=1)
        products, residuals = centred.T @ centred, centred * count / (count - 1)
        variances = moderated((np.diag(products) - centred * residuals) / (count - 2), count - 1)
        for i, (residual, variance) in enumerate(zip(residuals, variances, strict=True)):
            rest = (products - np.outer(centred[i], residual)) / (count - 2)
            weights = _weights((rest + np.diag(variance)) / 2 + others, effect)
            scores[i, signature], left = _estimate(weights, effect, variance, residual)
            misfits[i, signature] = np.mean(left**2 / variance)
    return scores, misfits


def outlier_limit(residual: Array, spread: Array) -> Array:
    """How far each row's residuals may count. A DNA variant under one probe can move it far beyond that."""
    typical = np.sort(np.abs(residual) / spread)[..., [residual.shape[-1] // 2]]
    return OUTLIER * np.maximum(1, 1.4826 * typical) * spread


def _estimate(weights: Array, effect: Array, variance: Array, residual: Array) -> tuple[float, Array]:
    """The score, and what it leaves."""
    found, spread, limit = 0.0, np.sqrt(variance), np.full(len(effect), np.inf)
    for _ in range(6):
        left = residual - found * effect
        # The limit never grows, or outliers would pull the score, widen the limit and pull further.
        limit = np.minimum(limit, outlier_limit(left, spread))
        left = np.minimum(np.maximum(left, -limit), limit)
        found += (step := weights @ left)
        if abs(step) < 1e-4:
            break
    return found, left


def _other_disorders(panel: Panel, signature: int, rows: Array) -> Array:
    others = np.delete(panel.effect[rows], signature, axis=1).astype(float)
    return OTHERS * others @ others.T / max(others.shape[1], 1)


def _weights(covariance: Array, effect: Array) -> Array:
    weights = np.linalg.solve(covariance, effect)
    return weights / (weights @ effect)
