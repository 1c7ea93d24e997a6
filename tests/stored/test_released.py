"""What the first release stored still opens, and gives the numbers that it gave then.

Commit ba64616 wrote each `reference`, `model` and `expected` here, on Python 3.11 and from simulated samples. The
samples beside them were not trained on. Never replace any of these files.
"""

from pathlib import Path

import pandas as pd
import pytest

import epiloom

HERE = Path(__file__).parent


def assert_as_released(results, stored):
    assert (results / stored.name).read_bytes() == stored.read_bytes()
    expected = stored.with_name("expected")
    names = [path.relative_to(expected) for path in expected.rglob("*.*")]
    assert len(names) == 3
    for name in names:
        header = None if name.suffix == ".bed" else 0
        now, then = (pd.read_csv(folder / name, sep="\t", header=header) for folder in (results, expected))
        # Tables hold 8 digits, of which another processor may change the last.
        pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-6, atol=1e-9, obj=str(name))


def test_a_clinical_reference_with_its_classifier(tmp_path):
    folder = HERE / "clinical-outlier"
    epiloom.run(
        input=folder / "samples.csv",
        matrix=folder / "betas.csv.gz",
        genome="hg19",
        engines="clinical-outlier",
        clinical_outlier={"reference": folder / "reference", "zscores": True},
        outdir=tmp_path,
    )
    assert_as_released(tmp_path / "clinical-outlier", folder / "reference")


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_a_segmentation_model(tmp_path, method):
    model = HERE / "methylseg" / method / "model"
    epiloom.run(
        input=HERE / "methylseg" / "samples.csv",
        genome="hg38",
        engines="methylseg",
        methylseg={"method": method, "model": model},
        outdir=tmp_path,
    )
    assert_as_released(tmp_path / "methylseg", model)
