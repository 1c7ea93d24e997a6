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
        _summarise(track.pos, track.totals, rows, width // 2, first, out[:, 1 + len(STATISTICS) * i :])
    return out


def chunks(track: Track, windows: list[int]) -> Iterator[tuple[slice, Array]]:
    """The features of all rows, a few at a time."""
    for first in range(0, len(track), CHUNK):
        stop = min(first + CHUNK, len(track))
        yield slice(first, stop), features(track, windows, np.arange(first, stop))


@kernel
def _summarise(pos: Array, totals: Array, rows: Array, reach: int, start: int, out: Array) -> None:
    # Unsigned, so that no index is checked for being negative.
    first, stop, last, one = np.uint64(start), np.uint64(start), np.uint64(len(pos) - 1), np.uint64(1)
    for i in range(len(rows)):
        centre = pos[np.uint64(rows[i])]
        left, right = centre - reach, centre + reach
        # A window's edge mostly moves by a few CpGs. Counting those spares the loops a mispredicted branch.
        passed = entered = 0
        for ahead in range(4):
            passed += pos[min(first + np.uint64(ahead), last)] < left
            entered += pos[min(stop + np.uint64(ahead), last)] <= right
        first, stop = first + np.uint64(passed), min(stop + np.uint64(entered), last + one)
        while pos[first] < left:
            first += one
        while stop <= last and pos[stop] <= right:
            stop += one
        n = float(np.int64(stop - first))
        mean = (totals[stop, BETA] - totals[first, BETA]) / n
        variance = (totals[stop, SQUARES] - totals[first, SQUARES]) / n - mean * mean
        high, low = totals[stop, HIGHS] - totals[first, HIGHS], totals[stop, LOWS] - totals[first, LOWS]
        out[i, 0], out[i, 1] = mean, np.sqrt(max(variance, 0.0))
        out[i, 2], out[i, 3], out[i, 4] = high / n, (n - high - low) / n, low / n
