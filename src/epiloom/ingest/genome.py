"""A matrix's rows, which come in any order, seen in genome order."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from epiloom.data import Array, Block, span_rows, to_m
from epiloom.support import store
from epiloom.support.parallel import each


@dataclass(frozen=True)
class Genome:
    read: Callable[[Array], Array]  # a new array of these rows, as the file has them
    sites: pd.DataFrame
    rows: Array  # site by site
    offsets: Array  # where each site's rows start and end in `rows`
    scale: str
    clip: float
    low: float  # the least and the greatest of the file's values
    high: float

    def values(self, sites: Array) -> Array:
        """Beta or M-values, with the rows that share a site averaged."""
        first, count = self.offsets[sites], self.offsets[sites + 1] - self.offsets[sites]
        values = self._scaled(self.rows[first])
        if (shared := np.flatnonzero(count > 1)).size:
            rows, offsets = span_rows(first[shared], first[shared] + count[shared])
            replicates = self._scaled(self.rows[rows])
            present = np.add.reduceat(~np.isnan(replicates), offsets[:-1], dtype=np.int32)
            with np.errstate(invalid="ignore"):
                values[shared] = np.add.reduceat(np.nan_to_num(replicates), offsets[:-1], dtype=np.float64) / present
        return values

    def block(self, sites: Array) -> Block:
        table = self.sites.iloc[sites].reset_index(drop=True)
        return Block(table, self.values(sites), "m" if self.scale == "m" else "beta", self.clip)

    def save_blocks(self, blocks: Mapping[int, slice], out: Path, threads: int) -> list[Path]:
        """`blocks` holds each one's sites by its number."""
        paths = {number: out / "blocks" / f"{number:05}.arrow" for number in blocks}
        each(lambda number: store.save_block(paths[number], self.block(np.r_[blocks[number]])), blocks, threads)
        return list(paths.values())

    def _scaled(self, rows: Array) -> Array:
        values = self.read(rows)
        if self.scale == "percent":
            values /= 100
        if self.scale != "m" and (self.low < 0 or self.high > 1):  # by rounding alone
            np.clip(values, 0, 1, out=values)
        elif np.isinf([self.low, self.high]).any():
            least, most = to_m(np.array([0, 1]), self.clip)
            np.nan_to_num(values, copy=False, nan=np.nan, neginf=least, posinf=most)
        return values
