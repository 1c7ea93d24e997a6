import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import epiloom
from epiloom_clinical_outlier.basis import make_basis
from epiloom_clinical_outlier.curves import expect, fit_curves, learn_prior
from epiloom_clinical_outlier.power import ageing_probe, power_analysis
from studies.clinical_cohort import simulate

DISORDERS = {"BWS": "Beckwith-Wiedemann", "AS2": "Angelman", "FXS": "fragile X"}


def samples(analysis):
    return analysis.result.tables["samples.tsv"].set_index("sample")


def test_each_patient_fits_its_disorder_and_few_controls_are_called(cohort, screened):
    found = samples(screened).join(cohort.sheet.set_index("sample"))
    for row in found.query("group == 'patient'").itertuples():
        assert row.result == "abnormal" and DISORDERS[row.diagnosis[:3]] in row.disorder and not row.multi_locus
    controls = found.query("group == 'control'")["result"]
    assert (controls == "abnormal").sum() <= stats.binom.ppf(0.95, 80, 0.005)
    assert (controls != "normal").sum() <= stats.binom.ppf(0.95, 80, 0.05)


def test_a_persons_scores_do_not_depend_on_how_many_probes_are_scored_at_once(monkeypatch):
    cohort = simulate(30, {"BWS2": 1}, seed=3)
    whole = cohort.screen(zscores=True).samples
    monkeypatch.setattr("epiloom_clinical_outlier.scores.AT_ONCE", 97)
    for name, found in cohort.screen(zscores=True).samples.items():
        table = found.files["zscores/{}.tsv.gz"]
        assert len(table) > 3 * 97
        pd.testing.assert_frame_equal(table, whole[name].files["zscores/{}.tsv.gz"])


def test_the_affected_fraction_is_the_planted_share_of_a_complete_change(cohort, screened):
    loci = screened.result.tables["loci.tsv"].query("locus == 'KCNQ1OT1:TSS-DMR'").merge(cohort.sheet)
    loci = loci.query("diagnosis == 'BWS2'")
    planted = loci["fraction"] * (1 - 0.06 / loci["expected_beta"])  # an affected cell reads 0.06
    assert planted.between(loci["affected_low"], loci["affected_high"]).all() and len(loci) == 3


def test_adjustment_removes_the_outliers_that_infancy_causes():
    cohort = simulate(120, {"BWS2": 20}, seed=2)
    infants = cohort.sheet.query("group == 'patient' and age < 0.2")["sample"]
    found = cohort.screen(zscores=True).samples
    z = pd.concat(found[name].files["zscores/{}.tsv.gz"] for name in infants).query("chrom != 'chr11'")
    adjusted, unadjusted = (z[["z", "z_unadjusted"]].abs() > 3).mean()
    assert adjusted <= 0.005 < unadjusted


@given(st.integers(0, 2**32 - 1))
def test_the_published_fit_is_least_squares_and_leaves_one_out(seed):
    """With too few controls for a spline, what remains is a linear model in log age and sex."""
    rng = np.random.default_rng(seed)
    age, female, y = rng.uniform(0, 80, 10), np.arange(10) % 2.0, rng.normal(size=(1, 10)).astype(np.float32)
    basis = make_basis(age, female)
    columns = basis.columns(age, female)
    prior = learn_prior(y, basis, columns, published=True)
    x = np.column_stack([np.ones(10), np.log(age + 5), female])
    expected = [x[i] @ np.linalg.lstsq(np.delete(x, i, 0), np.delete(y[0], i))[0] for i in range(10)]
    np.testing.assert_allclose(expect(fit_curves(y, columns, prior), prior, columns, y).mean[0], expected, atol=1e-3)


@settings(max_examples=4)
@given(st.lists(st.integers(80, 89), min_size=1, max_size=4, unique=True))
def test_a_patients_result_is_the_same_in_any_batch(cohort, screened, batch):
    later = cohort.keep(batch).screen(stored=screened.model)
    for name, result in later.samples.items():
        pd.testing.assert_frame_equal(result.rows["loci"], screened.samples[name].rows["loci"], check_exact=True)
        assert result.page == screened.samples[name].page


def spoil_sex(patient, rng):
    patient.sheet.loc[0, "sex"] = {"F": "M", "M": "F"}[patient.sheet.loc[0, "sex"]]


def spoil_age(patient, rng):
    patient.sheet.loc[0, "age"] = 104


def forget_age(patient, rng):
    patient.sheet.loc[0, "age"] = np.nan


def add_noise(patient, rng):
    patient.beta[:, 0] = (patient.beta[:, 0] + rng.normal(0, 0.08, len(patient.beta))).clip(0, 1)


def lose_probes(patient, rng):
    patient.beta[rng.random(len(patient.beta)) < 0.3, 0] = np.nan


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (spoil_sex, "Sex mismatch"),
        (spoil_age, "outside the reference"),
        (forget_age, "gives no age"),
        (add_noise, "High outlier burden"),
        (lose_probes, "Too few probes"),
    ],
)
def test_a_failed_check_is_one_patients_no_call(cohort, screened, spoil, reason):
    batch = cohort.keep([80, 81])
    spoil(batch, np.random.default_rng(1))
    analysis = batch.screen(stored=screened.model)
    first, second = samples(analysis).itertuples()
    assert (first.result, second.result) == ("no-call", "abnormal") and reason in first.reason
    assert first.outlier_fraction >= 0
    assert set(analysis.samples[first.Index].rows["loci"]["call"]) == {"no-call"}


def test_a_locus_that_was_not_measured_never_reads_normal(cohort, screened):
    patient = cohort.keep([80])
    patient.beta[patient.at("KCNQ1OT1")[2:]] = np.nan
    analysis = patient.screen(stored=screened.model)
    assert analysis.result.tables["loci.tsv"].set_index("locus").at["KCNQ1OT1:TSS-DMR", "call"] == "no-call"
    assert samples(analysis)["loci_not_assessed"].tolist() == ["KCNQ1OT1:TSS-DMR"]


def test_one_failed_probe_is_no_disorder_but_a_run_of_them_is_a_region(cohort, screened):
    person = cohort.keep([10])
    person.beta[person.at("H19")[0]] = 0.0
    run = person.sites.index[(person.sites["chrom"] == "chr2")][:5]
    person.beta[run] = 0.999
    tables = person.screen(stored=screened.model).result.tables
    assert tables["samples.tsv"]["result"].tolist() == ["normal"]
    assert tables["outlier_regions.tsv"][["chrom", "direction"]].to_numpy().tolist() == [["chr2", "gain"]]


def test_affected_controls_stay_out_and_are_listed(cohort):
    mixed = copy.deepcopy(cohort)
    mixed.sheet.loc[80:82, "group"] = "control"
    analysis = mixed.screen()
    left_out = analysis.result.tables["reference_samples.tsv"].query("role == 'left out'")
    assert left_out["sample"].tolist() == ["S0080", "S0081", "S0082"]
    assert set(left_out["reason"]) == {"Looks affected: loss at KCNQ1OT1:TSS-DMR."}
    assert analysis.model.meta["controls"] == 80


def test_without_age_and_sex_it_fits_what_it_can_and_says_so(cohort):
    bare = copy.deepcopy(cohort)
    bare.sheet = bare.sheet.drop(columns=["age", "sex"])
    analysis = bare.screen()
    assert samples(analysis).at["S0080", "abnormal_loci"] == "KCNQ1OT1:TSS-DMR loss"
    said = " ".join(analysis.result.warnings)
    assert "not adjusted for age" in said and "read from the X chromosome" in said


def test_run_controls_are_checked(cohort, screened):
    batch = cohort.keep([80, 81, 83])
    batch.sheet["expected"] = ["KCNQ1OT1 loss", "normal", None]
    result = batch.screen(stored=screened.model).result
    assert result.tables["run_controls.tsv"]["passed"].tolist() == [True, False]
    assert result.warnings[0].startswith("Run control 'S0081' failed")


def test_a_bed_file_replaces_the_panel(cohort):
    bed = pd.DataFrame({"chrom": ["chr11", "chr3"], "start": [2719000, 1], "end": [2723000, 9], "name": ["IC2", "x"]})
    loci = cohort.screen(files={"panel": bed}).samples["S0080"].rows["loci"].set_index("locus")
    assert loci["call"].to_dict() == {"x": "no-call", "IC2": "loss"}
    assert loci.at["IC2", "disorder"] == "Beckwith-Wiedemann syndrome"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tissue": "saliva"}, "built for tissue 'blood', but these samples are 'saliva'"),
        ({}, "Declare these samples' tissue"),
        ({"tissue": "Blood", "run": epiloom.Run(genome="hg38")}, "built for genome 'hg19'"),
        ({"tissue": "Blood", "run": epiloom.Run(array="EPIC")}, "built for array 'HM450'"),
    ],
)
def test_samples_of_another_kind_are_an_error(cohort, options, message):
    model = cohort.keep(slice(12)).screen(tissue="blood", run=epiloom.Run(array="HM450", n_cpgs=2000)).model
    with pytest.raises(epiloom.InputError, match=message):
        cohort.keep([80]).screen(stored=model, **options)


def test_power_grows_with_the_controls_and_only_the_default_holds_its_level_with_few():
    found = power_analysis([10, 100], effect=0.15, iterations=4000).set_index(["score", "controls"])
    assert found.loc["calibrated", "type_1_error"].max() < 0.07 < found.loc[("adjusted", 10), "type_1_error"]
    # The power of a test that knows the probe's true curve and spread.
    age, female = np.meshgrid(np.linspace(0, 85, 500), [0, 1])
    healthy = special.logit(ageing_probe(age, female))
    noise = np.random.default_rng(1).normal(0, 0.4, (20, *age.shape))
    affected = special.logit((special.expit(healthy + noise) + 0.15).clip(max=0.999))
    best = np.mean(np.abs(affected - healthy) / 0.4 > 1.96)
    power = found["power"]
    assert power["calibrated", 100] == pytest.approx(best, abs=0.05)
    assert max(power["calibrated", 10], power["unadjusted", 100]) < power["calibrated", 100] - 0.1
