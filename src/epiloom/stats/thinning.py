"""From read counts to M-values that depth cannot tell apart.

Depth moves both the mean of log((methylated + c) / (unmethylated + c)) and its variance, so a group that was
sequenced deeper would differ everywhere. Two steps remove that, at each CpG on its own:

1. Reads are dropped at random until the groups have the same depths, rank by rank.
2. A value is the average M-value of all the ways to choose as many reads as the CpG's shallowest sample has.
   Its expectation is then the same at any depth, and no further read is lost.
"""

import zlib
from dataclasses import replace

import numpy as np

from epiloom.chromosomes import canonical
from epiloom.compiled import kernel
from epiloom.data import Array, Block
from epiloom.design import Design
from epiloom.stats.hashing import STEP, mix

PSEUDOCOUNT = 0.5
MAX_CHOSEN = 50  # reads; with the pseudocount this keeps a beta 0.01 away from 0 and 1, as for arrays
BANDS = 4  # into which a continuous phenotype is cut, at most
MIN_IN_BAND = 3
MIN_READS = 5  # in `depth_matched`: one value from fewer reads would flatten those of all the other samples
POOR_SHARE = 0.5  # of the usual depth. A library under this varies so much that it would hide the others' variances


def depth_groups(design: Design) -> Array:
    """Each sample's group, numbered from 0: the phenotype's levels, or bands of a continuous one."""
    if design.levels or not design.contrasts:
        return design.group if design.levels else np.zeros(len(design.x), dtype=np.int64)
    values = design.main[:, 0]
    bands = np.clip(len(values) // MIN_IN_BAND, 2, BANDS)
    rank = (np.searchsorted(np.sort(values), values) + np.searchsorted(np.sort(values), values, side="right")) / 2
    return np.unique((rank * bands // len(values)).astype(int), return_inverse=True)[1]


def has_counts(block: Block) -> bool:
    """Whether these are reads as they were counted, as `Needs.counts` gives them."""
    return block.coverage is not None and block.scale == "beta"


def depth_matched(block: Block, design: Design, seed: int) -> Block:
    """For a test that cannot weigh by depth, in an engine that asked for counts. Other blocks stay as they are."""
    if block.coverage is None or not has_counts(block):
        return block
    # In a shallow cohort the threshold falls until half of each group has a value, as the coverage rule asks.
    least = _usual_depth(block.coverage, design).clip(1, MIN_READS)
    values = np.where(block.coverage >= least[:, None], block.values, np.nan)
    return thin_counts(replace(block, values=values), design, seed)


def matched_regions(block: Block, design: Design, seed: int) -> Array:
    """The M-values of `block.region_rows()`, for comparing spreads. Counts are matched, without poor libraries."""
    rows, offsets = block.region_rows()
    if not has_counts(block) or not len(rows):
        return block.m(rows)
    cpgs = block.take(rows)
    assert cpgs.coverage is not None
    reads = np.add.reduceat(cpgs.coverage, offsets[:-1], dtype=np.int64)
    poor = np.repeat(reads < POOR_SHARE * _usual_depth(reads, design)[:, None], np.diff(offsets), axis=0)
    return depth_matched(replace(cpgs, values=np.where(poor, np.nan, cpgs.values)), design, seed).m()


def _usual_depth(reads: Array, design: Design) -> Array:
    """For each row, the median of the shallowest group."""
    groups = depth_groups(design)
    depths = (np.sort(reads[:, groups == group], axis=1) for group in np.unique(groups))
    return np.min([each[:, each.shape[1] // 2] for each in depths], axis=0)


def thin_counts(block: Block, design: Design, seed: int) -> Block:
    """A block of fractions as M-values. It keeps every row, so that regions mean the same CpGs in both."""
    assert block.coverage is not None
    groups = depth_groups(design)
    members = np.argsort(groups, kind="stable")
    edges = np.cumsum([0, *np.bincount(groups)])
    # Depth in the high bits and column in the low ones, so that a plain sort ranks each group's samples.
    ranked = (block.coverage * ~np.isnan(block.values)).take(members, axis=1).astype(np.int64)
    ranked <<= 32
    ranked |= members
    for group in np.split(ranked, edges[1:-1], axis=1):
        group.sort(axis=1)

    chrom = block.sites["chrom"].array
    streams = np.array([zlib.crc32(canonical(name).encode(), seed) for name in chrom.categories], dtype=np.uint64)[
        chrom.codes
    ]
    streams = streams << 32 | block.sites["pos"].to_numpy().astype(np.uint64)
    m, coverage = np.empty(ranked.shape, dtype=np.float32), np.empty(ranked.shape, dtype=np.uint16)
    _match(np.array(block.values, dtype=np.float32, order="C"), ranked, edges, streams, _m_table(), m, coverage)
    return replace(block, values=m, scale="m", coverage=coverage)


def _m_table() -> Array:
    """M-values by the number of reads, and the number of those that are methylated."""
    reads, methylated = np.ogrid[: MAX_CHOSEN + 1, : MAX_CHOSEN + 1]
    return np.log2((methylated + PSEUDOCOUNT) / (np.maximum(reads - methylated, 0) + PSEUDOCOUNT))


@kernel
def _match(beta: Array, ranked: Array, edges: Array, streams: Array, table: Array, m: Array, coverage: Array) -> None:
    methylated = np.empty(beta.shape[1], dtype=np.int64)
    for row in range(len(beta)):
        # Groups of unequal size meet at a random point of each rank's share, so that neither is favoured.
        state, offset = _uniform(streams[row])
        chosen = MAX_CHOSEN
        for group in range(len(edges) - 1):
            size = edges[group + 1] - edges[group]
            for rank in range(size):
                key = ranked[row, edges[group] + rank]
                column, reads = key & 0xFFFFFFFF, key >> 32
                target, quantile = reads, (rank + offset) / size
                for other in range(len(edges) - 1):
                    partner = edges[other] + int(quantile * (edges[other + 1] - edges[other]))
                    target = min(target, ranked[row, partner] >> 32)
                coverage[row, column] = target
                if target:
                    count = int(beta[row, column] * reads + 0.5)
                    while reads > target:
                        state, draw = _uniform(state)
                        count -= draw * reads < count
                        reads -= 1
                    methylated[column] = count
                    chosen = min(chosen, target)
        for column in range(beta.shape[1]):
            reads = int(coverage[row, column])
            m[row, column] = _average(methylated[column], reads, chosen, table) if reads else np.nan


@kernel
def _average(methylated: int, reads: int, chosen: int, table: Array) -> float:
    """The mean of `table` over the hypergeometric distribution of the methylated reads among those chosen."""
    spare = reads - methylated - chosen
    weight = total = 1.0
    mean = table[chosen, max(0, -spare)]
    for x in range(max(0, -spare), min(chosen, methylated)):
        weight *= (methylated - x) * (chosen - x) / ((x + 1) * (spare + x + 1))
        total += weight
        mean += weight * table[chosen, x + 1]
    return mean / total


@kernel
def _uniform(state: np.uint64) -> tuple[np.uint64, float]:
    """SplitMix64, which needs no set-up and so can give every CpG a stream of its own."""
    state += STEP
    return state, float(np.int64(mix(state) >> np.uint64(32))) / 2**32
