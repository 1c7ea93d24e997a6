"""The few CpGs that the report draws, picked block by block."""

import numpy as np
import pandas as pd

from epiloom import Arrays, Block, Design, Tables
from epiloom.stats.hashing import uniform

DRAWN = 3000  # the best CpGs are all drawn; of the others, fewer and fewer
LISTED = 100
PLACE = ["probe", "chrom", "start", "end", "contrast"]


def pick(table: pd.DataFrame, block: Block, design: Design, learned: Arrays) -> Tables:
    """`points` for the plots, `best` for the table, its samples' `values`, and the `counts` of all rows."""
    contrasts = len(design.contrasts)
    p = table["p"].to_numpy().reshape(-1, contrasts)
    rank = np.full(p.shape, np.inf)
    for i in range(contrasts):
        if len(ranks := learned[f"ranks{i}"]):
            # Of tied p-values, the first's rank. The factor covers the last bits, which may differ between rounds.
            rank[:, i] = np.append(ranks, np.inf)[np.searchsorted(learned[f"quantiles{i}"], p[:, i] * (1 - 1e-9))]
    rank = rank.ravel()
    lot = uniform(table["end"].to_numpy().astype(np.uint64))
    best = np.flatnonzero(rank <= LISTED)
    best = best[np.argsort(p.ravel()[best], kind="stable")[:LISTED]]
    counts = table.groupby(["contrast", "status"], observed=True)["significant"].agg(["size", "sum"]).reset_index()
    return {
        "points": table.loc[rank * lot <= DRAWN, [*PLACE, "effect", "p", "significant"]],
        "best": table.iloc[best],
        "values": pd.DataFrame(block.beta(best // contrasts)).rename(columns=str),
        "counts": counts,
    }
