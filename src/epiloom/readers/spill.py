"""Rows that wait on disk, so that a matrix may be larger than memory."""

import mmap
import tempfile
from pathlib import Path

import numpy as np

from epiloom.data import Array

RESIDENT = 2**29  # bytes of a spill that may stay mapped in


class Spill:
    """Append float32 arrays, then read them as one. The file has no name, so not even a kill leaves it behind."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.mapped: mmap.mmap | None = None

    def append(self, values: Array) -> None:
        self.file.write(np.ascontiguousarray(values, np.float32).data)

    def values(self) -> Array:
        """All values, flat. Copy what is needed and ask again: that lets go of the pages that were touched."""
        if self.mapped is None:
            self.file.flush()
            self.mapped = mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
        elif len(self.mapped) > RESIDENT:
            self.mapped.madvise(mmap.MADV_DONTNEED)
        return np.frombuffer(self.mapped, np.float32)

    def close(self) -> None:
        self.mapped = None
        self.file.close()
