"""From a table of tests to genes, and from genes to sets."""

from itertools import islice

import numpy as np
import pandas as pd

from epiloom import InputError
from epiloom.stats.fdr import benjamini_hochberg
from epiloom.stats.probes import where
from epiloom_enrichment.chance import hit_chance, upper_tails

TYPES = {"set": "str", "n_genes": int, "n_hits": int, "expected": float, "p": float, "q": float, "genes": "str"}


def members(table: pd.DataFrame) -> pd.DataFrame:
    """Each `set` and `gene` once, in order, the symbols in capitals."""
    table = table.rename(columns=str.lower)
    if list(table.columns).count("set") != 1 or list(table.columns).count("gene") != 1:
        raise InputError(f"{where(table)} needs the columns 'set' and 'gene', or a name that ends in .gmt.")
    pairs = table[["set", "gene"]].dropna().astype("str")
    sets, genes = pd.Categorical(pairs["set"]), pd.Categorical(pairs["gene"].str.upper())
    _, rows = np.unique(sets.codes.astype(np.int64) << 32 | genes.codes, return_index=True)
    return pd.DataFrame({"set": sets[rows], "gene": genes[rows]})


def tested(table: pd.DataFrame, coverage: pd.DataFrame | None) -> pd.DataFrame:
    """The rows that were tested. An engine without p-values lists only what it found, having searched every CpG."""
    if coverage is None or table["p"].notna().any():
        return table[table["p"].notna()]
    searched = coverage.assign(tests=coverage["n_cpgs"], distance=0, significant=False)
    return pd.concat([searched, table[table["significant"]].assign(tests=0, n_cpgs=0)], ignore_index=True)


def tally(tests: pd.DataFrame) -> pd.DataFrame:
    """By gene in capitals: its `symbol`, `tests`, `cpgs` and `hit`, from the tests that lie in a gene.

    A test in several genes counts as a share for each, so that one probe cannot be a whole gene family's hits.
    """
    inside = tests[tests["gene"].notna() & (tests["distance"] == 0)]
    counts = pd.DataFrame(
        {"tests": inside.get("tests", 1), "cpgs": inside.get("n_cpgs", 1), "hit": inside["significant"]}, dtype=float
    )
    counts = counts.groupby(inside["gene"], observed=True).sum()
    symbols = pd.Series(counts.index.astype("str"), counts.index, dtype="str").str.split(";")
    counts = counts.div(symbols.map(len), axis="index").assign(symbol=symbols).explode("symbol")
    symbol = counts["symbol"].astype("str")
    sums = dict.fromkeys(["tests", "cpgs", "hit"], "sum")
    genes = counts.groupby(symbol.str.upper().to_numpy()).agg({"symbol": "first", **sums})
    return genes.assign(hit=genes["hit"].clip(upper=1))[genes["tests"] > 0]


def score_sets(genes: pd.DataFrame, pairs: pd.DataFrame, least: int, most: int) -> pd.DataFrame:
    """A row for each set with `least` to `most` tested genes, the best first."""
    row = genes.index.get_indexer(pairs["gene"].cat.categories)[pairs["gene"].cat.codes]
    code, names = pairs["set"].cat.codes.to_numpy(), pairs["set"].cat.categories
    size = np.bincount(code[row >= 0], minlength=len(names))
    usable = (size >= least) & (size <= most)
    kept = (row >= 0) & usable[code]
    row, code, names, size = row[kept], (np.cumsum(usable) - 1)[code[kept]], names[usable], size[usable]
    hit = genes["hit"].to_numpy(float)
    chance = hit_chance(hit, genes["tests"].to_numpy(), genes["cpgs"].to_numpy()) if hit.any() else hit
    whole = np.floor(np.bincount(code, hit[row], len(names)) + 1e-9).astype(np.int64)
    p = upper_tails(chance[row], np.append(0, np.cumsum(size)), whole)
    found = hit[row] > 0
    count = np.bincount(code[found], minlength=len(names))
    symbols = iter(genes["symbol"].to_numpy()[row[found]])
    sets = {
        "set": names,
        "n_genes": size,
        "n_hits": count,
        "expected": np.bincount(code, chance[row], len(names)),
        "p": p,
        "q": benjamini_hochberg(p),
        "genes": [";".join(islice(symbols, each)) or None for each in count.tolist()],
    }
    return pd.DataFrame(sets).astype(TYPES).sort_values("p", kind="stable")
