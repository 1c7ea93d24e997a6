"""What region finders share: clusters of close CpGs, and the runs in them that pass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from epiloom.data import Array, Block
from epiloom.intervals import breaks


@dataclass(frozen=True)
class Clusters:
    """Cluster i is the block's `rows[offsets[i]:offsets[i + 1]]`."""

    rows: Array
    offsets: Array
    spans: pd.DataFrame  # that were searched
    span: Array  # of each row

    def regions(self, kept: Array, least: int) -> pd.DataFrame:
        """The runs of at least `least` kept CpGs within a cluster, with their span's name if it has one."""
        edges = np.union1d(self.offsets, np.flatnonzero(_changes(kept)))
        first, stop = edges[:-1], edges[1:]
        passing = kept[first] & (stop - first >= least)
        first, stop = first[passing], stop[passing]
        found = pd.DataFrame({"first": self.rows[first], "stop": self.rows[stop - 1] + 1})
        return found.assign(name=self.spans["name"].array[self.span[first]]) if "name" in self.spans else found


def close_cpgs(block: Block, gap: int, least: int) -> Clusters:
    """Inside each of `block.regions`, the runs of at least `least` CpGs that lie at most `gap` apart."""
    rows, edges = block.region_rows()
    span = np.repeat(np.arange(len(block.regions)), np.diff(edges))
    starts = breaks(block.sites, gap)[rows] | _changes(span)
    cluster = np.cumsum(starts)
    large = np.bincount(cluster)[cluster] >= least
    return Clusters(rows[large], np.append(np.flatnonzero(starts[large]), large.sum()), block.regions, span[large])


def _changes(values: Array) -> Array:
    return np.concatenate([np.ones(min(1, len(values)), dtype=bool), values[1:] != values[:-1]])
