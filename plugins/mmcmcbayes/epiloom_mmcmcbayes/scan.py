"""Candidate regions: every window of a run is scored, and all ways to lay windows on the run are averaged."""

import math

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_mmcmcbayes.comparison import log_normal_factor

LONGEST = 50  # CpGs in a window; a longer region is a chain of windows
RATE = 0.003  # windows that start at a CpG, a priori. It places boundaries; calls use the rate in the data
HOLE = 2  # CpGs without evidence that a region may bridge
CLEAR_T = 3.0  # beyond this t statistic a window has a direction
LENGTH_PRIOR = 1 / np.arange(1, LONGEST + 1) / (1 / np.arange(1, LONGEST + 1)).sum()
LOG_PRIOR = np.log(RATE / (1 - RATE) * LENGTH_PRIOR)


@kernel
def scan(parts: Array, edges: Array, constants: tuple[float, ...], first: Array, stop: Array, min_cpgs: int) -> Array:
    """Rows of `first`, `stop` and the prior weight of the candidates in the runs from `first` to `stop`."""
    found, count = np.empty((len(parts) // min_cpgs, 3)), 0
    for run in range(len(first)):
        factors, directions = _score_windows(parts[first[run] : stop[run]], edges, constants)
        inside, direction = _posterior(factors, directions)
        start = 0
        while start < len(inside):
            if inside[start] <= 0.5:
                start += 1
                continue
            end = _region_end(inside, direction, start)
            if end - start >= min_cpgs:
                found[count, 0], found[count, 1] = first[run] + start, first[run] + end
                found[count, 2] = _prior_weight(factors[start:end])
                count += 1
            start = end
    return found[:count]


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
            factors[start, k], t2 = log_normal_factor(
                squares[0, k], squares[1, k], squares[2, k], squares[3, k], constants
            )
            if t2 > CLEAR_T**2:
                directions[start, k] = 1 if sums[0, start + k + 1] > sums[0, start] else -1
    return factors, directions


@kernel
def _posterior(factors: Array, directions: Array) -> tuple[Array, Array]:
    """Each CpG's probability of lying in a window, and its expected direction.

    The backward pass leaves, for each CpG that a splitting reaches, the chance of each window from it.
    The forward pass then only has to carry probability along.
    """
    n = len(factors)
    ahead = np.zeros(n + 1)  # log evidence of the CpGs from here on
    chance = np.empty(factors.shape)
    for start in range(n - 1, -1, -1):
        reach = min(LONGEST, n - start)
        top = ahead[start + 1]
        for k in range(reach):
            chance[start, k] = LOG_PRIOR[k] + factors[start, k] + ahead[start + k + 1]
            top = max(top, chance[start, k])
        total = math.exp(ahead[start + 1] - top)
        for k in range(reach):
            chance[start, k] = math.exp(chance[start, k] - top)
            total += chance[start, k]
        for k in range(reach):
            chance[start, k] /= total
        ahead[start] = top + math.log(total)

    reached, inside, direction = np.zeros(n + 1), np.zeros(n), np.zeros(n)
    reached[0] = 1
    for start in range(n):
        covering = signed = 0.0
        for k in range(min(LONGEST, n - start) - 1, -1, -1):
            window = reached[start] * chance[start, k]
            reached[start + k + 1] += window
            covering += window
            signed += window * directions[start, k]
            inside[start + k] += covering
            direction[start + k] += signed
        reached[start + 1] += reached[start] - covering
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
def _prior_weight(factors: Array) -> float:
    """The prior mass of a region's windows, each counted by its evidence relative to the best one's."""
    n, top, weight = len(factors), -np.inf, 0.0
    for start in range(n):
        for k in range(min(LONGEST, n - start)):
            top = max(top, factors[start, k])
    for start in range(n):
        for k in range(min(LONGEST, n - start)):
            weight += LENGTH_PRIOR[k] * math.exp(factors[start, k] - top)
    return weight
