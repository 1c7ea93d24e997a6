"""Where to cut the genome into blocks."""

from itertools import pairwise

import numpy as np
import pandas as pd

from epiloom.cohort import Plan
from epiloom.intervals import breaks, locate

BLOCK_VALUES = 4_000_000  # 32 MB as doubles: large enough to vectorise, small enough for a thread each


def cut(sites: pd.DataFrame, n_samples: int, plan: Plan, targets: pd.DataFrame | None) -> list[slice]:
    """Blocks of about equal size, cut at gaps that no engine and no given interval spans."""
    allowed = breaks(sites, np.inf if plan.whole_chromosomes else plan.gap)
    if targets is not None:
        first, stop = locate(sites, targets)
        first, stop = first[stop > first], stop[stop > first]
        depth = np.bincount(first + 1, minlength=len(sites) + 1) - np.bincount(stop, minlength=len(sites) + 1)
        allowed &= np.cumsum(depth)[:-1] == 0
    starts = np.append(np.flatnonzero(allowed), len(sites))
    count = min(plan.settings.blocks or 1 + len(sites) * n_samples // BLOCK_VALUES, len(starts))
    edges = np.unique(starts[np.searchsorted(starts, np.linspace(0, len(sites), count + 1))]).tolist()
    return [slice(first, stop) for first, stop in pairwise(edges)]
