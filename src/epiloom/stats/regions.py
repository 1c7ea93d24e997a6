"""Regions' mean methylation regressed on the design, from arrays or from read counts weighed by their depth."""

import numpy as np

from epiloom.data import Array, Block
from epiloom.design import Design
from epiloom.stats.means import region_means
from epiloom.stats.regression import Regression, batches, regress
from epiloom.stats.thinning import has_counts

DISPERSION = 0.1  # a usual one between people. It only weighs the samples in a CpG's mean
MIN_SHARE = 0.05  # of the reads' noise that is taken to be variation between samples, at least


def regress_regions(block: Block, design: Design) -> Regression:
    """The contrasts' effects on each region's mean M-value."""
    rows, offsets = block.region_rows()
    tested = np.arange(1, 1 + len(design.contrasts))
    if not has_counts(block):
        return regress(region_means(np.ascontiguousarray(block.m(rows)), offsets), design.x, tested, design.subject)
    y, noise = count_means(block)
    return regress(y, design.x, tested, design.subject, _weights(y, noise, design))


def count_means(block: Block) -> tuple[Array, Array]:
    """Regions by samples: the deviation in M from the cohort, and its variance from the number of reads.

    The logarithm of a fraction has a bias that depends on depth. This is its first-order expansion about each CpG's
    mean, which is linear in the counts and so has none.
    """
    assert block.coverage is not None
    rows, offsets = block.region_rows()
    beta = block.beta(rows)
    reads = np.where(np.isnan(beta), 0.0, block.coverage[rows])
    beta = np.nan_to_num(beta)
    worth = reads / (1 + (reads - 1) * DISPERSION)
    total, methylated = worth.sum(axis=1, keepdims=True), np.vecdot(worth, beta)[:, None]
    smoothed = (methylated + 0.5) / (total + 1)
    excess = np.add.reduceat(reads * (beta - methylated / np.maximum(total, 1)), offsets[:-1])
    information = np.add.reduceat(reads * smoothed * (1 - smoothed), offsets[:-1])
    information[information == 0] = np.nan
    return excess / information / np.log(2), 1 / information / np.log(2) ** 2


def _weights(y: Array, noise: Array, design: Design) -> Array:
    """One over the sum of the reads' noise and of the variance between samples, which is estimated by moments."""
    count = np.maximum((~np.isnan(y)).sum(axis=1, keepdims=True), 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        usual = count / np.nansum(1 / noise, axis=1, keepdims=True)
        first = np.nan_to_num(1 / (noise + usual))
        variance = np.zeros(len(y))
        for batch in batches(y, design.x, weights=first):
            df = batch.present.sum(axis=2) - (batch.basis**2).sum(axis=(1, 2))[:, None]
            variance[batch.rows] = ((batch.y - batch.fitted(batch.y)) ** 2).sum(axis=2) / np.maximum(df, 1)
        unexplained = variance[:, None] * count - np.nansum(first * noise, axis=1, keepdims=True)
        between = unexplained / first.sum(axis=1, keepdims=True)
        if design.subject is not None:
            between /= 2  # the part that a subject's samples share is not weighed. Only power rests on this half
        weights = np.nan_to_num(1 / (noise + np.maximum(between, MIN_SHARE * usual)))
        return weights * count / weights.sum(axis=1, keepdims=True)
