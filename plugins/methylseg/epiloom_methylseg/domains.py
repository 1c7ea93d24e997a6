"""Where the PMDs are, by absolute criteria: no model and no other sample has a say.

Each CpG votes for a PMD if it has lost methylation and against if not, with weights that balance at `pmd_share`.
A two-state Viterbi path then keeps the stretches whose votes pay for their two boundaries.
"""

from functools import cache
from math import comb

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_methylseg.recipe import Recipe
from epiloom_methylseg.track import LOWS, Track

DEPTH = 30  # the coverage at which the share is defined
DENSE_BOUNDARY = 20.0  # in votes; neighbouring CpGs are far from independent
# Sparse data: a vote in units of log odds, the typical bp between boundaries, and how far crowding reaches.
SPARSE_VOTE, SPARSE_HOLDING, CROWD = 1.5, 1e6, 1_000


def in_domain(track: Track, recipe: Recipe) -> Array:
    if not recipe.sparse:
        votes = lost(track, recipe.low_beta, recipe.high_beta) - recipe.pmd_share
        return _best_stretches(votes, np.full(len(track) + 1, DENSE_BOUNDARY))
    # Outside islands, a low probe too has lost its methylation.
    votes = SPARSE_VOTE * vote_weights(track, recipe) * (lost(track, 0, recipe.high_beta) - recipe.pmd_share)
    voters = np.flatnonzero(votes)
    gaps = np.diff(track.pos[voters], prepend=-SPARSE_HOLDING, append=np.inf).clip(1, SPARSE_HOLDING)
    found = np.append(_best_stretches(votes[voters], np.log1p(SPARSE_HOLDING / gaps)), False)
    # An island is inside a domain when the voters on both sides are.
    before = np.cumsum(votes != 0) - 1
    return found[before] & found[before + (votes == 0)]


def vote_weights(track: Track, recipe: Recipe) -> Array:
    """What each CpG counts for in a share of the genome."""
    return _open_sea_weights(track.pos, track.totals) if recipe.sparse else np.ones(len(track), dtype=bool)


def lost(track: Track, low: float, high: float) -> Array:
    """1 where beta lies between the bounds, else 0, corrected for the noise of shallow coverage."""
    between = ((track.beta >= low) & (track.beta <= high)).astype(np.float64)
    if track.reads is not None:
        _correct(between, track.beta, track.reads, depth_table(low, high))
    return between


@cache
def depth_table(low: float, high: float) -> Array:
    """A score by reads and methylated reads that averages to the share which `DEPTH` reads would show.

    At 10 reads, a third of the CpGs whose methylation is 0.8 read as 0.7 or less, and normal tissue would pass
    for a PMD. Each row minimises the squared bias over all methylation levels, plus a little of the variance.
    """
    level = (np.arange(200)[:, None] + 0.5) / 200

    def binomial(n: int) -> Array:
        k = np.arange(n + 1)
        return np.array([comb(n, each) for each in k]) * level**k * (1 - level) ** (n - k)

    seen = np.arange(DEPTH + 1) / DEPTH
    target = binomial(DEPTH) @ ((seen >= low) & (seen <= high))
    table = np.zeros((DEPTH, DEPTH))
    for n in range(1, DEPTH):
        chance = binomial(n)
        normal = 0.99 * chance.T @ chance + 0.01 * np.diag(chance.sum(axis=0))
        table[n, : n + 1] = np.linalg.solve(normal, chance.T @ target)
    return table


@kernel
def _correct(between: Array, beta: Array, reads: Array, table: Array) -> None:
    for i in range(len(beta)):
        if reads[i] < DEPTH:
            between[i] = table[reads[i], int(beta[i] * reads[i] + 0.5)]


@kernel
def _open_sea_weights(pos: Array, totals: Array) -> Array:
    """Probes that crowd together share one vote, and those in or beside an unmethylated island have none."""
    weights = np.empty(len(pos))
    first = stop = silent = 0
    for i in range(len(pos)):
        while pos[first] < pos[i] - CROWD:
            first += 1
        while stop < len(pos) and pos[stop] <= pos[i] + CROWD:
            stop += 1
        weights[i] = 0.0 if i < silent else 1 / (stop - first)
        if stop - first > 2 and totals[i + 1, LOWS] > totals[i, LOWS]:
            for j in range(max(first, silent), i + 1):
                weights[j] = 0.0
            silent = stop
    return weights


@kernel
def _best_stretches(votes: Array, costs: Array) -> Array:
    """Maximise the votes inside less the boundaries' costs; `costs[i]` is for one just before CpG i."""
    lead = np.empty(len(votes))  # of the best path that is inside at this CpG over the best that is not
    last = -np.inf
    for i in range(len(votes)):
        last = lead[i] = min(max(last, -costs[i]), costs[i]) + votes[i]
    inside, state = np.empty(len(votes), dtype=np.bool_), False
    for i in range(len(votes) - 1, -1, -1):
        state = inside[i] = lead[i] > (-costs[i + 1] if state else costs[i + 1])
    return inside
