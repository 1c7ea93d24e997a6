import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import epiloom
from epiloom.support import store
from studies.clinical_cohort import simulate

# Written by release 0.1.0 from `simulate(40, {"BWS2": 10, "FXS": 10}, probes=200)`, with labels. Never replace it.
VERSION_1 = Path(__file__).with_name("reference_v1")


def test_version_1_still_opens_and_gives_what_it_gave():
    patient = simulate(40, {"BWS2": 10, "FXS": 10}, probes=200).keep([40])
    stored = store.load_model(VERSION_1, "clinical-outlier")
    record = patient.screen(stored=stored).samples["S0040"].record
    assert (record["abnormal_loci"], record["predicted_class"]) == ("KCNQ1OT1:TSS-DMR loss", "BWS2")
    assert (record["loci"][5]["z"], record["probability_BWS2"]) == pytest.approx((-8.2632, 0.9872), abs=1e-4)
    with pytest.raises(epiloom.InputError, match="newer Epiloom"):
        patient.screen(stored=replace(stored, version=2))


def test_a_laboratory_scores_new_files_against_its_reference(cohort, tmp_path):
    options = cohort.write(tmp_path)
    built = epiloom.run(**options, phenotype="group", baseline="control", outdir=tmp_path / "built").outdir
    reference = built / "clinical-outlier" / "reference"

    matrix = pd.read_csv(options.pop("matrix"), index_col=0)
    for name in "S0080", "S0083":
        matrix[name].to_csv(tmp_path / f"{name}.csv")
    (tmp_path / "S0084.csv").write_text("not a table")
    sheet = cohort.sheet.loc[[80, 83, 84], ["sample", "age", "sex"]]
    sheet.assign(file=sheet["sample"] + ".csv").to_csv(options["input"], index=False)
    later = epiloom.run(**options, clinical_outlier={"reference": reference}, outdir=tmp_path / "later").outdir

    folder = later / "clinical-outlier"
    samples = pd.read_csv(folder / "samples.tsv", sep="\t")
    assert samples["result"].tolist() == ["abnormal", "abnormal", "no-call"]
    assert samples.at[2, "reason"].startswith("Its file is unreadable")
    for name in "S0080.html", "json/S0083.json", "reference":
        assert (folder / name).read_bytes() == (built / "clinical-outlier" / name).read_bytes()
    page = (folder / "S0080.html").read_text()
    assert store.sha256(reference) in page and "Confirm any finding by another assay" in page
    assert json.loads((folder / "json" / "S0084.json").read_text())["result"] == "no-call"
