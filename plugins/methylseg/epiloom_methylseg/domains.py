"""Where the PMDs are, by absolute criteria: no model and no other sample has a say.

Each CpG votes for a PMD if it has lost methylation and against if not, with weights that balance at `pmd_share`.
A two-state Viterbi path then keeps the stretches whose votes pay for their two boundaries.
"""

from dataclasses import dataclass, fields
from functools import cache
from math import ceil, comb
from zlib import crc32

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom.intervals import span_rows
from epiloom_methylseg.recipe import Recipe
from epiloom_methylseg.track import LOWS, Track

DEPTH = 30  # the coverage at which the share is defined
DENSE_BOUNDARY = 20.0  # in votes; neighbouring CpGs are far from independent
# Sparse data: a vote in units of log odds, the typical bp between boundaries, and how far crowding reaches.
SPARSE_VOTE, SPARSE_HOLDING, CROWD = 1.5, 1_000_000, 1_000
TIMES_CHANCE = 1.75  # a sample with PMDs has over this many times the candidates of its shuffled values
ABOVE_MEAN = 0.1  # the bar of that comparison; at the sample's mean, half of any shuffle would pass
SHUFFLED_VOTERS, MAX_SHUFFLES = 50_000, 30  # one shuffle will do for a whole array, but not for a chromosome


@dataclass(frozen=True)
class Voters:
    """The probes of sparse data that lie outside unmethylated islands."""

    weights: Array
    lost: Array
    apart: Array  # from the voter before, by more than `CROWD`
    costs: Array  # of a boundary in the gap before it

    def in_domain(self, bar: float) -> Array:
        """For votes that balance where this share is lost."""
        return _best_stretches(SPARSE_VOTE * self.weights * (self.lost - bar), self.costs, _gap_costs()[-1])

    def share(self, values: Array, among: Array | slice = slice(None)) -> float:
        weights = self.weights[among]
        return float(weights @ values[among] / weights.sum())

    def shuffled(self, rng: np.random.Generator) -> Voters:
        """In a random order. Probes that crowd together are alike in any tissue, so they stay together."""
        edges = np.flatnonzero(np.concatenate([[True], self.apart[1:], [True]]))
        order = rng.permutation(len(edges) - 1)
        rows = span_rows(edges[order], edges[order + 1])[0]
        return Voters(*(getattr(self, field.name).take(rows) for field in fields(self)))


def dense_domains(track: Track, recipe: Recipe) -> Array:
    votes = lost(track, recipe.low_beta, recipe.high_beta) - recipe.pmd_share
    return _best_stretches(votes, np.full(len(track), DENSE_BOUNDARY), DENSE_BOUNDARY)


def open_sea(track: Track, recipe: Recipe) -> tuple[Array, Voters]:
    """What each CpG counts for in a share of the genome, and those that count."""
    weights = _open_sea_weights(track.pos, track.totals)
    rows = np.flatnonzero(weights > 0)
    gaps = np.diff(track.pos[rows], prepend=-SPARSE_HOLDING).clip(1, SPARSE_HOLDING)
    # Outside islands, a low probe too has lost its methylation.
    return weights, Voters(weights[rows], lost(track, 0, recipe.high_beta)[rows], gaps > CROWD, _gap_costs()[gaps])


@cache
def _gap_costs() -> Array:
    """By the gap in bp. Looking one up is several times faster than a logarithm."""
    return np.log1p(SPARSE_HOLDING / np.arange(SPARSE_HOLDING + 1).clip(1))


def sparse_domains(weights: Array, voters: Voters, bar: float) -> Array:
    """An island is inside a domain when the voters on both sides are."""
    return _with_islands(weights, np.concatenate([[False], voters.in_domain(bar), [False]]))


def pooled(chromosomes: list[Voters]) -> Voters:
    return Voters(*(np.concatenate([getattr(each, field.name) for each in chromosomes]) for field in fields(Voters)))


def raised_bar(voters: Voters, pmd_share: float) -> float:
    """Midway between the shares lost inside and outside the candidates, if that is more than `pmd_share`.

    A bar that lies just above the tissue's ordinary share lets a domain run on past its ends.
    """
    inside = voters.in_domain(pmd_share)
    if inside.all() or not inside.any():
        return pmd_share
    return max(pmd_share, (voters.share(voters.lost, inside) + voters.share(voters.lost, ~inside)) / 2)


def beyond_chance(voters: Voters, pmd_share: float) -> bool:
    """Whether the lost probes gather in long stretches, far more than the same values do when shuffled.

    The seed comes from the sample's own data.
    """
    bar = max(pmd_share, voters.share(voters.lost) + ABOVE_MEAN)
    rng = np.random.default_rng(crc32(voters.lost.data))
    shuffles = (voters.shuffled(rng) for _ in range(min(ceil(SHUFFLED_VOTERS / len(voters.lost)), MAX_SHUFFLES)))
    chance = np.mean([each.share(each.in_domain(bar)) for each in shuffles])
    return bool(voters.share(voters.in_domain(bar)) > TIMES_CHANCE * chance)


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
def _with_islands(weights: Array, found: Array) -> Array:
    """`found` has a cell for each voter, and one beyond each end."""
    inside, voter = np.empty(len(weights), dtype=np.bool_), 0
    for i in range(len(weights)):
        voter += weights[i] > 0
        inside[i] = found[voter] & found[voter + (weights[i] == 0)]
    return inside


@kernel
def _best_stretches(votes: Array, costs: Array, cost: float) -> Array:
    """Maximise the votes inside less the boundaries' costs: `costs[i]` just before CpG i, and `cost` after the last."""
    lead = np.empty(len(votes))  # of the best path that is inside at this CpG over the best that is not
    last = -np.inf
    for i in range(len(votes)):
        last = lead[i] = min(max(last, -costs[i]), costs[i]) + votes[i]
    inside, state = np.empty(len(votes), dtype=np.bool_), False
    for i in range(len(votes) - 1, -1, -1):
        state = inside[i] = lead[i] > (-cost if state else cost)
        cost = costs[i]
    return inside
