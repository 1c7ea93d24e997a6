"""A summary of the called regions."""

import pandas as pd

from epiloom import Tables

MEASURES = ["n_cpgs", "effect", "log10_bf", "Decision_Value"]


def summarise_regions(regions: pd.DataFrame) -> Tables:
    """Summarise the significant rows of a `regions.tsv`, of either method.

    "measures" has the quartiles of their sizes, effects and evidence. "chromosomes" counts them, and so
    does "stages" for the published method.
    """
    called = regions[regions["significant"].astype(bool)]
    measures = called.filter(MEASURES).astype(float).describe().T.astype({"count": int})
    measures = measures.rename(columns={"25%": "q1", "50%": "median", "75%": "q3"}).rename_axis("measure")
    summary = {"measures": measures[["count", "min", "q1", "median", "mean", "q3", "max"]].reset_index()}
    for name, column in {"chromosomes": "chrom", "stages": "Stage"}.items():
        if column in called:
            summary[name] = called.groupby(column, sort=False, observed=True).size().reset_index(name="regions")
    return summary
