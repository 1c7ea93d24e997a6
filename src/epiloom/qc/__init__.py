"""Checks on the samples, made on a fixed subset of CpGs."""

import numpy as np
import pandas as pd

from epiloom.data import Array

SUBSET = 10_000


def subset(sites: pd.DataFrame, n_cpgs: int) -> Array:
    """Rows for QC, chosen by position alone: about `SUBSET` of a genome of `n_cpgs`, more densely on X and Y.

    The rows chosen for a larger `n_cpgs` are among those chosen for a smaller one.
    """
    draw = (sites["pos"].to_numpy().astype(np.uint32) * np.uint32(2654435761)) / 2**32
    boost = np.where(sites["chrom"].isin(["chrX", "chrY"]), 4, 1)
    return np.flatnonzero(draw * n_cpgs < SUBSET * boost)
