"""Rows that wait on disk, so that a matrix may be larger than memory."""

import mmap
import os
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from epiloom.data import Array

MAPPED = 2**29  # bytes. Mapping is quickest, but scattered rows bring all of a file into a task's memory
ONE_READ = 2**26  # values; the system cuts a read of gigabytes short


class Spill:
    """Append float32 arrays, then read parts of them. The file has no name, so not even a kill leaves it behind."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.mapped: mmap.mmap | None = None

    def append(self, values: Array) -> None:
        self.file.write(np.ascontiguousarray(values, np.float32).data)
        self.file.flush()

    def read(self, starts: Array, length: int) -> Array:
        """A new array with a row of `length` values from each of these places."""
        if self.file.tell() <= MAPPED:
            self.mapped = self.mapped or mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
            return sliding_window_view(np.frombuffer(self.mapped, np.float32), length)[starts]
        rows = np.empty((len(starts), length), np.float32)
        apart = np.diff(starts, prepend=starts[:1]) != length
        apart[:: 1 + ONE_READ // length] = True
        edges = np.flatnonzero(apart)
        for (first, stop), at in zip(pairwise([*edges.tolist(), len(rows)]), starts[edges].tolist(), strict=True):
            os.preadv(self.file.fileno(), [rows[first:stop].data], 4 * at)
        return rows

    def close(self) -> None:
        self.mapped = None
        self.file.close()
