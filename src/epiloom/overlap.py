"""Where two sets of regions meet, by coordinates. Intervals are 0-based and half-open. Public."""

import numpy as np
import pandas as pd

from epiloom.chromosomes import canonical, genome_order
from epiloom.data import Array
from epiloom.errors import InputError
from epiloom.support.bioframe import arrops

COORDINATES = ["chrom", "start", "end"]
LONGEST = 2**40  # no chromosome is longer, so all of them fit on one line


def overlap(a: pd.DataFrame, b: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair of regions that share a base, in the order of `a` and then of `b`.

    The columns of both tables end in `_a` and `_b`. `shared` is the number of common bases, `percent_a` and
    `percent_b` are its share of each region, and `percent` its share of the longer one. Every row takes
    part: to compare calls, pass `regions[regions["significant"]]`.
    """
    i, j, shared = pairs(a, b)
    sides = [a.iloc[i].add_suffix("_a"), b.iloc[j].add_suffix("_b")]
    table = pd.concat([side.reset_index(drop=True) for side in sides], axis=1)
    shares = {f"percent_{side}": 100 * shared / (table[f"end_{side}"] - table[f"start_{side}"]) for side in "ab"}
    return table.assign(shared=shared, percent=np.minimum(*shares.values()), **shares)


def pairs(a: pd.DataFrame, b: pd.DataFrame) -> tuple[Array, Array, Array]:
    """The rows of `a` and of `b` that overlap, and the bases that they share."""
    (a_start, a_end), (b_start, b_end) = _on_one_line(a, b)
    i, j = arrops.overlap_intervals(a_start, a_end, b_start, b_end, sort=True)
    shared = np.minimum(a_end[i], b_end[j]) - np.maximum(a_start[i], b_start[j])
    return i[shared > 0], j[shared > 0], shared[shared > 0]


def clusters(regions: pd.DataFrame) -> Array:
    """For each row, its chain of overlapping regions, numbered from 0 in genome order."""
    ((start, end),) = _on_one_line(regions)
    return arrops.merge_intervals(start, end, min_dist=None)[0]


def _on_one_line(*tables: pd.DataFrame) -> list[tuple[Array, Array]]:
    """Each table's starts and ends, with the chromosomes laid end to end."""
    for table in tables:
        if not set(COORDINATES) <= set(table.columns) or table[COORDINATES].isna().any(axis=None):
            raise InputError("To be compared, every region needs a value in the columns chrom, start and end.")
    coded = [pd.factorize(table["chrom"]) for table in tables]
    names = [[canonical(str(name)) for name in distinct] for _, distinct in coded]
    rank = {name: i for i, name in enumerate(genome_order(name for each in names for name in each))}
    placed = []
    for table, (codes, _), own in zip(tables, coded, names, strict=True):
        offset = np.array([rank[name] * LONGEST for name in own], dtype=np.int64)[codes]
        placed.append((offset + table["start"].to_numpy(np.int64), offset + table["end"].to_numpy(np.int64)))
    return placed
