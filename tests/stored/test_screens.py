"""The first format of the episignature and copy-number references still opens, and gives the numbers that it gave.

Each `reference` and `expected` here is from simulated controls and invented signatures. The samples beside them were
not trained on. Never replace any of these files.
"""

from pathlib import Path

import pandas as pd
import pytest

import epiloom
from epiloom.support.store import load_model


@pytest.mark.parametrize(("engine", "details"), [("episignatures", "scores.tsv"), ("copy-number", "segments.tsv")])
def test_a_reference_of_format_1(engine, details):
    folder = Path(__file__).with_name(engine)
    model, rows = load_model(folder / "reference", engine), pd.read_csv(folder / "samples.csv.gz")
    samples = [
        epiloom.make_sample(
            name, own, own["beta"], intensity=own["intensity"].to_numpy() if "intensity" in own else None
        )
        for name, own in rows.groupby("sample")
    ]
    design = epiloom.make_design(rows[["sample", "sex"]].drop_duplicates())
    tables = epiloom.analyse(engine, samples, design, stored=model).result.tables
    assert model.version == 1
    for name in ("samples.tsv", details):
        then = pd.read_csv(folder / "expected" / name, sep="\t").drop(columns=["reason", "disorder"], errors="ignore")
        # Some of the arithmetic is in single precision, whose last digits depend on the processor.
        pd.testing.assert_frame_equal(
            tables[name][then.columns], then, check_dtype=False, rtol=1e-4, atol=1e-5, obj=name
        )
