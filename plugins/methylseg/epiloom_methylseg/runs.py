"""Runs of consecutive CpGs on one chromosome, and what a method makes of that chromosome."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from epiloom import Array, Arrays
from epiloom_methylseg.track import BETA, Track

MIN_RAW_CPGS = 3


@dataclass(frozen=True)
class Runs:
    first: Array  # rows of the track
    stop: Array
    state: Array

    @classmethod
    def of(cls, states: Array, cuts: Array | None = None) -> Self:
        """The runs of equal values; one also starts at each row that `cuts` marks."""
        starts = np.ones(len(states), dtype=bool)
        np.not_equal(states[1:], states[:-1], out=starts[1:])
        first = np.flatnonzero(starts if cuts is None else starts | cuts)
        return cls(first, np.append(first[1:], len(states)), states[first])

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: Array) -> Self:
        return type(self)(self.first[which], self.stop[which], self.state[which])

    @property
    def sizes(self) -> Array:
        return self.stop - self.first

    def lengths(self, track: Track) -> Array:
        """In bp, from the first CpG's C to the last one's G."""
        return track.pos[self.stop - 1] - track.pos[self.first] + 2

    def gaps(self, track: Track) -> Array:
        """The bp between each run and the next."""
        return track.pos[self.first[1:]] - track.pos[self.stop[:-1] - 1] - 2

    def sums(self, track: Track, column: int) -> Array:
        return track.totals[self.stop, column] - track.totals[self.first, column]

    def join(self, with_next: Array) -> Self:
        """Join each run with the next where that is marked, and take in what lies between."""
        if not len(self):
            return self
        opens, closes = np.append(True, ~with_next), np.append(~with_next, True)
        return type(self)(self.first[opens], self.stop[closes], self.state[opens])

    def regions(self, track: Track) -> Arrays:
        """As BED intervals. Where two sites lie 1 bp apart, the first gives up its G."""
        following = track.pos[np.minimum(self.stop, len(track) - 1)] - 1
        end = track.pos[self.stop - 1] + 1
        return {
            "start": track.pos[self.first] - 1,
            "end": end - (following == end - 1),
            "state": self.state,
            "n_cpgs": self.sizes,
            "beta": self.sums(track, BETA) / self.sizes,
        }

    def paint(self, n: int, background: int) -> Array:
        """Each row's state. The runs must not overlap."""
        values = np.full(2 * len(self) + 1, background, dtype=np.int8)
        values[1::2] = self.state
        return np.repeat(values, np.diff(np.column_stack([self.first, self.stop]).ravel(), prepend=0, append=n))


@dataclass(frozen=True)
class Segmented:
    track: Track
    labels: Array  # each CpG's state before smoothing
    states: Array  # and after
    raw: Arrays  # as `Runs.regions` gives them
    cleaned: Arrays


def concatenate(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def after_gaps(track: Track, gap: int) -> Array:
    """True at each CpG that lies more than `gap` bp beyond the one before."""
    return np.append(False, np.diff(track.pos) > gap)
