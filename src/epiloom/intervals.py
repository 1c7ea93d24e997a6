"""Genomic intervals over sorted sites. Intervals are 0-based and half-open; `pos` is 1-based. Public."""

from itertools import pairwise

import numpy as np
import pandas as pd

from epiloom.chromosomes import canonical
from epiloom.data import Array
from epiloom.data import span_rows as span_rows


def chromosome_rows(sites: pd.DataFrame) -> dict[str, slice]:
    """Each chromosome's rows, in genome order."""
    codes = sites["chrom"].array.codes
    edges = [0, *(np.flatnonzero(codes[1:] != codes[:-1]) + 1).tolist(), len(codes)] if len(codes) else []
    names = sites["chrom"].array.categories.tolist()
    return {names[codes[first]]: slice(first, stop) for first, stop in pairwise(edges)}


def breaks(sites: pd.DataFrame, gap: float) -> Array:
    """True at each site that starts a chromosome or lies more than `gap` beyond the one before."""
    codes, pos = sites["chrom"].array.codes, sites["pos"].to_numpy()
    starts = np.ones(len(pos), dtype=bool)
    starts[1:] = (codes[1:] != codes[:-1]) | (np.diff(pos) > gap)
    return starts


def runs(sites: pd.DataFrame, gap: float) -> tuple[Array, Array]:
    """First and stop rows of the runs of sites that lie at most `gap` apart."""
    edges = np.append(np.flatnonzero(breaks(sites, gap)), len(sites))
    return edges[:-1], edges[1:]


def locate(sites: pd.DataFrame, intervals: pd.DataFrame) -> tuple[Array, Array]:
    """First and stop rows of the sites inside each interval; the two are equal where it holds none."""
    first, stop = np.zeros((2, len(intervals)), dtype=np.int64)
    pos = sites["pos"].to_numpy()
    start, end = intervals["start"].to_numpy(), intervals["end"].to_numpy()
    spans = {canonical(name): rows for name, rows in chromosome_rows(sites).items()}
    for chrom, here in intervals.groupby("chrom", observed=True, sort=False).indices.items():
        rows = spans.get(canonical(chrom), slice(0, 0))
        first[here] = rows.start + np.searchsorted(pos[rows], start[here], side="right")
        stop[here] = rows.start + np.searchsorted(pos[rows], end[here], side="right")
    return first, stop


def coordinates(sites: pd.DataFrame, first: Array, stop: Array) -> pd.DataFrame:
    """`region chrom start end n_cpgs` of spans of rows, from the first CpG's C to the last one's."""
    pos = sites["pos"].to_numpy()
    spans = pd.DataFrame(
        {
            "chrom": pd.Series(sites["chrom"].array[first]).astype(str),
            "start": pos[first].astype(np.int64) - 1,
            "end": pos[stop - 1].astype(np.int64),
            "n_cpgs": stop - first,
        }
    )
    spans.insert(0, "region", region_names(spans))
    return spans


def region_names(intervals: pd.DataFrame) -> pd.Series:
    """Intervals as a genome browser writes them: 1-based and inclusive."""
    chrom, start, end = intervals["chrom"].astype(str), intervals["start"] + 1, intervals["end"]
    return chrom + ":" + start.astype(str) + "-" + end.astype(str)
