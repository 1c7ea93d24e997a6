"""How far each sample lies from the centre of its kind: the scores that the variance test compares.

A sample's residuals in a region split into their mean, which varies between samples, and the scatter of the CpGs
within the sample. Its spread is the length of the two together, each in units of its usual size. The centre is the
spatial median, the point that makes the summed lengths least. An error in estimating it then hardly moves that sum,
however skewed the values are, which is not so for a mean or for each CpG's own median.
"""

from math import exp, lgamma, sqrt

import numpy as np

from epiloom import Array, Design
from epiloom.compiled import kernel
from epiloom.stats.regression import moment_correlation, subject_sums

SMOOTHING = 0.05  # added to squared lengths, so that a sample at the very centre has a finite weight and logarithm
SCALE_FLOOR = 0.1  # of the region's mean variance, added to each CpG's: a nearly constant CpG is not blown up
LEAST_BETWEEN = 0.2  # the mean's share of the spread, so that in a long region the scatter does not drown it
MOST_STEPS = 20
CONVERGED = 3e-4  # relative fall in the summed lengths


def spreads(m: Array, offsets: Array, x: Array, design: Design) -> Array:
    """The total, within and between spreads, each as regions by samples. NaN where a sample has none."""
    basis = np.ascontiguousarray(np.linalg.qr(x)[0].T)
    missing = np.isnan(m)
    residual = np.where(missing, 0, m)
    residual -= residual @ basis.T @ basis
    share = np.tile(1 - (basis**2).sum(axis=0), (len(m), 1))  # of a value's variance that is left in its residual
    _leave_out(missing, basis, residual, share)
    if design.subject is not None and len(m):
        share *= np.repeat(_subject_share(residual, offsets, basis, design.subject), np.diff(offsets), axis=0)
    if design.levels:
        directions = np.eye(len(design.levels))[:, design.group]
    else:
        directions = np.vstack([np.ones(len(x)), x[:, 1] - x[:, 1].mean()])
    found = np.full((3, len(offsets) - 1, len(x)), np.nan)
    _region_spreads(residual, share, offsets, np.ascontiguousarray(directions), found)
    return found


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
    inverse, u, column = np.empty((p, p)), np.empty(p), np.empty(n)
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
            column[:] = 0.0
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


@kernel
def _region_spreads(residual: Array, share: Array, offsets: Array, directions: Array, found: Array) -> None:
    n = residual.shape[1]
    mean, mean_gain, unused = np.empty((1, n)), np.empty((1, n)), np.empty(n)
    for region in range(len(offsets) - 1):
        r, gain = residual[offsets[region] : offsets[region + 1]], share[offsets[region] : offsets[region + 1]]
        _standardise(r, gain)
        _measure(r, gain, directions, found[0, region], found[1, region], mean[0], mean_gain[0])
        _measure(mean, mean_gain, directions, found[2, region], unused, unused, unused)


@kernel
def _standardise(residual: Array, share: Array) -> None:
    """Replace each share by the gain that gives its residual a variance near 1; 0 for a value that is not there."""
    k, n = residual.shape
    variance = np.zeros(k)
    floor = 0.0
    for j in range(k):
        squares = df = 0.0
        for i in range(n):
            squares += residual[j, i] ** 2
            df += share[j, i]
        if squares > 1e-18 * n:
            variance[j] = squares / df
            floor += SCALE_FLOOR * variance[j] / k
    for j in range(k):
        for i in range(n):
            share[j, i] = 1 / sqrt((variance[j] + floor) * share[j, i]) if variance[j] * share[j, i] > 0 else 0.0


@kernel
def _measure(
    residual: Array, gain: Array, directions: Array, total: Array, within: Array, first_mean: Array, mean_gain: Array
) -> None:
    """Move the residuals to their spatial median by Weiszfeld's steps, and fill in the total and within spreads.

    Also leaves each sample's mean residual from before the move, and the gain that standardises it.
    """
    k, n = residual.shape
    count = np.zeros(n, np.int64)
    for j in range(k):
        for i in range(n):
            count[i] += gain[j, i] > 0
    mean, scatter, weight, mean_weight = np.empty(n), np.empty(n), np.zeros(n), np.zeros(n)
    _split(residual, gain, count, mean, scatter)

    squares = df = mean_squares = inverse_count = samples = 0.0
    for i in range(n):
        if count[i]:
            squares += scatter[i] * (count[i] - 1)
            df += count[i] - 1
            mean_squares += mean[i] ** 2
            inverse_count += 1 / count[i]
            samples += 1
    noise = squares / max(df, 1.0) + 1e-9
    shared = max((mean_squares - noise * inverse_count) / max(samples, 1.0), -0.9 * noise / k)
    for i in range(n):
        first_mean[i] = mean[i]
        if count[i]:
            mean_weight[i] = 1 / (shared + noise / count[i])
        mean_gain[i] = sqrt(mean_weight[i])

    # By a sample's count of values: the mean's share of its spread, and the size of a spread that is as usual.
    between, usual, usual_within = np.ones(k + 1), np.ones(k + 1), np.ones(k + 1)
    for c in range(1, k + 1):
        between[c] = max(1 / c, LEAST_BETWEEN)
        usual[c] = _usual_length(1 / (between[c] ** 2 + (1 - between[c]) ** 2 / max(c - 1, 1)))
        usual_within[c] = _usual_length(max(c - 1.0, 1.0))

    before = np.inf
    for _ in range(MOST_STEPS):
        summed = 0.0
        for i in range(n):
            c = count[i]
            if c:
                part = between[c] * (mean[i] ** 2 * mean_weight[i] + SMOOTHING)
                total[i] = sqrt(part + (1 - between[c]) * scatter[i] / noise) / usual[c]
                weight[i] = 1 / total[i]
                summed += total[i]
        if summed >= before * (1 - CONVERGED):
            break
        before = summed
        _recentre(residual, gain, weight, directions)
        _split(residual, gain, count, mean, scatter)
    for i in range(n):
        if count[i] > 1:
            within[i] = sqrt(scatter[i] / noise + SMOOTHING / (count[i] - 1)) / usual_within[count[i]]


@kernel
def _usual_length(df: float) -> float:
    """The mean of sqrt((chi-square + SMOOTHING) / df), taken as a scaled chi variable of the same two moments."""
    matched = (df + SMOOTHING) ** 2 / df
    return sqrt(2 * (1 + SMOOTHING / df) / matched) * exp(lgamma((matched + 1) / 2) - lgamma(matched / 2))


@kernel
def _split(residual: Array, gain: Array, count: Array, mean: Array, scatter: Array) -> None:
    """The mean and the variance of each sample's standardised residuals."""
    mean[:] = 0.0
    scatter[:] = 0.0
    for j in range(len(residual)):
        for i in range(len(mean)):
            z = residual[j, i] * gain[j, i]
            mean[i] += z
            scatter[i] += z * z
    for i in range(len(mean)):
        mean[i] /= max(count[i], 1)
        scatter[i] = max(scatter[i] - count[i] * mean[i] ** 2, 0.0) / max(count[i] - 1, 1)


@kernel
def _recentre(residual: Array, gain: Array, weight: Array, directions: Array) -> None:
    """A weighted least-squares step for each CpG, along each of the phenotype's directions."""
    for j in range(len(residual)):
        for d in range(len(directions)):
            pull = mass = 0.0
            for i in range(len(weight)):
                w = weight[i] * directions[d, i] * (gain[j, i] > 0)
                pull += w * residual[j, i]
                mass += w * directions[d, i]
            step = pull / mass if mass > 0 else 0.0
            for i in range(len(weight)):
                residual[j, i] -= step * directions[d, i]
