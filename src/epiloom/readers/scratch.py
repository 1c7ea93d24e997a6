"""Rows that wait on disk, so that a matrix may be larger than memory."""

import mmap
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numba import types
from numpy.lib.stride_tricks import sliding_window_view

from epiloom.compiled import kernel
from epiloom.data import Array
from epiloom.support.paths import writing

MAPPED = 2**29  # bytes. Mapping is quickest, but scattered rows bring all of a file into a task's memory
FILE_BYTES = 10**9
ONE_READ = 2**26  # values; the system cuts a read of gigabytes short
_pread: Any = types.ExternalFunction("pread", types.ssize_t(types.intc, types.voidptr, types.size_t, types.int64))


class Scratch:
    """Append float32 arrays, then read parts of them. The file has no name, so not even a kill leaves it behind.

    With `shared` they stay for other tasks, in several files that are each named by the place of their first value.
    """

    def __init__(self, folder: Path, shared: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.shared, self.size = folder, shared, 0
        self.files: dict[int, IO[bytes]] = {}  # by the place of the first value
        self.mapped: mmap.mmap | None = None

    def append(self, values: Array) -> None:
        if not values.size:
            return
        if not self.files or (self.shared and 4 * (self.size - max(self.files)) >= FILE_BYTES):
            path = self.folder / f"{self.size:015}.raw"
            self.files[self.size] = path.open("w+b") if self.shared else tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        file = self.files[max(self.files)]
        with writing(self.folder):
            file.write(np.ascontiguousarray(values, np.float32).data)
            file.flush()
        self.size += values.size

    def read(self, starts: Array, length: int) -> Array:
        """A new array with a row of `length` values from each of these places."""
        if len(self.files) == 1 and 4 * self.size <= MAPPED:
            self.mapped = self.mapped or mmap.mmap(self.files[0].fileno(), 0, access=mmap.ACCESS_READ)
            return sliding_window_view(np.frombuffer(self.mapped, np.float32), length)[starts]
        return self.read_unmapped(starts, length)

    def read_unmapped(self, starts: Array, length: int) -> Array:
        firsts, descriptors = np.array([(first, file.fileno()) for first, file in self.files.items()]).T
        which, rows = firsts.searchsorted(starts, "right") - 1, np.empty((len(starts), length), np.float32)
        if not _read_rows(descriptors[which], starts - firsts[which], ONE_READ, rows):
            raise OSError("The disk did not give back the values that were written to it")
        return rows

    def close(self) -> None:
        self.mapped = None
        for file in self.files.values():
            file.close()


@kernel
def _read_rows(descriptors: Array, starts: Array, most: int, rows: Array) -> bool:
    """From Python, threads would wait for each other at every row."""
    first = 0
    for stop in range(1, len(rows) + 1):
        run = rows[first:stop]
        follows = (
            stop < len(rows) and descriptors[stop] == descriptors[first] and starts[stop] == starts[first] + run.size
        )
        if not follows or run.size >= most:
            if _pread(descriptors[first], run.ctypes.data, run.nbytes, 4 * starts[first]) != run.nbytes:
                return False
            first = stop
    return True
