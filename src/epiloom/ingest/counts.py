"""Read counts as fractions, and the rule on how many samples must have one."""

import numpy as np

from epiloom.data import Array


def enough(covered: Array, size: int) -> Array:
    """The coverage rule: half of a group's samples must have a value."""
    return covered >= (size + 1) // 2


def fractions(methylated: Array, coverage: Array, least_reads: int) -> Array:
    """Plain betas, missing where the reads are too few."""
    beta = np.full(coverage.shape, np.nan, dtype=np.float32)
    return np.divide(methylated, coverage, out=beta, where=coverage >= least_reads, dtype=np.float32)
