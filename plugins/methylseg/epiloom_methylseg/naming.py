"""Giving groups of CpGs the names of states."""

from itertools import permutations

import numpy as np

from epiloom import Array
from epiloom_methylseg.features import STATISTICS
from epiloom_methylseg.states import HIGH, INTERMEDIATE, LOW, PMD

TINY = 0.001  # a group with less than this share of the CpGs joins another


def plurality_names(low: Array, high: Array, size: Array) -> Array:
    """Each group is named after the commonest kind of CpG in it, whatever the other groups are like."""
    middle = size - low - high
    return np.where(low > np.maximum(middle, high), LOW, np.where(high > middle, HIGH, INTERMEDIATE)).astype(np.int8)


def scored_names(sums: Array, sizes: Array, low_beta: float, high_beta: float) -> Array:
    """The published naming: the one-to-one match of groups to states with the best total score.

    `sums` holds each group's summed features. Four groups always yield a PMD, whether there is one or not.
    """
    large = np.flatnonzero(sizes >= TINY * sizes.sum())
    beta = sums[:, 0] / sizes.clip(1)
    joins = np.abs(beta[:, None] - beta[large]).argmin(axis=1)
    joins[large] = np.arange(len(large))
    members = np.eye(len(large))[joins].T
    scores = _scores(members @ sums / (members @ sizes)[:, None], low_beta, high_beta)
    best = max(permutations(range(4), len(large)), key=lambda names: scores[np.arange(len(large)), names].sum())
    return np.array(best, dtype=np.int8)[joins]


def _scores(means: Array, low_beta: float, high_beta: float) -> Array:
    beta = means[:, 0]
    _, sd, high, middle, low = means[:, 1:].reshape(len(means), -1, len(STATISTICS)).mean(axis=1).T
    central = np.maximum(0, 1 - np.abs(2 * beta - low_beta - high_beta) / (high_beta - low_beta))
    scores = np.empty((len(means), 4))
    scores[:, LOW] = 2 * low + (1 - beta) - 0.5 * middle - 0.75 * high - 0.5 * sd
    scores[:, PMD] = 3 * middle + low - 1.5 * high + central - sd
    scores[:, INTERMEDIATE] = 2 * middle + high - low + central + sd  # the program's weights, not its method page's
    scores[:, HIGH] = 2 * high + beta - 0.5 * middle - 0.75 * low - 0.5 * sd
    return scores
