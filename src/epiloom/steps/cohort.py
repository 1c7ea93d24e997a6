"""The end of ingest, for a matrix and for per-sample files alike: QC, and the cohort's record."""

from pathlib import Path

import pandas as pd

from epiloom import store
from epiloom.cohort import Cohort, Plan
from epiloom.data import Array, Block


def close_cohort(plan: Plan, cohort: Cohort, subset: Block, missing: Array, out: Path) -> None:
    """Write `out/cohort.json`, and `out/qc.zip` with the table `samples` and the report's `sections`.

    `subset` holds the rows of `qc.subset` in the sheet's samples, and `missing` each sample's share of missing values.
    """
    store.save(
        out / "qc.zip",
        {"samples": pd.DataFrame({"sample": cohort.sheet.samples, "missing": missing}), "sections": []},
    )
    (out / "cohort.json").write_text(cohort.model_dump_json(), encoding="utf-8")
