"""False discovery rates."""

import numpy as np

from epiloom.data import Array


def benjamini_hochberg(p: Array, family: Array | None = None) -> Array:
    """Adjusted p-values, within each family if families are given. A missing p stays missing and is not counted."""
    q = np.full(len(p), np.nan)
    tested = ~np.isnan(p)
    families = [tested] if family is None else [tested & (family == name) for name in set(family.tolist())]
    for members in families:
        rows = np.flatnonzero(members)
        rows = rows[np.argsort(-p[rows], kind="stable")]
        q[rows] = np.minimum.accumulate(p[rows] * len(rows) / np.arange(len(rows), 0, -1))
    return q
