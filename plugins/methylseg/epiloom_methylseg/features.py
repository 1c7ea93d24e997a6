"""Stage 2: each CpG's beta beside summaries of windows of several widths around it."""

from collections.abc import Iterator

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom_methylseg.track import BETA, HIGHS, LOWS, SQUARES, Track

STATISTICS = ("mean", "sd", "high", "intermediate", "low")
CHUNK = 1 << 13  # rows at a time: a whole chromosome's features would fill the memory, these stay in cache


def feature_names(windows: list[int]) -> list[str]:
    return ["beta", *(f"{name}_{width}bp" for width in windows for name in STATISTICS)]


def features(track: Track, windows: list[int], rows: Array) -> Array:
    """The features of these rows, which must be in order. A window includes both its ends."""
    out = np.empty((len(rows), 1 + len(STATISTICS) * len(windows)))
    out[:, 0] = track.beta[rows]
    for i, width in enumerate(windows):
        first = int(track.pos.searchsorted(track.pos[rows[0]] - width // 2))
        _summarise(track.pos, track.totals, rows, width // 2, first, out, 1 + len(STATISTICS) * i)
    return out


def chunks(track: Track, windows: list[int]) -> Iterator[tuple[slice, Array]]:
    """The features of all rows, a few at a time."""
    for first in range(0, len(track), CHUNK):
        stop = min(first + CHUNK, len(track))
        yield slice(first, stop), features(track, windows, np.arange(first, stop))


@kernel
def _summarise(pos: Array, totals: Array, rows: Array, reach: int, first: int, out: Array, column: int) -> None:
    stop, last = first, len(pos) - 1
    for i in range(len(rows)):
        left, right = pos[rows[i]] - reach, pos[rows[i]] + reach
        # A window's edge mostly moves by a few CpGs. Counting those spares the loops a mispredicted branch.
        passed = entered = 0
        for ahead in range(4):
            passed += pos[min(first + ahead, last)] < left
            entered += pos[min(stop + ahead, last)] <= right
        first, stop = first + passed, min(stop + entered, last + 1)
        while pos[first] < left:
            first += 1
        while stop <= last and pos[stop] <= right:
            stop += 1
        n = stop - first
        mean = (totals[stop, BETA] - totals[first, BETA]) / n
        variance = (totals[stop, SQUARES] - totals[first, SQUARES]) / n - mean * mean
        high, low = totals[stop, HIGHS] - totals[first, HIGHS], totals[stop, LOWS] - totals[first, LOWS]
        out[i, column] = mean
        out[i, column + 1] = np.sqrt(max(variance, 0.0))
        out[i, column + 2] = high / n
        out[i, column + 3] = (n - high - low) / n
        out[i, column + 4] = low / n
