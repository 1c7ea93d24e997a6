"""What both methods need. Throughout, `m` is CpGs by samples, and `x` is samples by columns."""

import numpy as np
from scipy.special import fdtrc

from epiloom import Array


def basis(x: Array) -> Array:
    """Orthonormal columns that span those of x."""
    vectors, sizes, _ = np.linalg.svd(x, full_matrices=False)
    return vectors[:, sizes > 1e-9 * sizes[0]]


def residuals(m: Array, x: Array) -> Array:
    span = basis(x)
    return m - m @ span @ span.T


def components(gram: Array) -> tuple[Array, Array]:
    """Eigenvalues and eigenvectors, the largest first."""
    sizes, vectors = np.linalg.eigh(gram)
    return sizes[::-1], vectors[:, ::-1]


def f_test(m: Array, full: Array, reduced: Array) -> Array:
    """Each CpG's p-value for the columns that only the full design has."""
    large, small = basis(full), basis(reduced)
    explained, before = ((m @ large) ** 2).sum(axis=1), ((m @ small) ** 2).sum(axis=1)
    extra, df = large.shape[1] - small.shape[1], len(full) - large.shape[1]
    if not extra:
        return np.ones(len(m))
    left = np.maximum(np.einsum("ij,ij->i", m, m) - explained, 1e-12)
    return fdtrc(extra, df, np.maximum(explained - before, 0) / extra / (left / df))
