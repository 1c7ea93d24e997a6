"""What the report keeps of a table of tests, to answer for any gene however long the table is."""

import numpy as np
import pandas as pd

TESTS = ["chrom", "start", "end", "contrast", "effect", "p", "q", "significant"]  # what makes it a table of tests
KEPT = [*TESTS, "probe", "class", "gene", "distance", "n_tests"]
MAX_HITS = 200_000


def by_gene(tests: pd.DataFrame) -> pd.DataFrame:
    """The significant rows, and of each gene's other rows the best, which stands for `n_tests` of them.

    Hits beyond the best `MAX_HITS` are merged by gene likewise. The results for several blocks may be stacked and
    passed again, which gives what the whole table would.
    """
    rows = tests.loc[tests["significant"] | tests["q"].notna(), tests.columns.intersection(KEPT)]
    rows = rows.reset_index(drop=True).assign(n_tests=lambda rows: rows.get("n_tests", 1))
    rows = rows.take(np.lexsort((rows["p"], rows["q"], ~rows["significant"].to_numpy(bool))))
    listed = rows["significant"].to_numpy(bool) & (np.arange(len(rows)) < MAX_HITS)
    others = rows[~listed].groupby(["gene", "contrast", "significant"], dropna=False, observed=True, sort=False)
    merged = others.head(1).assign(n_tests=others["n_tests"].transform("sum")) if not listed.all() else rows[:0]
    return pd.concat([rows[listed], merged]).sort_index().reset_index(drop=True)
