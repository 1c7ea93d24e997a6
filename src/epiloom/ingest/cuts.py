"""Where to cut the genome into blocks, and the samples into batches."""

from collections.abc import Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pandas as pd

from epiloom.data import Tables
from epiloom.ingest.cohort import Plan
from epiloom.ingest.placing import unmasked
from epiloom.intervals import breaks, locate

BLOCK_VALUES = 4_000_000  # 32 MB as doubles: large enough to vectorise, small enough for a thread each
BATCH_VALUES = 10_000_000  # in one file of samples
PART_VALUES = 128_000_000  # that one task regroups between blocks and samples, at four bytes each


def cut(sites: pd.DataFrame, n_samples: int, plan: Plan, targets: Tables) -> list[slice]:
    """Blocks of about equal size, cut at gaps that no engine and no given interval spans."""
    allowed = breaks(sites, np.inf if plan.whole_chromosomes else plan.gap)
    for intervals in targets.values():
        first, stop = locate(sites, intervals)
        first, stop = first[stop > first], stop[stop > first]
        depth = np.bincount(first + 1, minlength=len(sites) + 1) - np.bincount(stop, minlength=len(sites) + 1)
        allowed &= np.cumsum(depth)[:-1] == 0
    starts = np.append(np.flatnonzero(allowed), len(sites))
    count = min(plan.settings.blocks or 1 + len(sites) * n_samples // BLOCK_VALUES, len(starts))
    edges = np.unique(starts[np.searchsorted(starts, np.linspace(0, len(sites), count + 1))])
    if "masked" in sites:  # no block may be empty without its masked probes
        before = np.append(0, np.cumsum(unmasked(sites)))[edges]
        edges = np.append(edges[np.unique(before, return_index=True)[1]][:-1], len(sites))
    return [slice(first, stop) for first, stop in pairwise(edges.tolist())]


def parts(blocks: list[slice], n_samples: int) -> Iterator[tuple[slice, dict[str, Any]]]:
    """Runs of blocks that one task can hold: the rows of each, and its blocks' `numbers` and `edges` within it."""
    for _, members in groupby(enumerate(blocks, 1), lambda block: block[1].start * n_samples // PART_VALUES):
        numbers, rows = zip(*members, strict=True)
        edges = np.array([rows[0].start, *(each.stop for each in rows)])
        yield slice(rows[0].start, rows[-1].stop), {"numbers": numbers, "edges": edges - edges[0]}


def blocks_of(part: Mapping[str, Any]) -> dict[int, slice]:
    """Each block's rows within the part, by its number."""
    return {number: slice(*rows) for number, rows in zip(part["numbers"], pairwise(part["edges"]), strict=True)}


def sample_batches(n_samples: int, n_sites: int, values: int, least: int = 1) -> list[slice]:
    """Batches of about equal size, with about this many values or fewer."""
    count = min(max(least, -(-n_sites * n_samples // values)), n_samples)
    return [slice(i * n_samples // count, (i + 1) * n_samples // count) for i in range(count)]
