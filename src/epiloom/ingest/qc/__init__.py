"""Checks on the samples, made on a fixed subset of CpGs."""

import numpy as np
import pandas as pd

from epiloom.chromosomes import sex_chromosomes
from epiloom.data import Array
from epiloom.intervals import chromosome_rows

SUBSET = 10_000


def subset(sites: pd.DataFrame) -> Array:
    """About `SUBSET` rows for QC, chosen by position, and more densely on X and Y."""
    chosen, sex = [np.arange(0)], sex_chromosomes(sites["chrom"].array.categories).values()
    pos = sites["pos"].to_numpy()
    for chrom, rows in chromosome_rows(sites).items():
        draw = pos[rows].astype(np.uint32) * np.uint32(2654435761)
        share = SUBSET * (4 if chrom in sex else 1) / len(sites)
        chosen.append(rows.start + np.flatnonzero(draw < share * 2**32))
    return np.concatenate(chosen)
