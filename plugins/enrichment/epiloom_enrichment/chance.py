"""Each gene's chance of a hit, and the chance that a set has as many hits as it does."""

import numpy as np

from epiloom import Array
from epiloom.stats.pvalues import SMALLEST

RIDGE = 4.0  # the precision of the prior on each slope; it matters only where hits are few
ROUNDS = 50


def hit_chance(hit: Array, tests: Array, cpgs: Array) -> Array:
    """A complementary log-log regression of the genes' hits on their numbers of tests and of CpGs.

    Were the tests independent and alike, a gene's log hazard would be its log number of tests and a constant. The
    fit starts there, and bends as far as the hits show that neighbouring tests go together or larger ones win.
    """
    offset = np.log(tests)
    centred, size = offset - offset.mean(), np.log(cpgs / tests)
    x = np.column_stack([np.ones(len(hit)), centred, centred**2 / 2, size - size.mean()])
    penalty = np.diag([1e-6, RIDGE, RIDGE**2, RIDGE])
    fit = np.array([np.log(hit.sum() / tests.sum()), 0, 0, 0])
    for _ in range(ROUNDS):
        hazard = np.exp(np.clip(offset + x @ fit, -30, 3))
        chance = -np.expm1(-hazard)
        slope = hazard / chance
        information = x.T * (slope * hazard * (1 - chance)) @ x + penalty
        step = np.linalg.solve(information, x.T @ (slope * (hit - chance)) - penalty @ fit)
        fit += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-8:
            break
    return chance


def upper_tails(chance: Array, offsets: Array, hits: Array) -> Array:
    """For each set, the exact chance of at least `hits` among independent genes, `chance[offsets[i]:offsets[i+1]]`."""
    p, sizes = np.ones(len(hits)), np.diff(offsets)
    band = np.frexp(hits)[1]
    for each in np.unique(band[hits > 0]):  # sets with similar counts go together, so that none carries unused ones
        sets = np.flatnonzero(band == each)
        sets = sets[np.argsort(-sizes[sets], kind="stable")]
        first, size = offsets[sets], sizes[sets]
        counts = np.zeros((len(sets), hits[sets].max() + 1))  # the last column is for that count or more
        counts[:, 0] = 1
        for gene in range(size[0]):
            own = counts[: np.count_nonzero(size > gene)]
            moved = own[:, :-1] * chance[first[: len(own)] + gene, None]
            own[:, :-1] -= moved
            own[:, 1:] += moved
        p[sets] = counts.sum(axis=1, where=np.arange(counts.shape[1]) >= hits[sets, None])
    return np.clip(p, SMALLEST, 1)
