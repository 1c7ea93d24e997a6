"""SeSAMe's default chain for one sample: channel inference, dye bias, pOOBAH and noob.

An intensity is one of 65,536 whole numbers, and each step after the first maps a colour's intensities to new values
whatever the probe. So the steps work on histograms and give look-up tables, and no probe is sorted or visited twice.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import erfcx

from epiloom.data import Array

LEVELS = np.arange(2**16, dtype=np.float64)
OFFSET = 15  # that noob adds, so that a faint probe's beta is steady
MAX_DISTORTION = 10


@dataclass(frozen=True)
class Channel:
    """One colour's raw intensities."""

    type1: Array  # two rows: the methylated and the unmethylated bead
    type2: Array  # methylated if green, and unmethylated if red
    negative: Array  # the negative controls


@dataclass(frozen=True)
class Normalised:
    """Type I probes, then type II."""

    methylated: Array
    unmethylated: Array
    detection: Array  # p-values
    red: Array  # each type I probe's inferred colour
    distorted: bool  # the green channel has failed, so dye bias is not corrected

    @property
    def beta(self) -> Array:
        return np.maximum(self.methylated, 1) / np.maximum(self.methylated + self.unmethylated, 2)


def normalise(green: Channel, red: Channel, designed_red: Array) -> Normalised:
    is_red = infer_colours(green, red, designed_red)
    own = ~is_red, is_red
    in_band = green.type1.compress(own[0], axis=1), red.type1.compress(own[1], axis=1)
    counts = [_histogram(each) for each in in_band]
    distorted = _distorted(*in_band)
    curves = [LEVELS, LEVELS] if distorted else [dye_curve(*counts), dye_curve(*counts[::-1])]
    corrected, p = [], []
    for channel, mine, count, curve in zip((green, red), own, counts, curves, strict=True):
        # The other colour's type I probes give this colour no signal, so they show its background.
        out_of_band = _histogram(channel.type1.compress(~mine, axis=1))
        background = Values.of(np.append(curve, channel.negative), np.append(out_of_band, channel.negative >= 0))
        p.append(background.share_above(curve).astype(np.float32))
        corrected.append(_noob(curve, background, Values.of(curve, count + _histogram(channel.type2))))
    type1 = np.where(is_red, corrected[1].take(red.type1), corrected[0].take(green.type1))
    brightest = (np.append(each.type1.max(axis=0), each.type2) for each in (green, red))
    return Normalised(
        np.append(type1[0], corrected[0].take(green.type2)),
        np.append(type1[1], corrected[1].take(red.type2)),
        np.minimum(*map(np.take, p, brightest, strict=True)),
        is_red,
        distorted,
    )


def infer_colours(green: Channel, red: Channel, designed_red: Array) -> Array:
    """A SNP beside the CpG can change a type I probe's colour. One that is too faint to tell keeps its design's."""
    tops = green.type1.max(axis=0), red.type1.max(axis=0)
    is_red = tops[1] > tops[0]
    faint = Values.of(LEVELS, _histogram(np.where(is_red, green.type1, red.type1))).quantile(0.95)
    return np.where(np.maximum(*tops) < faint, designed_red, is_red)


def dye_curve(own: Array, other: Array) -> Array:
    """What each intensity becomes: the mean of itself and the other colour's at the same rank among type I probes."""
    values, others = Values.of(LEVELS, own), Values.of(LEVELS, other)
    if min(len(values.values), len(others.values)) < 2:
        return LEVELS
    x = values.values
    y = (x + others.quantile((values.ends - (values.counts + 1) / 2) / (values.ends[-1] - 1))) / 2
    curve = np.interp(LEVELS, x, y)
    low, high = int(x[0]), int(x[-1])
    curve[:low] = LEVELS[:low] * y[0] / max(low, 1)
    curve[high:] = LEVELS[high:] - high + y[-1]
    return curve


def _distorted(green: Array, red: Array) -> bool:
    """Whether red outshines green far more among the 20 brightest type I probes than among them all."""

    def contrast(pairs: Array) -> float:
        totals = np.sort(pairs.sum(axis=0, dtype=np.int32))
        return float(
            np.median(totals[-20:]) / max(np.median(totals[(len(totals) - 1) // 2 :][: 2 - len(totals) % 2]), 1)
        )

    return bool(green.size and red.size and contrast(red) > MAX_DISTORTION * contrast(green))


def _noob(curve: Array, background: Values, in_band: Values) -> Array:
    """The expected signal behind each intensity, if signal is exponential and background is normal."""
    background, in_band = background.without_zeros(), in_band.without_zeros()
    low, median, high = background.quantile(np.array([0.25, 0.5, 0.75]))
    usual = background.values < median + 10 * (high - low)
    mean, sd = Values.of(background.values, background.counts * usual).huber() if usual.any() else (median, 0)
    sd = max(sd, 1e-6)
    centre = curve - mean - sd**2 / max(in_band.huber()[0] - mean, 10)
    near = centre < 8 * sd  # beyond which the normal's tail adds nothing
    centre[near] += sd * np.sqrt(2 / np.pi) / erfcx(-centre[near] / sd / np.sqrt(2))
    return (np.maximum(centre, 0) + OFFSET).astype(np.float32)


def _histogram(intensities: Array) -> Array:
    return np.bincount(intensities.ravel(), minlength=len(LEVELS))


@dataclass(frozen=True)
class Values:
    """A sample of numbers as its sorted values, and how often each occurs."""

    values: Array
    counts: Array
    ends: Array  # the running count

    @classmethod
    def of(cls, values: Array, counts: Array) -> Values:
        seen = np.flatnonzero(counts)
        seen = seen[np.argsort(values[seen], kind="stable")] if len(seen) else np.zeros(1, int)
        counts = np.maximum(counts[seen], 1)
        return cls(values[seen], counts, np.cumsum(counts))

    def without_zeros(self) -> Values:
        return self if self.values[0] else self.of(np.where(self.values, self.values, 1), self.counts)

    def quantile(self, share: Array | float) -> Array:
        rank = share * (self.ends[-1] - 1)
        below, above = (self.values[self.ends.searchsorted(each(rank), "right")] for each in (np.floor, np.ceil))
        return below + (above - below) * (rank % 1)

    def share_above(self, values: Array) -> Array:
        return 1 - np.append(0, self.ends)[self.values.searchsorted(values, "right")] / self.ends[-1]

    def huber(self) -> tuple[float, float]:
        """Huber's mean, and the scale that it is taken at."""
        mean = float(self.quantile(0.5))
        sd = 1.4826 * float(self.of(np.abs(self.values - mean), self.counts).quantile(0.5))
        weights = self.counts / self.ends[-1]
        while sd:
            better = float((self.values.clip(mean - 1.5 * sd, mean + 1.5 * sd) * weights).sum())
            if abs(better - mean) < 1e-6 * sd:
                break
            mean = better
        return mean, sd
