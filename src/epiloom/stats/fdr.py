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


def q_steps(p: Array) -> tuple[Array, Array]:
    """Benjamini and Hochberg's q as a step function of sorted p-values: the p at which each step ends, and its q.

    It is far smaller than the p-values, so a genome's can be sent to every block.
    """
    q = np.arange(1.0, len(p) + 1)
    np.divide(p, q, out=q)
    np.minimum.accumulate(q[::-1], out=q[::-1])
    ends = np.flatnonzero(np.append(q[1:] != q[:-1], True)[: len(p)])
    return p[ends], q[ends] * len(p)


def q_from_steps(p: Array, ends: Array, q: Array) -> Array:
    """Look p-values up in `q_steps`. One that was computed again may differ from its first self in the last bits."""
    return np.append(q, np.nan)[np.searchsorted(ends, p * (1 - 1e-9))]
