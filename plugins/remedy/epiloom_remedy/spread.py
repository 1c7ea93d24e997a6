"""How far each sample lies from the centre of its kind: the scores that the variance test compares.

A sample's residuals in a region split into their mean, which varies between samples, and the scatter of the CpGs
within the sample. Its spread is the length of the two together, each in units of its usual size. The centre is the
spatial median, the point that makes the summed lengths least. An error in estimating it then hardly moves that sum,
however skewed the values are, which is not so for a mean or for each CpG's own median.
"""

from math import sqrt

import numpy as np
from scipy.special import poch

from epiloom import Array, Design
from epiloom.compiled import kernel, summing_kernel
from epiloom.stats.regression import moment_correlation, subject_sums

SMOOTHING = 0.05  # added to squared lengths, so that a sample at the very centre has a finite weight and logarithm
SCALE_FLOOR = 0.1  # of the region's mean variance, added to each CpG's: a nearly constant CpG is not blown up
MIN_BETWEEN = 0.2  # the mean's share of the spread, so that in a long region the scatter does not drown it
MAX_STEPS = 20
CONVERGED = 3e-4  # relative fall in the summed lengths


def spreads(m: Array, offsets: Array, x: Array, design: Design) -> tuple[Array, Array, Array]:
    """The total, within and between spreads, each as regions by samples. NaN where a sample has none."""
    basis = np.ascontiguousarray(np.linalg.qr(x)[0].T)
    missing = np.isnan(m)
    residual = np.where(missing, 0, m)
    residual -= residual @ basis.T @ basis
    share = np.tile(1 - (basis**2).sum(axis=0), (len(m), 1))  # of a value's variance that is left in its residual
    _leave_out(missing, basis, residual, share)
    if design.subject is not None and len(m):
        share *= np.repeat(_subject_share(residual, offsets, basis, design.subject), np.diff(offsets), axis=0)
    if other := design.roles.interaction:
        own = [
            i < 1 + len(design.contrasts) or term in (design.roles.phenotype, other)
            for i, term in enumerate(design.terms)
        ]
        crossed = design.levels and design.labels(other)
        directions = np.array(list(design.groups().values()), float) if crossed else np.linalg.qr(design.x[:, own])[0].T
    elif design.levels:
        directions = np.eye(len(design.levels))[:, design.group]
    else:
        directions = np.vstack([np.ones(len(x)), x[:, 1] - x[:, 1].mean()])
    directions = np.ascontiguousarray(directions)
    _standardise(residual, share, offsets)
    total, within, mean = _measure(residual, share, offsets, directions)
    present = ~np.isnan(mean)
    between = _measure(np.where(present, mean, 0), present * 1.0, np.arange(len(offsets)), directions)[0]
    return total, within, between


def _subject_share(residual: Array, offsets: Array, basis: Array, subject: Array) -> Array:
    """The further factor on a residual's variance when a subject's samples pull the fit the same way."""
    squares, summed = (
        np.add.reduceat((each**2).sum(axis=1), offsets[:-1]) for each in (residual, subject_sums(residual, subject))
    )
    correlation = moment_correlation(squares, summed, basis.T, np.ones((1, len(subject))), subject)[:, None]
    sums = subject_sums(basis, subject)
    shared = 1 + (basis * (sums @ sums.T @ basis - 2 * sums[:, subject])).sum(axis=0)
    own = np.maximum(1 - (basis**2).sum(axis=0), 1e-6)
    return 1 - correlation + correlation * np.maximum(shared / own, 0.05)


@kernel
def _leave_out(missing: Array, basis: Array, residual: Array, share: Array) -> None:
    """Take each missing value out of its CpG's least-squares fit, by the rank-one update for a deleted case."""
    p, n = basis.shape
    inverse, u, column = np.zeros((p, p)), np.zeros(p), np.zeros(n)
    for j in range(len(residual)):
        r, left = residual[j], share[j]
        started = False
        for i in range(n):
            if not missing[j, i] or left[i] < 1e-8:
                continue
            for a in range(p):
                u[a] = 0.0
                for b in range(p):
                    if not started:
                        inverse[a, b] = a == b
                    u[a] += inverse[a, b] * basis[b, i]
            started = True
            for s in range(n):
                column[s] = 0.0
            pivot, error = 1 / left[i], r[i]
            for a in range(p):
                for s in range(n):
                    column[s] += u[a] * basis[a, s]
                for b in range(p):
                    inverse[a, b] += u[a] * u[b] * pivot
            for s in range(n):
                r[s] += column[s] * error * pivot
                left[s] -= column[s] ** 2 * pivot
        for i in range(n):
            if missing[j, i] or left[i] < 1e-6:
                r[i] = left[i] = 0.0


@summing_kernel
def _standardise(residual: Array, share: Array, offsets: Array) -> None:
    """Give each residual a variance near 1. `share` becomes 1 where there is a value and 0 where there is none."""
    n = residual.shape[1]
    variance = np.zeros(len(residual))
    for region in range(len(offsets) - 1):
        first, stop = offsets[region], offsets[region + 1]
        floor = 0.0
        for j in range(first, stop):
            squares = df = 0.0
            for i in range(n):
                squares += residual[j, i] ** 2
                df += share[j, i]
            variance[j] = squares / df if squares > 1e-18 * n else 0.0
            floor += SCALE_FLOOR * variance[j] / (stop - first)
        for j in range(first, stop):
            for i in range(n):
                there = variance[j] * share[j, i] > 0
                residual[j, i] = residual[j, i] / sqrt((variance[j] + floor) * share[j, i]) if there else 0.0
                share[j, i] = 1.0 if there else 0.0


def _measure(z: Array, present: Array, offsets: Array, directions: Array) -> Array:
    """Each sample's total and within spreads about the spatial median, and its standardised mean residual."""
    # By a sample's count of values: the mean's share of its spread, and the size that its spreads usually have.
    count = np.maximum(np.arange(np.diff(offsets).max(initial=1) + 1), 1)
    between, scatter_df = np.maximum(1 / count, MIN_BETWEEN), np.maximum(count - 1, 1)
    usual = _usual_length(1 / (between**2 + (1 - between) ** 2 / scatter_df))
    found = np.full((3, len(offsets) - 1, z.shape[1]), np.nan)
    _spatial_medians(z, present, offsets, directions, between, usual, _usual_length(scatter_df), found)
    return found


def _usual_length(df: Array) -> Array:
    """The mean of sqrt((chi-square + SMOOTHING) / df), taken as a scaled chi variable of the same two moments."""
    matched = (df + SMOOTHING) ** 2 / df
    return np.sqrt(2 * (1 + SMOOTHING / df) / matched) * poch(matched / 2, 0.5)


@summing_kernel
def _spatial_medians(
    z: Array,
    present: Array,
    offsets: Array,
    directions: Array,
    between: Array,
    usual: Array,
    usual_within: Array,
    found: Array,
) -> None:
    """Move each region's residuals to their spatial median, by Weiszfeld's steps."""
    n = z.shape[1]
    count, mean, scatter, length = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    on_mean, on_scatter, constant, weight = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n)
    for region in range(len(offsets) - 1):
        values, there = z[offsets[region] : offsets[region + 1]], present[offsets[region] : offsets[region + 1]]
        _split(values, there, count, mean, scatter)

        squares = df = mean_squares = inverse_count = samples = 0.0
        for i in range(n):
            if count[i]:
                squares += scatter[i] * (count[i] - 1)
                df += count[i] - 1
                mean_squares += mean[i] ** 2
                inverse_count += 1 / count[i]
                samples += 1
        noise = squares / df + 1e-9 if df else 1e-9
        shared = max((mean_squares - noise * inverse_count) / samples, -0.9 * noise / len(values))
        for i in range(n):
            on_mean[i], on_scatter[i], constant[i] = 0.0, 0.0, 1.0
            if count[i]:
                c, mean_variance = int(count[i]), shared + noise / count[i]
                found[2, region, i] = mean[i] / sqrt(mean_variance)
                on_mean[i] = between[c] / mean_variance / usual[c] ** 2
                on_scatter[i] = (1 - between[c]) / noise / usual[c] ** 2
                constant[i] = between[c] * SMOOTHING / usual[c] ** 2

        before = np.inf
        for _ in range(MAX_STEPS):
            summed = 0.0
            for i in range(n):
                length[i] = sqrt(on_mean[i] * mean[i] ** 2 + on_scatter[i] * scatter[i] + constant[i])
                weight[i] = (count[i] > 0) / length[i]
                summed += (count[i] > 0) * length[i]
            if summed >= before * (1 - CONVERGED):
                break
            before = summed
            _recentre(values, there, mean, weight, directions)
            _split(values, there, count, mean, scatter)

        for i in range(n):
            if count[i]:
                found[0, region, i] = length[i]
            if count[i] > 1:
                size = sqrt(scatter[i] / noise + SMOOTHING / (count[i] - 1))
                found[1, region, i] = size / usual_within[int(count[i])]


@summing_kernel
def _split(z: Array, present: Array, count: Array, mean: Array, scatter: Array) -> None:
    """The count, the mean and the variance of each sample's values."""
    for i in range(len(mean)):
        count[i] = mean[i] = scatter[i] = 0.0
    for j in range(len(z)):
        for i in range(len(mean)):
            count[i] += present[j, i]
            mean[i] += z[j, i]
    for i in range(len(mean)):
        mean[i] /= count[i] if count[i] else 1.0
    for j in range(len(z)):
        for i in range(len(mean)):
            scatter[i] += present[j, i] * (z[j, i] - mean[i]) ** 2
    for i in range(len(mean)):
        scatter[i] /= count[i] - 1 if count[i] > 1 else 1.0


@summing_kernel
def _recentre(z: Array, present: Array, mean: Array, weight: Array, directions: Array) -> None:
    """A weighted least-squares step along each of the phenotype's directions.

    The samples' means and each CpG's deviations from them move separately. Otherwise CpGs that lack different samples
    would get different centres, which in a closely co-methylated region would pass for scatter.
    """
    n = len(weight)
    for d in range(len(directions)):
        pull = mass = 0.0
        for i in range(n):
            pull += weight[i] * directions[d, i] * mean[i]
            mass += weight[i] * directions[d, i] ** 2
        common = pull / mass if mass else 0.0
        for j in range(len(z)):
            pull = mass = 0.0
            for i in range(n):
                w = weight[i] * directions[d, i] * present[j, i]
                pull += w * (z[j, i] - mean[i])
                mass += w * directions[d, i]
            step = common + pull / mass if mass else 0.0
            for i in range(n):
                z[j, i] -= step * directions[d, i] * present[j, i]
        for i in range(n):
            mean[i] -= common * directions[d, i]
