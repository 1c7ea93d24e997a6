"""One site per CpG, from rows that may lie on either strand.

Positions here are sorted keys: a chromosome's number above 32 bits of position.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from epiloom.compiled import kernel
from epiloom.data import Array
from epiloom.support.limits import MAX_READS

KNOWN = 1 << 30  # in a position's support: some file says that it is a CpG's C


def to_keys(chromosome: Array, pos: Array) -> Array:
    keys = chromosome.astype(np.int64)
    keys <<= 32
    keys += pos
    return keys


def to_sites(keys: Collection[Array], chromosomes: pd.Index) -> pd.DataFrame:
    """`chrom` and `pos` of these arrays of keys, one after another."""
    narrow = np.min_scalar_type(-len(chromosomes) - 1)
    codes = np.concatenate([np.empty(0, narrow), *((each >> 32).astype(narrow) for each in keys)])
    pos = np.concatenate([np.empty(0, np.int32), *keys], dtype=np.int32, casting="unsafe")
    return pd.DataFrame({"chrom": pd.Categorical.from_codes(codes, chromosomes), "pos": pos}, copy=False)


def cpg_sites(samples: Iterable[tuple[Array, bool]]) -> Array:
    """The CpGs behind all samples' positions. Each sample says whether its positions are known to be the C.

    Elsewhere, adjacent positions are paired as C and G. In a longer run such as CGCG, the pairs that the most
    samples support win, and then the most pairs, so a stray row in one file cannot shift the cohort's CpG.
    """
    pos, support = np.empty(0, np.int64), np.empty(0, np.int32)
    for own, known in samples:
        pos, support = _merge(pos, support, own, KNOWN if known else 0)
    return pos[~_guanines(pos, support)]


def site_rows(sites: Array, pos: Array, known: bool) -> Array:
    """Each position's row in `sites`, or -1. Unless it is known to be a C, it may be the G of the site before."""
    return _rows(sites, pos, 0 if known else 1)


@kernel
def add_counts(rows: Array, methylated: Array, coverage: Array, counts: Array) -> None:
    """Add to each site's methylated and all reads. Beyond `MAX_READS`, only their ratio is kept."""
    for i, row in enumerate(rows):
        if row >= 0:
            part, whole = int(counts[row, 0]) + int(methylated[i]), int(counts[row, 1]) + int(coverage[i])
            if whole > MAX_READS:
                part, whole = (part * MAX_READS + whole // 2) // whole, MAX_READS
            counts[row, 0], counts[row, 1] = part, whole


@kernel
def _merge(pos: Array, support: Array, own: Array, flag: int) -> tuple[Array, Array]:
    merged, total = np.empty(len(pos) + len(own), dtype=np.int64), np.empty(len(pos) + len(own), dtype=np.int32)
    i = j = n = 0
    while i < len(pos) or j < len(own):
        if j == len(own) or (i < len(pos) and pos[i] <= own[j]):
            merged[n], total[n] = pos[i], support[i]
            i += 1
        else:
            merged[n], total[n] = own[j], 0
        if j < len(own) and own[j] == merged[n]:
            total[n] = (total[n] + 1) | flag
            while j < len(own) and own[j] == merged[n]:
                j += 1
        n += 1
    return merged[:n], total[:n]


@kernel
def _guanines(pos: Array, support: Array) -> Array:
    """The second members of the best pairing of adjacent positions. A tie goes to the earlier pair."""
    second = np.zeros(len(pos), dtype=np.bool_)
    before = best = 0
    for i in range(1, len(pos)):
        paired = 0
        if pos[i] == pos[i - 1] + 1 and support[i] < KNOWN:
            paired = before + 1 + 2 * (KNOWN if support[i - 1] >= KNOWN else min(support[i - 1], support[i]))
        second[i] = paired > best
        before, best = best, max(best, paired)
    for i in range(len(pos) - 1, 0, -1):
        if second[i]:
            second[i - 1] = False
    return second


@kernel
def _rows(sites: Array, pos: Array, reach: int) -> Array:
    rows = np.empty(len(pos), dtype=np.int32)
    row = -1
    for i in range(len(pos)):
        while row + 1 < len(sites) and sites[row + 1] <= pos[i]:
            row += 1
        rows[i] = row if row >= 0 and pos[i] - sites[row] <= reach else -1
    return rows
