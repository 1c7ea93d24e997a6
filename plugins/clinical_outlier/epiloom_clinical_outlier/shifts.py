"""Batch shifts: how far a whole sample lies from the reference, judged on the probes outside the panel.

A shift is measured at five levels of methylation, since one that compresses or stretches the scale has no single size.
"""

from dataclasses import dataclass

import numpy as np

from epiloom import Array
from epiloom_clinical_outlier.probes import expit, logit

EDGES = logit(np.array([0.1, 0.3, 0.7, 0.9]), False)
LEVELS, MIDDLE = 5, 2  # imprinted loci lie at the middle level
MIN_AT_LEVEL = 15  # probes
# All of these are logits. Half methylated probes move by a quarter as much in beta.
USUAL_SD = 0.02  # of the controls' shifts, for a reference that does not record it
ALWAYS_TOLERATED = np.array([0.1, 0.1, 0.03, 0.1, 0.1])  # by level
MOST_TOLERATED = 0.15
CORRECTABLE = 0.75
UNEVEN = 0.2  # the share of a correction by which a locus may differ from the other probes
SATURATED = 0.02  # where more values than this share are 0 or 1, as with few reads, their logits say little


@dataclass(frozen=True)
class Shift:
    """A value for each level, NaN where too few probes lie there."""

    level: Array  # the sample's mean logit
    size: Array  # that, less the reference's
    se: Array

    @property
    def measured(self) -> Array:
        return np.isfinite(self.size)

    @property
    def largest(self) -> float:
        return float(self.size[np.nanargmax(np.abs(self.size))]) if self.measured.any() else np.nan

    def stands_out(self, controls_sd: Array) -> bool:
        """Whether it is larger than the controls' own shifts, which the reference ranges already allow for."""
        tolerated = np.clip(3 * controls_sd, ALWAYS_TOLERATED, MOST_TOLERATED)
        if np.any(np.abs(self.size) > np.maximum(tolerated, 4 * self.se)):
            return True
        # With few probes, a small shift shows only in all levels together.
        weight = 1 / np.maximum(self.se[self.measured], 1e-6) ** 2
        total = weight.sum()
        return bool(abs(weight @ self.size[self.measured]) > max(tolerated[MIDDLE] * total, 4 * np.sqrt(total)))

    def corrected(self, beta: Array) -> Array:
        y = logit(beta, False)
        return expit(y - self._at(y, self.size), False).astype(np.float32)

    def uncertainty(self, beta: Array) -> Array:
        """The SD that the correction adds to a mean beta of this size."""
        return beta * (1 - beta) * self._at(logit(beta, False), np.hypot(self.se, UNEVEN * self.size))

    def _at(self, y: Array, values: Array) -> Array:
        return np.interp(y, self.level[self.measured], values[self.measured])


def measure_shift(beta: Array, expected: Array) -> Shift:
    """From one sample's betas outside the panel, and those that the reference expects there."""
    rows = np.flatnonzero(np.isfinite(beta) & np.isfinite(expected))
    y, centre = (logit(values[rows].astype(np.float64), False) for values in (beta, expected))
    level = np.searchsorted(EDGES, centre)
    count = np.bincount(level, minlength=LEVELS)

    def mean(values: Array) -> Array:
        return np.bincount(level, values, LEVELS) / np.maximum(count, 1)

    size = mean(y - centre)
    se = np.sqrt(mean((y - centre - size[level]) ** 2) / np.maximum(count - 1, 1))
    usable = (mean((beta[rows] <= 0) | (beta[rows] >= 1)) <= SATURATED) | (np.arange(LEVELS) == MIDDLE)
    return Shift(*np.where(usable & (count >= MIN_AT_LEVEL), [mean(y), size, se], np.nan))


def control_shifts(beta: Array) -> tuple[Array, Array]:
    """The SD of these controls' shifts at each level, and each one's shift if it stands far out, otherwise 0."""
    beta = beta[np.isfinite(beta).any(axis=1)]
    typical = np.nanmedian(beta, axis=1) if len(beta) else np.empty(0)
    shifts = [measure_shift(values, typical) for values in beta.T]
    size, se = (np.array([getattr(each, part) for each in shifts]) for part in ("size", "se"))
    sd = np.array([values.std(ddof=1) if len(values) > 2 else USUAL_SD for values in map(_finite, size.T)])
    middle = np.nan_to_num(size[:, MIDDLE])
    middle -= np.median(middle)
    limit = np.fmax(max(MOST_TOLERATED, 6 * np.median(np.abs(middle))), 4 * se[:, MIDDLE])
    return sd, np.where(np.abs(middle) > limit, middle, 0)


def _finite(values: Array) -> Array:
    return values[np.isfinite(values)]
