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
    significant = tests["significant"].to_numpy(bool)
    p, q = (tests[name].to_numpy(float, na_value=np.nan) for name in "pq")
    order = np.flatnonzero(significant | ~np.isnan(q))
    order = order[np.lexsort((p[order], q[order], ~significant[order]))]
    listed, others = np.split(order, [min(int(significant.sum()), MAX_HITS)])
    genes, contrasts = (pd.factorize(tests[name])[0][others] for name in ("gene", "contrast"))
    groups = pd.factorize((genes * (contrasts.max(initial=0) + 1) + contrasts) * 2 + significant[others])[0]
    best = others[np.diff(np.maximum.accumulate(groups), prepend=-1) > 0]  # groups are numbered as they first appear
    counts = tests["n_tests"].to_numpy(copy=True) if "n_tests" in tests else np.ones(len(tests), int)
    counts[best] = np.bincount(groups, counts[others])
    kept = np.sort(np.append(listed, best))
    return tests.filter(KEPT).iloc[kept].reset_index(drop=True).assign(n_tests=counts[kept])
