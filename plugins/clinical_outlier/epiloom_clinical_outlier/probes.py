"""Probes by their keys: which stratum holds them, their values in a sample, and the scale on which they are fitted."""

import numpy as np

from epiloom import Array
from epiloom.compiled import kernel
from epiloom.stats.screens import X, Y

# Autosomes are fitted to all controls. Sex chromosomes differ in spread as well as in mean, so each sex has its own.
AUTOSOMES, FEMALE, MALE = STRATA = ("autosomes", "female", "male")


def in_stratum(keys: Array, stratum: str) -> Array:
    number = keys >> 32
    if stratum == AUTOSOMES:
        return number < X
    return (number == X) | ((number == Y) & (stratum == MALE))


@kernel
def gather(wanted: Array, keys: Array, values: Array) -> tuple[Array, Array]:
    """The rows of `values` at the wanted keys, NaN where absent, and a row of `keys` that gave each one a value.

    Both sets of keys are sorted. Probes that share a position are averaged.
    """
    found = np.full((len(wanted), values.shape[1]), np.nan, dtype=np.float32)
    source = np.full(len(wanted), -1, dtype=np.int64)
    first = 0
    for row in range(len(wanted)):
        while first < len(keys) and keys[first] < wanted[row]:
            first += 1
        stop = first
        while stop < len(keys) and keys[stop] == wanted[row]:
            stop += 1
        for column in range(values.shape[1]):
            total, count = 0.0, 0
            for twin in range(first, stop):
                if not np.isnan(values[twin, column]):
                    total += values[twin, column]
                    count += 1
                    source[row] = twin
            if count:
                found[row, column] = total / count
    return found, source


def logit(beta: Array, published: bool) -> Array:
    """The scale on which probes are fitted.

    Clipping piles values up at the limit, where their spread collapses, so the default eases them off 0 and 1 instead.
    """
    if published:
        beta = np.clip(beta, 0.001, 0.999)
        return np.log(beta / (1 - beta))
    beta = np.clip(beta, 0, 1)
    return np.log((beta + 0.01) / (1.01 - beta))


def expit(y: Array, published: bool) -> Array:
    share = 1 / (1 + np.exp(-y))
    return share if published else np.clip(1.02 * share - 0.01, 0, 1)
