"""A panel, checked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from epiloom import Array, InputError, Tables
from epiloom.stats.probes import PLACE, by_probe, numbers, where
from epiloom_cells.public import PANELS

MAX_TYPES = 100


@dataclass(frozen=True)
class Panel:
    name: str
    probes: pd.DataFrame
    types: list[str]
    beta: Array  # probes by types


def open_panel(files: Tables) -> Panel:
    key = next(key for key in ("panel", *PANELS) if key in files)
    # The brain file holds many panels. The first of those chosen by IDOL has neurons, oligodendrocytes and the rest.
    table = by_probe(files[next(each for each in files if "/IDOL/" in each) if key == "brain" else key])
    # A column without any number, such as remarks or genes, is no cell type.
    types = [name for name in table if name not in PLACE and table[name].astype("str").str.match(r"[-.,]?\d").any()]
    if not 2 <= len(types) <= MAX_TYPES:
        raise InputError(f"{where(table)} has {len(types):,} cell types. A panel needs 2 to {MAX_TYPES}.")
    if "sample" in types:
        raise InputError(f"{where(table)}: a cell type cannot be named 'sample'.")
    beta = np.column_stack([numbers(table, name, missing=True) for name in types])
    if (outside := ((beta < -0.01) | (beta > 1.01)).any(axis=1)).any():
        raise InputError(f"{where(table, table.index[outside.argmax()])}: a panel holds betas, from 0 to 1.")
    complete = ~np.isnan(beta).any(axis=1)
    if complete.sum() <= len(types) or np.linalg.matrix_rank(beta[complete], 1e-6) < len(types):
        raise InputError(f"{where(table)} cannot tell its types apart: one repeats others, or too few rows are full.")
    return Panel(where(table) if key == "panel" else key, table[complete].filter(PLACE), types, beta[complete])
