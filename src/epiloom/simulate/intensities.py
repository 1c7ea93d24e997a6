"""An array's total signals, with deletions and duplications planted in them."""

import numpy as np
import pandas as pd

from epiloom.data import Array
from epiloom.intervals import breaks, chromosome_rows, coordinates, locate
from epiloom.simulate.arrays import TAILS, Simulated

RESPONSE = 0.5  # signal grows as this power of the copies: a loss gives a log2 ratio of -0.5, and a gain 0.29
BACKGROUND = 0.04  # the share of a probe's signal that needs no DNA


def copy_changes(cohort: Simulated, samples: list[str], probes: int = 50, seed: int = 1) -> pd.DataFrame:
    """`sample chrom start end copies`: a one-copy loss and a gain in each of these samples, on two autosomes."""
    rng = np.random.default_rng([seed, probes])
    spans = [rows for name, rows in chromosome_rows(cohort.sites).items() if name[3:].isdecimal()]
    spans = [rows for rows in spans if rows.stop - rows.start >= probes]
    chosen = [spans[each] for _ in samples for each in rng.choice(len(spans), 2, replace=False)]
    first = np.array([rng.integers(rows.start, rows.stop - probes + 1) for rows in chosen], dtype=np.int64)
    places = coordinates(cohort.sites, first, first + probes)[["chrom", "start", "end"]]
    return places.assign(sample=np.repeat(samples, 2), copies=np.tile([1, 3], len(samples)))


def copies(cohort: Simulated, changes: pd.DataFrame | None = None) -> Array:
    """Probes by samples: two of each autosome, X and Y as the sex has them, and then `changes`."""
    male, chrom = (cohort.sheet["sex"] == "M").to_numpy(), cohort.sites["chrom"]
    found = np.full(cohort.beta.shape, 2, np.float32)
    found[chrom == "chrX"], found[chrom == "chrY"] = 2 - male, male
    if changes is not None:
        columns = pd.Index(cohort.sheet["sample"]).get_indexer(changes["sample"])
        for first, stop, column, count in zip(*locate(cohort.sites, changes), columns, changes["copies"], strict=True):
            found[first:stop, column] = count
    return found


def total_signals(cohort: Simulated, changes: pd.DataFrame | None = None, noise: float = 0.15, seed: int = 1) -> Array:
    """Methylated plus unmethylated signal, as float32 probes by samples. `noise` is a typical probe's SD in log2.

    Probes differ in brightness and in noise, which has heavy tails and is partly shared within an island. Samples
    differ in gain, in two technical factors, in a slow wave along the genome, and in how methylation affects signal.
    """
    rng, (n, n_samples) = np.random.default_rng([seed, 7]), cohort.beta.shape
    brightness, spread = rng.normal(13, 0.6, n), noise * rng.lognormal(0, 0.3, n)
    wave = np.sin(cohort.sites["pos"].to_numpy() / 4e5) + np.sin(cohort.sites["pos"].to_numpy() / 1.7e6)
    factors = np.column_stack([rng.normal(0, 0.08, (n, 2)), 0.06 * wave, 0.05 * (brightness - 13)])
    island = np.cumsum(breaks(cohort.sites, 200)) - 1
    found = copies(cohort, changes)
    for column in range(n_samples):
        own, shared = rng.standard_t(TAILS, (2, n)) * np.sqrt(1 - 2 / TAILS)
        signal = brightness + rng.normal(0, 0.3) + factors @ rng.standard_normal(4)
        signal += rng.normal(0, 0.2) * np.nan_to_num(cohort.beta[:, column], nan=0.5)
        signal += rng.lognormal(0, 0.1) * spread * (np.sqrt(0.85) * own + np.sqrt(0.15) * shared[island])
        found[:, column] = np.exp2(signal) * np.maximum((found[:, column] / 2) ** RESPONSE, BACKGROUND)
    return found
