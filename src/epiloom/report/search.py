"""The data behind the report's search: every significant region and CpG, and each gene's best other test."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from epiloom.engines.genes import by_gene
from epiloom.report.compact import packed
from epiloom.report.region_tests import browser_address
from epiloom.report.study import Study
from epiloom.support.outputs import rounded


def search_index(study: Study) -> str:
    """Packed JSON for search.js, or nothing if no engine tested anything."""
    tables = []
    for test in study.tests:
        # An engine that finds its own regions looks at CpGs that its table never mentions.
        tables.append(_table(test.job.name, "regions.tsv", by_gene(test.regions), complete=test.job.needs.regions))
        tables += [_table(test.job.name, file, rows, complete=True) for file, rows in test.large.items()]
    if not tables:
        return ""
    index = {"tables": tables, "browser": browser_address(study.cohort.run.genome)}
    return packed(to_json(index, inf_nan_mode="null"))


def _table(engine: str, file: str, rows: pd.DataFrame, complete: bool) -> dict[str, Any]:
    """Text as codes and starts as steps, which pack into a few bytes a row."""
    labels = {}
    for name in "chrom", "contrast", "class", "gene":
        codes, names = pd.factorize(rows[name] if name in rows else np.full(len(rows), None))
        labels[name] = {"codes": codes.tolist(), "names": list(map(str, names))}
    start, end = (rows[edge].to_numpy(np.int64) for edge in ("start", "end"))
    return {
        "engine": engine,
        "file": f"{engine}/{file}",
        "noun": "region" if file == "regions.tsv" else "CpG",
        "complete": complete,
        "labels": labels,
        "step": np.diff(start, prepend=0).tolist(),
        "length": (end - start).tolist(),
        "probe": rows["probe"].fillna("").tolist() if "probe" in rows else [],
        "distance": rows["distance"].fillna(0).to_numpy(np.int64).tolist(),
        "significant": rows["significant"].to_numpy(np.int8).tolist(),
        "n_tests": rows["n_tests"].tolist(),
        **{name: rounded(rows[name].to_numpy(float, na_value=np.nan), 3).tolist() for name in ("effect", "q")},
    }
