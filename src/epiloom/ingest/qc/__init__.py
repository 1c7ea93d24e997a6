"""Checks on the samples, made on a fixed subset of CpGs."""

import numpy as np
import pandas as pd

from epiloom.data import Array
from epiloom.intervals import chromosome_rows

SUBSET = 10_000


def subset(sites: pd.DataFrame) -> Array:
    """About `SUBSET` rows for QC, chosen by position, and more densely on X and Y."""
    chosen = [np.arange(0)]
    for chrom, rows in chromosome_rows(sites).items():
        draw = sites["pos"].to_numpy()[rows].astype(np.uint32) * np.uint32(2654435761)
        share = SUBSET * (4 if chrom in ("chrX", "chrY") else 1) / len(sites)
        chosen.append(rows.start + np.flatnonzero(draw < share * 2**32))
    return np.concatenate(chosen)
