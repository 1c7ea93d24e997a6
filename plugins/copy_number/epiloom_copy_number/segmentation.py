"""Circular binary segmentation: cut out the stretch that differs most from the rest, and repeat in each piece.

Olshen's method tries every stretch and permutes the probes. This one tries a grid of stretches and then moves the best
one's ends, and it measures the noise of a mean at each length, since neighbouring probes are not independent.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from epiloom import Array
from epiloom_copy_number.signals import MAD, by_chromosome

THRESHOLD = 5.5  # standard errors; noise seldom reaches it anywhere on an array
SMALLEST = 10  # probes in a segment
LEAST_STEP = 0.05  # of log2 ratio between neighbours; slow waves make smaller ones
NEAR = 300  # bases between the probes of one island
MIN_WINDOWS = 200  # to measure the noise at a length


@dataclass(frozen=True)
class Noise:
    lengths: Array
    scales: Array  # the SD of a weighted mean of so many probes, times the root of their weights' sum

    def at(self, length: Array | int) -> Array:
        """Widened for short stretches, since the mean of a few probes keeps their heavy tails."""
        return np.interp(length, self.lengths, self.scales) * (1 + 3 / np.asarray(length))


def weigh(key: Array, ratio: Array, weight: Array) -> tuple[Array, Array, float]:
    """The ratios without spikes, weights that count an island's shared noise once, and the SD of a typical probe."""
    steps = np.abs(np.diff(ratio)) / np.sqrt(1 / weight[1:] + 1 / weight[:-1])
    near = np.diff(key) <= NEAR
    spread = max(MAD * np.median(steps[~near] if (~near).sum() >= MIN_WINDOWS else steps), 1e-6)
    shared = 1 - (MAD * np.median(steps[near]) / spread) ** 2 if near.sum() >= MIN_WINDOWS else 0
    island = np.cumsum(np.append(0, ~near))
    # A variant under one probe can dim it a lot, so each is kept within 3 SD of the median of the 7 around it.
    middle = np.concatenate([median_filter(ratio[rows], 7, mode="mirror") for rows in by_chromosome(key)])
    reach = 3 * spread / np.sqrt(weight)
    return (
        ratio.clip(middle - reach, middle + reach),
        weight / (1 + np.clip(shared, 0, 0.9) * (np.bincount(island)[island] - 1)),
        spread / np.sqrt(np.median(weight)),
    )


def measure_noise(ratio: Array, weight: Array) -> Noise:
    """From the differences between windows that lie close together, of which few straddle a true change."""
    lengths = 2 ** np.arange(3, int(np.log2(np.clip(len(ratio) / MIN_WINDOWS, 16, 128))) + 1)
    sums, weights, scales = _running(ratio * weight), _running(weight), []
    for length in lengths:
        starts = np.arange(0, len(ratio) - 3 * length + 1, length // 4)
        edges = starts + length * np.arange(4)[:, None]
        mass = np.diff(weights[edges], axis=0)[::2]
        before, after = np.diff(sums[edges], axis=0)[::2] / mass
        scales.append(MAD * np.median(np.abs(after - before) / np.sqrt((1 / mass).sum(axis=0))))
    return Noise(lengths, np.maximum(np.maximum.accumulate(scales), 1e-6))


def segment(ratio: Array, weight: Array, noise: Noise) -> Array:
    """The edges of one chromosome's segments, as rows from 0 to its length."""
    track = _Track(_running(ratio * weight), _running(weight), noise)
    edges, pieces = {0, len(ratio)}, [(0, len(ratio))]
    while pieces:
        first, stop = pieces.pop()
        if cuts := track.best_stretch(first, stop):
            edges |= set(cuts)
            pieces += pairwise(sorted({first, *cuts, stop}))
    return track.tidy(sorted(edges))


def _running(values: Array) -> Array:
    return np.concatenate([[0], np.cumsum(values, dtype=float)])


@dataclass(frozen=True)
class _Track:
    sums: Array  # running, of weighted ratios
    weights: Array
    noise: Noise

    def contrast(self, first: Array | int, stop: Array | int, start: Array | int, end: Array | int) -> Array:
        """The stretch from `start` to `end` against the rest of its piece, in SDs of independent probes."""
        whole, inside = self.weights[stop] - self.weights[first], self.weights[end] - self.weights[start]
        excess = self.sums[end] - self.sums[start] - inside / whole * (self.sums[stop] - self.sums[first])
        return np.abs(excess) / np.sqrt(np.maximum(inside * (1 - inside / whole), 1e-12))

    def best_stretch(self, first: int, stop: int) -> tuple[int, int] | None:
        size = stop - first
        if size < 2 * SMALLEST:
            return None
        best, start, end = 0.0, first, stop
        for length in np.unique(np.geomspace(SMALLEST, size - SMALLEST, int(4 * np.log(size))).round().astype(int)):
            starts = np.append(np.arange(first, stop - length, max(min(length, size - length) // 8, 1)), stop - length)
            found = self.contrast(first, stop, starts, starts + length) / self.noise.at(min(length, size - length))
            if found.max() > best:
                best, start = found.max(), starts[found.argmax()]
                end = start + length
        if best < 0.8 * THRESHOLD:  # the grid misses less than this
            return None
        for _ in range(2):
            starts = np.append(first, np.arange(first + SMALLEST, end - SMALLEST + 1))[int(end == stop) :]
            start = starts[self.contrast(first, stop, starts, end).argmax()] if len(starts) else start
            ends = np.append(stop, np.arange(start + SMALLEST, stop - SMALLEST + 1))[int(start == first) :]
            end = ends[self.contrast(first, stop, start, ends).argmax()] if len(ends) else end
        if min(end - start, size - end + start) < SMALLEST:
            return None
        z = self.contrast(first, stop, start, end) / self.noise.at(min(end - start, size - end + start))
        return (int(start), int(end)) if z >= THRESHOLD else None

    def tidy(self, cuts: list[int]) -> Array:
        """Undo the cuts that later ones made needless, weakest first, and then settle each between its neighbours."""
        edges = np.array(cuts)
        while len(edges) > 2:
            sizes = np.diff(edges)
            step = np.abs(np.diff(np.diff(self.sums[edges]) / np.diff(self.weights[edges])))
            z = self.contrast(edges[:-2], edges[2:], edges[:-2], edges[1:-1])
            strength = np.minimum(z / self.noise.at(np.minimum(sizes[:-1], sizes[1:])) / 4, step / LEAST_STEP)
            if strength.min() >= 1:
                break
            edges = np.delete(edges, strength.argmin() + 1)
        for i in range(1, len(edges) - 1):
            first, stop = edges[i - 1], edges[i + 1]
            places = np.append(edges[i], np.arange(first + SMALLEST, stop - SMALLEST + 1))
            edges[i] = places[self.contrast(first, stop, first, places).argmax()]
        return edges
