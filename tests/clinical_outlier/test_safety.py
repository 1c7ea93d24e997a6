"""What must hold for a page that is read alone."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import epiloom
from epiloom.support import store
from epiloom_clinical_outlier.prediction import Prediction
from studies.clinical_cohort import Cohort, simulate, text_of
from studies.clinical_rates import results

HEALTHY, PATIENT = 10, 80  # a control, who is not left out of a stored reference; and one with a loss at KCNQ1OT1
IC2 = "KCNQ1OT1:TSS-DMR"


def copies_of(cohort, column, n):
    many = cohort.keep([column] * n)
    many.sheet["sample"] = [f"P{number:02}" for number in range(n)]
    return many


@pytest.fixture(scope="module")
def panel_only(cohort):
    rows = (cohort.sites["gene"] != "").to_numpy()
    targeted = Cohort(cohort.sites[rows], cohort.beta[rows], cohort.sheet)
    return targeted, targeted.keep(slice(30)).screen().model


def test_a_growing_change_passes_through_inconclusive(cohort, screened):
    people = copies_of(cohort, HEALTHY, 16)
    people.beta[people.at("KCNQ1OT1")] -= np.linspace(0, 0.12, 16, dtype=np.float32)
    analysis = people.screen(stored=screened.model)
    steps = results(analysis).map(["normal", "inconclusive", "abnormal"].index)
    assert steps.is_monotonic_increasing and set(steps) == {0, 1, 2}
    doubtful = analysis.samples[steps.index[steps == 1][-1]]
    assert doubtful.record["inconclusive_loci"] == IC2 and doubtful.record["disorder"] is None


@pytest.mark.parametrize(("controls", "change"), [(6, 0.09), (10, -0.08), (20, 0.09)])
def test_one_odd_control_changes_no_call(controls, change):
    cohort = simulate(controls + 1, {"BWS2": 3}, probes=400)
    cohort.sheet = cohort.sheet.drop(columns="age")
    rows = cohort.at("KCNQ1OT1")
    cohort.beta[rows, controls] = np.nanmean(cohort.beta[rows, :controls], axis=1) + change
    found, without = cohort.screen(), cohort.keep(cohort.sheet.index != controls).screen()
    assert f"S{controls:04}" in found.model.private["left_out"]
    for name, result in without.samples.items():
        assert result.rows["loci"].equals(found.samples[name].rows["loci"])


def test_a_control_of_another_batch_stays_out():
    cohort = simulate(8, {}, probes=1000).shifted(0.2, [5])
    cohort.sheet = cohort.sheet.drop(columns="age")
    assert "S0005" in cohort.screen().model.private["left_out"]


DISTORTIONS = {
    "logits": lambda people, size: people.shifted(size).beta,
    "betas": lambda people, size: (people.beta + size / 5).clip(0, 1),
    "scale": lambda people, size: people.beta * (1 - abs(size) / 3),
}


@settings(max_examples=12)
@given(st.sampled_from(list(DISTORTIONS)), st.floats(0.1, 1.2), st.sampled_from([-1, 1]))
def test_a_batch_shift_makes_nobody_ill_or_well(cohort, screened, kind, size, sign):
    pair = cohort.keep([HEALTHY, PATIENT])
    pair.beta = DISTORTIONS[kind](pair, size * sign)
    healthy, patient = results(pair.screen(stored=screened.model))
    assert healthy != "abnormal" and patient != "normal"


def test_a_moderate_shift_is_corrected_and_the_page_says_so(cohort, screened):
    analysis = cohort.keep([HEALTHY, PATIENT]).shifted(0.4).screen(stored=screened.model)
    assert results(analysis).tolist() == ["normal", "abnormal"]
    found, unshifted = (each.samples["S0080"] for each in (analysis, screened))
    np.testing.assert_allclose(found.rows["loci"]["delta_beta"], unshifted.rows["loci"]["delta_beta"], atol=0.015)
    assert "corrected for a batch shift" in text_of(found.page)


def test_a_sample_with_no_assessable_locus_is_no_call(cohort, screened):
    person = cohort.keep([HEALTHY])
    person.beta[person.sites["gene"] != ""] = np.nan
    record = person.screen(stored=screened.model).samples["S0010"].record
    assert (record["result"], record["reason"]) == ("no-call", "No locus of the panel could be assessed.")


def test_a_reference_of_panel_probes_refuses_noise_and_shifts_but_finds_patients(panel_only):
    targeted, model = panel_only
    people = targeted.keep([HEALTHY, PATIENT, 11, 12, 13, 14]).shifted(0.4, [2])
    rng = np.random.default_rng(1)
    people.beta[:, 3], people.beta[:, 4] = rng.random(len(people.beta)), rng.normal(0.5, 0.05, len(people.beta))
    people.beta[:, 5] = 0.5
    found = results(people.screen(stored=model))[people.sheet["sample"]]
    assert found.tolist() == ["normal", "abnormal", *["no-call"] * 4]


@pytest.mark.parametrize("heading", ["Expected", "EXPECTED", "Expected result"])
def test_a_run_control_is_checked_under_any_spelling(cohort, screened, heading):
    batch = cohort.keep([PATIENT])
    batch.sheet[heading] = "normal"
    assert batch.screen(stored=screened.model).result.tables["run_controls.tsv"]["passed"].tolist() == [False]


@pytest.mark.parametrize("heading", ["Tissue", "PREPROCESSING"])
def test_a_declaration_is_checked_under_any_spelling(cohort, heading):
    model = cohort.keep(slice(6)).screen(**{heading.lower(): "one"}).model
    patient = cohort.keep([PATIENT])
    patient.sheet[heading] = "another"
    with pytest.raises(epiloom.InputError, match="'one', but these samples are 'another'"):
        patient.screen(stored=model)


@pytest.mark.parametrize(
    ("controls", "lacking", "claim"),
    [
        (20, [], "adjusted for age and sex."),
        (20, ["age"], "adjusted for sex, but not for age."),
        (6, [], "not adjusted for age or sex."),
    ],
)
def test_a_page_claims_only_the_adjustment_that_was_made(cohort, controls, lacking, claim):
    few = cohort.keep(slice(controls))
    few.sheet = few.sheet.drop(columns=lacking)
    assert f"reference range, which is {claim}" in text_of(few.screen().samples["S0001"].page)


def test_a_called_locus_is_not_listed_again_as_a_region_of_no_meaning(screened):
    patient = screened.samples["S0080"]
    (region,) = patient.rows["regions"].query("chrom == 'chr11' and 2719000 < start < 2723000")["region"]
    assert region not in text_of(patient.page) and "model-labelled" in text_of(patient.page)


def test_a_fragile_x_male_is_not_taken_for_a_female():
    cohort = simulate(20, {"FXS": 2}, probes=150)  # FMR1 holds most of the X probes
    assert results(cohort.screen()).tail(2).tolist() == ["abnormal"] * 2


def test_the_heat_map_has_few_enough_rows_and_columns_to_label(screened):
    (figure,) = next(each.content for each in screened.result.sections if each.title == "Z-scores on the panel")
    assert len(figure.rows) <= 80 and len(figure.columns) <= 50
    assert {f"S{number:04}" for number in range(80, 90)} <= set(figure.columns)


@pytest.mark.parametrize(
    ("ill", "result"), [(0.2, "normal"), (0.45, "inconclusive"), (0.8, "inconclusive"), (0.95, "abnormal")]
)
def test_the_classifier_alone_must_be_confident(monkeypatch, ill, result):
    stored = store.load_model(Path(__file__).with_name("reference_v1"), "clinical-outlier")
    answer = Prediction(["BWS2", "normal"], np.array([ill, 1 - ill]), "normal")
    monkeypatch.setattr("epiloom_clinical_outlier.patient.predict", lambda *_: answer)
    healthy = simulate(40, {"BWS2": 10, "FXS": 10}, probes=200).keep([HEALTHY])
    assert results(healthy.screen(stored=stored)).tolist() == [result]
