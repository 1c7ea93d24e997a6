"""Rows that wait on disk, so that a matrix may be larger than memory."""

import mmap
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numba import types
from numpy.lib.stride_tricks import sliding_window_view

from epiloom.compiled import kernel
from epiloom.data import Array

MAPPED = 2**29  # bytes. Mapping is quickest, but scattered rows bring all of a file into a task's memory
ONE_READ = 2**26  # values; the system cuts a read of gigabytes short
_pread: Any = types.ExternalFunction("pread", types.ssize_t(types.intc, types.voidptr, types.size_t, types.int64))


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
        return self.read_unmapped(starts, length)

    def read_unmapped(self, starts: Array, length: int) -> Array:
        rows = np.empty((len(starts), length), np.float32)
        if not _read_rows(self.file.fileno(), starts.astype(np.int64), ONE_READ, rows):
            raise OSError("The disk did not give back the values that were written to it.")
        return rows

    def close(self) -> None:
        self.mapped = None
        self.file.close()


@kernel
def _read_rows(descriptor: int, starts: Array, most: int, rows: Array) -> bool:
    """From Python, threads would wait for each other at every row."""
    first = 0
    for stop in range(1, len(rows) + 1):
        run = rows[first:stop]
        if stop == len(rows) or starts[stop] != starts[first] + run.size or run.size >= most:
            if _pread(descriptor, run.ctypes.data, run.nbytes, 4 * starts[first]) != run.nbytes:
                return False
            first = stop
    return True
