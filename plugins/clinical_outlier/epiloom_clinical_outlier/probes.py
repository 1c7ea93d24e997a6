"""Probes as sorted integer keys, so that a sample meets the reference by position, whatever else its batch holds."""

import numpy as np
import pandas as pd

from epiloom import Array
from epiloom.compiled import kernel
from epiloom.intervals import chromosome_rows

X, Y = 1000, 1001
ELSEWHERE = 1002  # chrM and scaffolds, which are never scored
# Autosomes are fitted to all controls. Sex chromosomes differ in spread as well as in mean, so each sex has its own.
AUTOSOMES, FEMALE, MALE = STRATA = ("autosomes", "female", "male")


def chromosome_number(name: str) -> int:
    bare = name.removeprefix("chr")
    return int(bare) if bare.isdecimal() and int(bare) < X else {"X": X, "Y": Y}.get(bare, ELSEWHERE)


def site_keys(sites: pd.DataFrame) -> Array:
    keys = np.full(len(sites), ELSEWHERE << 32, dtype=np.int64)
    for name, rows in chromosome_rows(sites).items() if len(sites) else []:
        if (number := chromosome_number(name)) != ELSEWHERE:
            keys[rows] = sites["pos"].to_numpy()[rows].astype(np.int64) + (number << 32)
    return keys


def chromosomes(keys: Array) -> Array:
    numbers, index = np.unique(keys >> 32, return_inverse=True)
    return np.array([f"chr{ {X: 'X', Y: 'Y'}.get(number, number) }" for number in numbers], dtype=str)[index]


def positions(keys: Array) -> Array:
    return keys & 0xFFFFFFFF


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
