"""BED files."""

from pathlib import Path

import pandas as pd

from epiloom.chromosomes import canonical


def read_bed(path: Path) -> pd.DataFrame:
    """`chrom start end name`, then any further columns as text, under `column5` and so on."""
    table = pd.read_csv(path, sep="\t", header=None, dtype=str)
    names = ["chrom", "start", "end", "name", *(f"column{i}" for i in range(5, table.shape[1] + 1))]
    table = table.set_axis(names[: table.shape[1]], axis=1).reindex(columns=names)
    return table.astype({"start": int, "end": int, "name": str}).assign(chrom=table["chrom"].map(canonical))
