"""What is tested: each CpG's values and weights, and their means over windows. All is blind to the phenotype."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from epiloom import Array, Block, Design
from epiloom.compiled import kernel
from epiloom_sites.fitting import CHUNK

# These two only set how fast a deeper sample stops gaining weight. The variance itself is learnt from the data.
DISPERSION = 0.05  # the correlation between two reads of one CpG in one sample
REGIONAL = 0.02  # the variance of a logit between samples that neighbouring CpGs share
SPARSE = 0.02  # a binomial variance: below it, a CpG's few reads of the rarer kind would make a window's tails long
QUANTILES = 2**14
_READS = np.arange(2**16)
_WEIGHTS = _READS / (1 - DISPERSION + DISPERSION * _READS)


@dataclass(frozen=True)
class Values:
    """Rows by samples, with each row's mean taken off."""

    y: Array  # NaN where missing, or 0 if there are weights
    weights: Array | None  # for reads: the inverse variances
    level: Array  # of each row: the mean M-value, or for reads the mean fraction

    @property
    def trend(self) -> Array:
        """What a row's variance is expected to follow."""
        return self.level if self.weights is None else np.log(np.einsum("ij->i", self.weights) / self.y.shape[1] + 1e-6)

    @property
    def skew(self) -> Array:
        """The skewness of a value of weight 1."""
        return np.zeros(len(self.y)) if self.weights is None else 1 - 2 * self.level

    def over(self, first: Array, stop: Array) -> Values:
        """Each sample's mean over each span of rows."""
        given = self.y[:0] if self.weights is None else self.weights
        y, weights, level = _span_means(self.y, given, self.level, first, stop)
        if self.weights is None:
            y[weights == 0] = np.nan
            return Values(y, None, level)
        return Values(y, weights / (1 + REGIONAL * weights), level)


def has_reads(block: Block) -> bool:
    """Whether these are counts as they were read, and not array values or thinned M-values."""
    return block.coverage is not None and block.scale == "beta"


def betas(block: Block, rows: Array | slice = slice(None)) -> Values:
    """Plain fractions, whose expectation does not depend on depth. Reads weigh as in a beta-binomial."""
    if block.coverage is None or not has_reads(block):
        return _centred(block.beta(rows))
    fraction, reads = block.beta(rows), block.coverage[rows]
    absent = np.isnan(fraction)
    weights = _WEIGHTS[reads]
    fraction[absent] = weights[absent] = 0
    mean = np.einsum("ij,ij->i", weights, fraction) / np.maximum(np.einsum("ij->i", weights), 1)
    fraction -= mean[:, None]
    return Values(fraction, weights, mean)


def m_values(block: Block, rows: Array | slice = slice(None)) -> Values:
    """M-values. For reads, the logit's tangent at the CpG's mean, which keeps the fractions' freedom from bias.

    Those are in natural logarithms, so that weights are inverse variances.
    """
    if not has_reads(block):
        return _centred(block.m(rows))
    values = betas(block, rows)
    y, weights, binomial = values.y, values.weights, (values.level * (1 - values.level))[:, None]
    assert weights is not None
    binomial[binomial < 1e-12] = 0
    y *= 1 / np.where(binomial, binomial, 1)
    weights *= binomial
    return values


def levelled(values: Values) -> Values:
    """`m_values` of reads on a scale between the logit and the fraction, as an effect may be even on either.

    As with an arcsine, each CpG then counts in a window by its depth, whatever its level.
    """
    if values.weights is None:
        return values
    scale = ((values.level * (1 - values.level) + SPARSE) / 0.2)[:, None]
    return Values(values.y * np.sqrt(scale), values.weights / scale, values.level)


def normal_scores(values: Values, design: Design) -> Values:
    """Each row's ranks as normal quantiles. Covariates come off first, or they would decide the ranks."""
    basis, quantiles = np.linalg.qr(design.nuisance)[0], ndtri((np.arange(QUANTILES) + 0.5) / QUANTILES)
    scores, samples = np.empty(values.y.shape), values.y.shape[1]
    places = 2 ** samples.bit_length()
    step = max(CHUNK // samples, 32)
    for rows in (slice(first, first + step) for first in range(0, len(scores), step)):
        y = values.y[rows].copy()
        y[absent := np.isnan(y)] = 0
        y -= y @ basis @ basis.T
        y *= 1e9
        np.rint(y, out=y)  # so that rounding errors break no tie
        # Each value carries its sample as an exact fraction, since a sort is twice as fast as an argsort.
        np.clip(y, -(2**52) / places, 2**52 / places, out=y)
        y += np.arange(samples) / places
        y[absent], scores[rows] = np.inf, np.nan
        y.sort()
        _rank(y, places, quantiles, scores[rows])
    return Values(scores, None, values.level)


def _centred(y: Array) -> Values:
    level = np.einsum("ij->i", y) / y.shape[1]
    gaps = np.flatnonzero(np.isnan(level))
    level[gaps] = np.nansum(gapped := y[gaps], axis=1) / np.maximum(np.isfinite(gapped).sum(axis=1), 1)
    y -= level[:, None]
    return Values(y, None, level)


@kernel
def _rank(y: Array, places: int, quantiles: Array, scores: Array) -> None:
    """From sorted rows. Ties share their mean rank, and infinity, which stands for a missing value, gets none."""
    for row in range(len(y)):
        count = y.shape[1]
        while count and not np.isfinite(y[row, count - 1]):
            count -= 1
        first, scale = 0, len(quantiles) / max(2 * count, 1)
        while first < count:
            stop, whole = first + 1, np.floor(y[row, first])
            while stop < count and y[row, stop] < whole + 1:
                stop += 1
            score = quantiles[int((first + stop) * scale)]
            for i in range(first, stop):
                scores[row, int((y[row, i] - whole) * places)] = score
            first = stop


@kernel
def _span_means(y: Array, weights: Array, level: Array, first: Array, stop: Array) -> tuple[Array, Array, Array]:
    """Weighted means, the sums of their weights, and mean levels. With no weights, each value that is there has 1."""
    samples = y.shape[1]
    means, totals, levels = np.zeros((len(first), samples)), np.zeros((len(first), samples)), np.zeros(len(first))
    for span in range(len(first)):
        overall = 0.0
        for row in range(first[span], stop[span]):
            if len(weights):
                share = level[row] * (1 - level[row])
                for i in range(samples):
                    means[span, i] += weights[row, i] * y[row, i]
                    totals[span, i] += weights[row, i]
            else:
                share = 1.0
                for i in range(samples):
                    present = not np.isnan(y[row, i])
                    means[span, i] += y[row, i] if present else 0.0
                    totals[span, i] += present
            overall += share
            levels[span] += share * level[row]
        levels[span] /= max(overall, 1e-300)
        for i in range(samples):
            means[span, i] /= max(totals[span, i], 1e-300)
    return means, totals, levels
