"""A sample's probes as tables: all of them, its outliers, and the regions where outliers run together."""

import numpy as np
import pandas as pd

from epiloom import Array
from epiloom.intervals import region_names
from epiloom.stats.screens import chromosomes, positions
from epiloom_clinical_outlier.scores import Scores
from epiloom_clinical_outlier.tails import OUTLIER

REGION_PROBES = 3
REGION_GAP = 1000  # bases between outliers, with at most one other probe between them
REGION_DELTA = 0.1


def probe_table(scores: Scores, rows: Array, kind: str, sites: pd.DataFrame) -> pd.DataFrame:
    keys = scores.key[rows]
    names = {"probe": sites["probe"].array.take(scores.row[rows])} if "probe" in sites else {}
    values = {
        "beta": scores.beta[rows],
        "expected_beta": scores.expected(rows),
        "z": scores.z(kind, rows),
        **{f"z_{name}": scores.z(name, rows) for name in ("unadjusted", "adjusted", "regularised")},
    }
    rounded = {name: column.astype(np.float64).round(4) for name, column in values.items()}
    return pd.DataFrame({**names, "chrom": chromosomes(keys), "pos": positions(keys), **rounded})


def outlier_regions(scores: Scores, kind: str) -> pd.DataFrame:
    z = scores.z(kind)
    rows = np.flatnonzero(np.abs(z) > OUTLIER)
    keys, z, delta = scores.key[rows], z[rows].astype(np.float64), scores.beta[rows] - scores.expected(rows)
    apart = (np.diff(keys) > REGION_GAP) | (np.diff(rows) > 2) | (np.diff(np.sign(z)) != 0)
    run = np.concatenate([[0], np.cumsum(apart)])[: len(rows)].astype(np.int64)
    size = np.bincount(run)
    change = np.bincount(run, delta) / size
    found = np.flatnonzero((size >= REGION_PROBES) & (np.abs(change) >= REGION_DELTA))
    first, last = keys[np.searchsorted(run, found)], keys[np.searchsorted(run, found, side="right") - 1]
    table = pd.DataFrame(
        {
            "chrom": chromosomes(first),
            "start": positions(first) - 1,
            "end": positions(last),
            "n_outliers": size[found],
            "direction": np.where(change[found] < 0, "loss", "gain"),
            "delta_beta": change[found],
            "mean_z": (np.bincount(run, z) / size)[found],
        }
    )
    table.insert(0, "region", region_names(table))
    return table
