"""Stage 1: the CpGs of one chromosome that pass the filters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from epiloom import Array, Sample
from epiloom.chromosomes import sex_chromosomes
from epiloom.compiled import kernel
from epiloom.intervals import chromosome_rows
from epiloom_methylseg.recipe import Recipe

FEW_READS = [0, 0.25, 0.33, 0.5, 0.66, 0.67, 0.75, 1]
BETA, SQUARES, HIGHS, LOWS = range(4)


@dataclass(frozen=True)
class Track:
    chrom: str
    pos: Array  # the C, 1-based
    beta: Array
    reads: Array | None
    totals: Array  # running sums, from a row of zeros: BETA, SQUARES, HIGHS, LOWS
    sex: str = ""  # X or Y, on a sex chromosome

    def __len__(self) -> int:
        return len(self.pos)


def tracks(sample: Sample, recipe: Recipe) -> Iterator[Track]:
    """One at a time, so that a whole genome costs the memory of its longest chromosome."""
    letters = {name: letter for letter, name in sex_chromosomes(sample.sites["chrom"].array.categories).items()}
    for chrom, rows in chromosome_rows(sample.sites).items():
        if len(track := read_track(sample, chrom, rows, recipe)):
            yield replace(track, sex=letters.get(chrom, ""))


def read_track(sample: Sample, chrom: str, rows: slice, recipe: Recipe) -> Track:
    # Samples hold single precision, in which 7 reads of 10 is not 0.7: get the exact fraction or decimal back.
    beta = sample.beta[rows].astype(np.float64)
    reads = None if sample.coverage is None else sample.coverage[rows]
    scale = 1e7 if reads is None else reads
    beta *= scale
    np.rint(beta, out=beta)
    with np.errstate(invalid="ignore"):
        beta /= scale
    keep = ~np.isnan(beta)
    if reads is not None:
        keep &= reads >= recipe.min_coverage
    if recipe.low_coverage_filter:
        keep &= ~np.isin(beta, FEW_READS)
    beta = beta[keep]
    pos = sample.sites["pos"].to_numpy()[rows][keep].astype(np.int64)
    totals = _totals(beta, recipe.low_beta, recipe.high_beta)
    return Track(chrom, pos, beta, None if reads is None else reads[keep], totals)


def sparseness(sample: Sample, recipe: Recipe) -> float:
    """The share of the best-measured chromosome that lies in gaps of over 2 kb; NaN if there is nothing to go by.

    It is near 0 for a whole genome and near 1 for an array or RRBS, however tightly their CpGs cluster.
    """
    for chrom, rows in sorted(chromosome_rows(sample.sites).items(), key=lambda item: item[1].start - item[1].stop):
        gaps = np.diff(read_track(sample, chrom, rows, recipe).pos).clip(1, 20_000)  # a centromere is no evidence
        if len(gaps):
            return float(gaps[gaps > 2_000].sum() / gaps.sum())
    return np.nan


@kernel
def _totals(beta: Array, low: float, high: float) -> Array:
    totals = np.empty((len(beta) + 1, 4))
    values = squares = highs = lows = 0.0
    for i in range(len(beta) + 1):
        totals[i, BETA], totals[i, SQUARES], totals[i, HIGHS], totals[i, LOWS] = values, squares, highs, lows
        if i < len(beta):
            values += beta[i]
            squares += beta[i] * beta[i]
            highs += beta[i] > high
            lows += beta[i] < low
    return totals
