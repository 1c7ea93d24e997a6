"""Eigenvalues of the tiny matrices in a fit, where a call to LAPACK would cost more than the whole fit."""

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel


@kernel
def diagonalise(a: Array, vectors: Array) -> None:
    """Jacobi rotations, in place: the eigenvalues end on the diagonal of `a`, their vectors in columns."""
    n = len(a)
    for i in range(n):
        for j in range(n):
            vectors[i, j] = i == j
    for _ in range(30):
        rotated = False
        for i in range(n):
            for j in range(i):
                if not abs(a[i, j]) > 1e-15 * (abs(a[i, i]) + abs(a[j, j])):
                    continue
                rotated = True
                ratio = (a[j, j] - a[i, i]) / (2 * a[i, j])
                tan = np.copysign(1.0, ratio) / (abs(ratio) + np.sqrt(1 + ratio * ratio))
                cos = 1 / np.sqrt(1 + tan * tan)
                sin = tan * cos
                a[i, i] -= tan * a[i, j]
                a[j, j] += tan * a[i, j]
                a[i, j] = a[j, i] = 0.0
                for r in range(n):
                    if r != i and r != j:
                        a[r, i], a[r, j] = cos * a[r, i] - sin * a[r, j], sin * a[r, i] + cos * a[r, j]
                        a[i, r], a[j, r] = a[r, i], a[r, j]
                    u, v = vectors[r, i], vectors[r, j]
                    vectors[r, i], vectors[r, j] = cos * u - sin * v, sin * u + cos * v
        if not rotated:
            return
