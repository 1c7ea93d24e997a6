"""Factor analysis of the residuals, and then the part of each factor that lies along the phenotype.

A factor is found from what the design leaves unexplained, so the phenotype's effect cannot become one. How far it
also follows the phenotype is told by the CpGs that it moves: they all differ between the groups in proportion to
their loadings (Wang et al. 2017; McKennan and Nicolae 2019).
"""

import numpy as np

from epiloom import Array, Design
from epiloom.stats.fdr import benjamini_hochberg
from epiloom_surrogates.algebra import basis, components, f_test, residuals

MARGIN = 1.03  # by which a factor must exceed the largest component of pure noise
NOISE_ROUNDS = 8
ROUNDS = 3
ASSOCIATED = 0.1  # the FDR at which a CpG is taken to follow the phenotype itself


def find_factors(m: Array, apart: Array, design: Design, count: int | None, most: int) -> Array:
    """Samples by factors. `apart` marks CpGs that are no neighbours, and `most` limits a count that is not given."""
    whiten, count = _noise(m[apart], design, count, most)
    if not count:
        return np.empty((len(design.x), 0))
    x, nuisance = whiten @ design.x, whiten @ design.nuisance
    rows = _unit(residuals(m @ whiten.T, nuisance))
    span = basis(x)
    free = np.eye(len(x)) - span @ span.T
    whole = rows.T @ rows
    gram = whole
    for _ in range(ROUNDS):
        sizes, vectors = components(free @ gram @ free)
        sizes, vectors, noise = sizes[:count], vectors[:, :count], sizes[count : len(x) - span.shape[1]].mean()
        # The loadings hold noise too, which would flatten the slope if it stayed in the denominator.
        factors = vectors + span @ span.T @ gram @ vectors / np.maximum(sizes - noise, (MARGIN - 1) * noise)
        p = f_test(rows, np.column_stack([x, factors]), np.column_stack([nuisance, factors]))
        associated = rows[benjamini_hochberg(p) <= ASSOCIATED]
        if not 0 < len(associated) < len(rows) / 2:
            break
        gram = whole - associated.T @ associated
    return np.linalg.solve(whiten, factors)


def _noise(m: Array, design: Design, count: int | None, most: int) -> tuple[Array, int]:
    """The matrix that makes the samples' noise equal and independent, and the number of factors that stand above it.

    Otherwise a noisy sample or a pair of twins would pass for a factor, and the tests would no longer see their noise.
    """
    n, subject = len(design.x), design.subject
    rows = _unit(residuals(m, design.x))
    gram = rows.T @ rows
    related = np.zeros((n, n)) if subject is None else (subject[:, None] == subject) - np.eye(n)
    sd, rho, found = np.ones(n), 0.0, 0
    whiten = np.eye(n)
    for turn in range(NOISE_ROUNDS):
        span = basis(whiten @ design.x)
        free, df = np.eye(n) - span @ span.T, n - span.shape[1]
        left = free @ whiten @ gram @ whiten.T @ free
        sizes, vectors = components(left)
        if turn >= 2:  # at first every sample's whole variance counts as its noise
            found = count or min(_above_noise(sizes[:df], len(rows)), most)
        free -= vectors[:, :found] @ vectors[:, :found].T
        left = free @ left @ free
        excess = left * (df - found) / np.trace(left) - free
        sd *= np.sqrt(np.clip(1 + np.diag(excess) / np.maximum(np.diag(free), 0.1), 0.5, 2))
        if subject is None:
            whiten = np.diag(1 / sd)
            continue
        shared = free @ whiten @ (related * np.outer(sd, sd)) @ whiten.T @ free
        shared -= free * np.trace(shared) / (df - found)
        rho = float(np.clip(rho + (excess * shared).sum() / max((shared**2).sum(), 1e-6), 0, 0.95))
        whiten = np.linalg.inv(np.linalg.cholesky(np.eye(n) + rho * related)) / sd
    return whiten, found


def _above_noise(sizes: Array, n_cpgs: int) -> int:
    """How many components pass the edge of Marchenko and Pastur's law, each judged against those after it."""
    left = np.arange(len(sizes), 0, -1)
    mean = np.cumsum(sizes[::-1])[::-1] / left
    return int(np.argmin(sizes > MARGIN * mean * (1 + np.sqrt(left / n_cpgs)) ** 2 + 1e-9))


def _unit(rows: Array) -> Array:
    """Rows of length 1, so that each CpG has one vote however much it varies."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
