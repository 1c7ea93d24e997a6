import json

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import simulate
from epiloom.ingest.qc import checks, components
from studies.cohorts import array_cohort


def run(cohort, folder, **options):
    epiloom.run(**cohort.write(folder / "in") | {"engines": "comethdmr", "outdir": folder} | options)
    samples = pd.read_csv(folder / "qc/samples.tsv", sep="\t", index_col="sample")
    return samples, pd.read_csv(folder / "comethdmr/regions.tsv", sep="\t"), (folder / "run.json").read_text()


def test_each_planted_fault_is_named_and_nothing_else(tmp_path):
    cohort = simulate.cohort(12_000, 40)
    rng, beta = np.random.default_rng(1), cohort.beta
    beta[rng.random(len(beta)) < 0.7, 0] = np.nan
    beta[rng.random(len(beta)) < 0.1, 1] = np.nan
    beta[:, 2] = np.clip(beta[:, 2] + rng.normal(0, 0.15, len(beta)), 0, 1)
    beta[:, 5] = np.clip(beta[:, 3] + rng.normal(0, 0.005, len(beta)), 0, 1)
    beta[:, 8], beta[:, 11] = beta[:, 6], beta[:, 10]
    cohort.sheet.loc[[5, 8, 11], "sex"] = cohort.sheet.loc[[3, 6, 10], "sex"].to_numpy()
    cohort.sheet.loc[12, "sex"] = {"F": "M", "M": "F"}[cohort.sheet.loc[12, "sex"]]
    samples, _, record = run(cohort, tmp_path)
    assert samples["status"][samples["status"] != "pass"].to_dict() == {
        **dict.fromkeys(["S01", "S09", "S11", "S12"], "excluded"),
        **dict.fromkeys(["S02", "S03", "S04", "S06", "S07", "S13"], "warning"),
    }
    reasons = {
        "S01": "too few",
        "S02": "missing",
        "S03": "far from",
        "S04": "nearly",
        "S09": "copy",
        "S11": "another phenotype",
        "S13": "sex",
    }
    assert all(words in samples.loc[name, "reason"] for name, words in reasons.items())
    assert samples.loc["S04", "duplicate_of"] == "S06" and "S01" in json.dumps(json.loads(record)["left_out"])


def test_an_excluded_sample_changes_no_result(tmp_path):
    cohort = simulate.cohort(3000, 20, missing=0)
    cohort.beta[100:, -1] = np.nan
    without = simulate.Simulated(cohort.sites, cohort.beta[:, :-1], cohort.sheet[:-1], cohort.truth)
    pd.testing.assert_frame_equal(run(cohort, tmp_path / "a")[1], run(without, tmp_path / "b")[1])


def test_a_design_that_qc_breaks_is_refused_with_the_cause(tmp_path):
    cohort = simulate.cohort(3000, 10, cases=0.2)
    cohort.beta[100:, 4] = np.nan
    with pytest.raises(epiloom.InputError, match=r"(?s)Without the samples that failed QC.*'S05' failed QC: too few"):
        run(cohort, tmp_path)


def test_samples_of_one_subject_are_not_duplicates(tmp_path):
    cohort = simulate.cohort(3000, 20, pairs=2)
    cohort.beta[:, 1] = np.clip(cohort.beta[:, 0] + 0.001, 0, 1)
    assert run(cohort, tmp_path / "a", subject="subject")[0]["duplicate_of"].isna().all()
    assert run(cohort, tmp_path / "b")[0].loc["S01", "duplicate_of"] == "S02"


@pytest.mark.parametrize("stated", [True, False])
def test_groups_that_differ_in_sex_give_no_false_regions(tmp_path, stated):
    cohort = simulate.cohort(12_000, 40, altered=0)
    cohort.sheet["group"] = np.where(cohort.sheet["sex"] == "M", "case", "control")
    if not stated:
        del cohort.sheet["sex"]
    _, regions, record = run(cohort, tmp_path / "a", covariates="age")
    assert "chrX" not in set(regions["chrom"]) and "differ in sex" in record
    asked = run(cohort, tmp_path / "b", covariates="age", sex_chromosomes=True)[1]
    assert asked.query("chrom == 'chrX'")["significant"].sum() > 20


def test_x_is_tested_in_a_cohort_of_one_sex(tmp_path):
    cohort = simulate.cohort(12_000, 40)
    women = (cohort.sheet["sex"] == "F").to_numpy()
    cohort = simulate.Simulated(cohort.sites, cohort.beta[:, women], cohort.sheet[women], cohort.truth)
    assert "chrX" in set(run(cohort, tmp_path, covariates="age")[1]["chrom"])


def test_a_batch_outside_the_design_is_exposed(tmp_path):
    cohort = simulate.cohort(3000, 48)
    slide = np.arange(48) // 12
    cohort.sheet["slide"] = 7800246000 + slide
    cohort.beta[:] = epiloom.to_beta(epiloom.to_m(cohort.beta, 0.001) + np.array([0, 0.5, -0.4, 0.1])[slide])
    assert "Column 'slide' explains" in run(cohort, tmp_path / "a")[2]
    assert "Column 'slide' explains" not in run(cohort, tmp_path / "b", batch="slide")[2]


def test_components_are_those_of_a_full_svd():
    rng = np.random.default_rng(1)
    profile = rng.normal(size=(200, 5)) * [9, 7, 5, 4, 3] @ rng.normal(size=(5, 300)) + rng.normal(size=(200, 300))
    vectors, singular, _ = np.linalg.svd(profile, full_matrices=False)
    scores, shares = components.principal_components(profile)
    np.testing.assert_allclose(np.abs(scores), np.abs(vectors * singular)[:, :5], atol=1e-6)
    np.testing.assert_allclose(shares, (singular**2 / (singular**2).sum())[:5])


def test_the_two_real_discordant_samples_are_found(table):
    block, sheet = array_cohort(table, "blood_chrx")
    assert set(sheet["sample"][checks.predicted_sex(block) != sheet["sex"]]) == {"GSM1235845", "GSM1236140"}


@pytest.mark.parametrize("name", ["blood_gse42861_variable", "esophagus_chr10", "tcga_coad"])
def test_real_cohorts_lose_no_sample_and_raise_few_warnings(table, name):
    block, sheet = array_cohort(table, name)
    design = epiloom.make_design(sheet, phenotype="group", baseline=sheet["group"][0])
    beta = block.beta()
    status = checks.check_samples(block, beta, checks.profiles(beta), np.isnan(beta).mean(axis=0), design)["status"]
    assert (status != "excluded").all() and (status == "pass").mean() > 0.9
