"""Candidate regions: every window of a run is scored, and all ways to lay windows on the run are averaged."""

import math

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_mmcmcbayes.comparison import log_scan_factor

LONGEST = 50  # CpGs in a window; a longer region is a chain of windows
# The chances that a window starts after background and after a window. They place boundaries;
# calls rest on the rate of regions in the data.
START, CONTINUE = 0.01, 0.3
HOLE = 2  # CpGs without evidence that a region may bridge
CLEAR_T = 3.0  # beyond this t statistic a window has a direction
LOG_LENGTH_PRIOR = -np.log(np.arange(1, LONGEST + 1) * (1 / np.arange(1, LONGEST + 1)).sum())
PRIOR_UP_TO = np.cumsum(np.exp(LOG_LENGTH_PRIOR))


@kernel
def scan(
    parts: Array, edges: Array, constants: tuple[float, ...], offsets: Array, min_cpgs: int
) -> tuple[Array, Array]:
    """Candidates in the runs that `offsets` delimit.

    Returns rows of their first and stop CpGs followed by those of their best windows, and rows of their
    windows' total prior weight and log mean Bayes factor.
    """
    spans, evidence = np.empty((len(parts) // min_cpgs, 4), np.int64), np.empty((len(parts) // min_cpgs, 2))
    count = 0
    for run in range(len(offsets) - 1):
        factors, directions = _score_windows(parts[offsets[run] : offsets[run + 1]], edges, constants)
        inside, direction = _posterior(factors, directions)
        start = 0
        while start < len(inside):
            if inside[start] <= 0.5:
                start += 1
                continue
            end = _region_end(inside, direction, start)
            if end - start >= min_cpgs:
                core, length, evidence[count, 0], evidence[count, 1] = _average_windows(
                    factors[start:end], len(inside) - start
                )
                first = offsets[run] + start
                spans[count, 0], spans[count, 1] = first, offsets[run] + end
                spans[count, 2], spans[count, 3] = first + core, first + core + length
                count += 1
            start = end
    return spans[:count], evidence[:count]


@kernel
def _score_windows(parts: Array, edges: Array, constants: tuple[float, ...]) -> tuple[Array, Array]:
    """Log Bayes factors and directions of a run's windows, by first CpG and length less one."""
    n = len(parts)
    sums = np.zeros((parts.shape[1], n + 1))
    for row in range(n):
        for column in range(parts.shape[1]):
            sums[column, row + 1] = sums[column, row] + parts[row, column]
    factors = np.empty((n, min(n, LONGEST)))
    directions = np.zeros(factors.shape, np.int8)
    squares = np.empty((4, LONGEST))
    for start in range(n):
        reach = min(LONGEST, n - start)
        for part in range(4):
            total = squares[part]
            for k in range(reach):
                total[k] = 0
            for column in range(edges[part], edges[part + 1]):
                ends, origin = sums[column, start + 1 :], sums[column, start]
                for k in range(reach):
                    total[k] += (ends[k] - origin) ** 2
        for k in range(reach):
            factors[start, k], t2 = log_scan_factor(
                squares[0, k], squares[1, k], squares[2, k], squares[3, k], constants
            )
            if t2 > CLEAR_T**2:
                directions[start, k] = 1 if sums[0, start + k + 1] > sums[0, start] else -1
    return factors, directions


@kernel
def _posterior(factors: Array, directions: Array) -> tuple[Array, Array]:
    """Each CpG's probability of lying in a window, and its expected direction.

    The backward pass leaves, for each CpG, the chance that a window opens there and of each length.
    The forward pass then only has to carry probability along.
    """
    n = len(factors)
    rates = (START, CONTINUE)
    ahead = np.zeros((2, n + 1))  # log evidence of the CpGs from here on, after background and after a window
    opens, lengths = np.empty((2, n)), np.empty(factors.shape)
    for start in range(n - 1, -1, -1):
        reach = min(LONGEST, n - start)
        top, windows = ahead[0, start + 1], 1e-300
        for k in range(reach):
            lengths[start, k] = LOG_LENGTH_PRIOR[k] + factors[start, k] + ahead[1, start + k + 1]
            top = max(top, lengths[start, k])
        for k in range(reach):
            lengths[start, k] = math.exp(lengths[start, k] - top)
            windows += lengths[start, k]
        for k in range(reach):
            lengths[start, k] /= windows
        background = math.exp(ahead[0, start + 1] - top)
        for state in range(2):
            total = (1 - rates[state]) * background + rates[state] * windows
            ahead[state, start], opens[state, start] = top + math.log(total), rates[state] * windows / total

    after_background, after_window = 1.0, np.zeros(n + 1)
    inside, direction = np.zeros(n), np.zeros(n)
    for start in range(n):
        opening = after_background * opens[0, start] + after_window[start] * opens[1, start]
        after_background += after_window[start] - opening
        covering = signed = 0.0
        for k in range(min(LONGEST, n - start) - 1, -1, -1):
            window = opening * lengths[start, k]
            after_window[start + k + 1] += window
            covering += window
            signed += window * directions[start, k]
            inside[start + k] += covering
            direction[start + k] += signed
    return inside, direction


@kernel
def _region_end(inside: Array, direction: Array, start: int) -> int:
    """A region ends before a long hole, or where its direction reverses."""
    end, heading = start, 0.0
    for row in range(start, len(inside)):
        if row - end > HOLE or (abs(direction[row]) > 0.5 and direction[row] * heading < 0):
            break
        if inside[row] > 0.5:
            end = row + 1
            if abs(direction[row]) > 0.5:
                heading = direction[row]
    return end


@kernel
def _average_windows(factors: Array, room: int) -> tuple[int, int, float, float]:
    """A region's likeliest window as start and length, its windows' prior weight, and their log mean Bayes factor.

    `room` CpGs are left in the run. The windows that could start at a CpG have a weight of 1 together.
    """
    n, top, core, length = len(factors), -np.inf, 0, 1
    for start in range(n):
        for k in range(min(LONGEST, n - start)):
            if LOG_LENGTH_PRIOR[k] + factors[start, k] > top:
                top, core, length = LOG_LENGTH_PRIOR[k] + factors[start, k], start, k + 1
    weight = total = 0.0
    for start in range(n):
        possible = PRIOR_UP_TO[min(LONGEST, room - start) - 1]
        for k in range(min(LONGEST, n - start)):
            weight += math.exp(LOG_LENGTH_PRIOR[k]) / possible
            total += math.exp(LOG_LENGTH_PRIOR[k] + factors[start, k] - top) / possible
    return core, length, weight, top + math.log(total / weight)
