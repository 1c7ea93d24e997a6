"""Simulated patients and controls: what is called, and what never is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import epiloom
from epiloom import InputError, Run

HEALTHY = 5  # the column of a case without a syndrome


@pytest.fixture(scope="module")
def score(cohort, trained):
    def score(beta, coverage=None, problem=None, model=trained.model, run=None, **options):
        sample = replace(epiloom.make_sample("new", cohort.sites, beta, coverage), problem=problem)
        design = epiloom.make_design({"sample": ["new"]})
        return epiloom.analyse("episignatures", [sample], design, stored=model, run=run or Run(), **options).samples[
            "new"
        ]

    return score


def affected(cohort, name, share=1.0, column=HEALTHY):
    signature = cohort.tables["signatures"].query("signature == @name").set_index("probe")
    effect = (signature["case_mean"] - signature["control_mean"]).reindex(cohort.sites["probe"], fill_value=0)
    return (cohort.beta[:, column] + share * effect.to_numpy()).clip(0, 1)


def words(result):
    return " ".join(each.model_dump_json() for each in result.page)


def test_the_planted_patients_are_positive_and_everyone_else_negative(cohort, trained):
    samples = trained.result.tables["samples.tsv"]
    assert list(samples)[:4] == ["sample", "result", "signature", "reason"]
    called = samples[samples["result"] != "negative"]
    assert set(called["result"]) == {"positive"}
    assert called[["sample", "signature"]].values.tolist() == sorted(cohort.tables["syndromes"].values.tolist())
    assert len(trained.result.tables["scores.tsv"]) == 24 * 6


def test_a_patient_gets_the_same_scores_alone(cohort, trained, score):
    alone, together = score(cohort.beta[:, -1]), trained.samples["S24"]
    pd.testing.assert_frame_equal(alone.rows["scores"], together.rows["scores"])


def test_a_control_is_scored_as_if_it_were_not_in_the_reference(cohort, trained):
    sheet = cohort.sheet.assign(group=["case", *cohort.sheet["group"][1:]])
    design = epiloom.make_design(sheet, phenotype="group", baseline="control")
    block = epiloom.make_block(cohort.sites, cohort.beta)
    outside = epiloom.analyse("episignatures", block, design, files={"signatures": cohort.tables["signatures"]})
    scores = [each.samples["S01"].rows["scores"]["score"] for each in (trained, outside)]
    assert np.abs(scores[0] - scores[1]).max() < 0.1 * scores[1].abs().max()


@given(st.floats(-0.1, 0.1), st.floats(0.9, 1), st.floats(0, 0.3), st.sampled_from(["Syndrome 3", "Syndrome 6", None]))
def test_a_shift_and_missing_probes_change_no_result(cohort, score, shift, scale, missing, name):
    beta = (scale * affected(cohort, name or "none") + shift).clip(0, 1)
    beta[np.random.default_rng(1).random(len(beta)) < missing] = np.nan
    record = score(beta).record
    assert (record["result"], record["signature"]) == ("positive" if name else "negative", name)


def test_variants_under_a_few_probes_are_no_signature(cohort, score):
    signature = cohort.tables["signatures"].query("signature == 'Syndrome 3'")[20:28]
    beta = cohort.beta[:, HEALTHY].copy()
    beta[pd.Index(cohort.sites["probe"]).get_indexer(signature["probe"])] = signature["control_mean"] < 0.5
    assert score(beta).record["result"] == "negative"


def test_part_of_a_signature_or_two_at_once_are_inconclusive(cohort, score):
    assert score(affected(cohort, "Syndrome 3", 0.4)).record["result"] == "inconclusive"
    both = affected(cohort, "Syndrome 3") + affected(cohort, "Syndrome 6") - cohort.beta[:, HEALTHY]
    record = score(both).record
    assert record["result"] == "inconclusive" and "Syndrome 3" in record["reason"] and "Syndrome 6" in record["reason"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda beta, rng: rng.random(len(beta)), "differs from the controls throughout"),
        (lambda beta, rng: np.full(len(beta), 0.5), "differs from the controls throughout"),
        (lambda beta, rng: 0.6 + 0.4 * beta, "differs from the controls throughout"),
        (lambda beta, rng: beta + rng.normal(0, 0.1, len(beta)), "too noisy"),
        (lambda beta, rng: np.where(rng.random(len(beta)) < 0.7, np.nan, beta), "Too few probes"),
        (lambda beta, rng: beta * np.nan, "Too few probes"),
    ],
)
def test_a_spoiled_sample_is_a_no_call_without_scores(cohort, score, spoil, cause):
    result = score(spoil(cohort.beta[:, HEALTHY], np.random.default_rng(1)))
    assert result.record["result"] == "no-call" and cause in result.record["reason"]
    assert result.rows["scores"]["score"].isna().all() and "egative" not in words(result)


def test_a_sample_that_failed_qc_is_a_no_call_however_it_scores(cohort, score):
    record = score(cohort.beta[:, -1], problem="It is a copy.").record
    assert (record["result"], record["signature"], record["reason"]) == ("no-call", None, "It is a copy.")


def test_a_negative_names_what_it_could_not_assess(cohort, score):
    probes = cohort.tables["signatures"].query("signature == 'Syndrome 6'")["probe"]
    result = score(np.where(cohort.sites["probe"].isin(probes), np.nan, cohort.beta[:, HEALTHY]))
    assert result.record["result"] == "negative" and "Not excluded: Syndrome 6." in result.page[0].content[0].text
    assert "does not exclude a disorder" in words(result)


def test_standard_errors_follow_the_depth(cohort, score):
    rng, beta = np.random.default_rng(1), np.nan_to_num(cohort.beta[:, HEALTHY], nan=0.5)
    truth, z = score(beta).rows["scores"], []
    for _ in range(25):
        depth = rng.poisson(rng.gamma(2, 5, len(beta)))
        result = score(rng.binomial(depth, beta) / np.maximum(depth, 1), depth)
        assert result.record["result"] in ("negative", "inconclusive")
        z += list((result.rows["scores"]["score"] - truth["score"]) / result.rows["scores"]["se"])
    assert 0.75 < np.std(z) < 1.1


def test_affected_and_failed_controls_stay_out_and_hide_nobody(cohort, screen):
    beta = cohort.beta.copy()
    for column in (0, 1):
        beta[:, column] = affected(cohort, "Syndrome 1", column=column)
    found = screen(beta, run=Run(n_cpgs=len(beta), failed={"S03": "It is a copy."}))
    assert found.model.meta["controls"] == 17 and found.samples["S24"].record["result"] == "positive"
    assert found.samples["S01"].record["signature"] == "Syndrome 1"
    assert "Control 'S02' is not in the reference: matches the Syndrome 1 signature." in found.result.warnings
    assert "17 controls" in words(found.samples["S24"])


def test_the_stored_reference_holds_no_name_and_nobodys_values(cohort, trained):
    model = trained.model
    assert "S01" not in str(model.meta) and all(each.dtype != object for each in model.arrays.values())
    own = (model.private["values"].T - model.arrays["mean"])[:, : model.arrays["root"].shape[1]]
    assert np.abs(np.corrcoef(own, model.arrays["root"])[:20, 20:]).max() < 0.9


def test_a_reference_refuses_other_samples(cohort, trained, score):
    beta = cohort.beta[:, HEALTHY]
    with pytest.raises(InputError, match="genome 'hg19'"):
        score(beta, run=Run(genome="hg38"))
    with pytest.raises(InputError, match="Sequenced samples and arrays"):
        score(beta, run=Run(counts=True))
    with pytest.raises(InputError, match="newer Epiloom"):
        score(beta, model=replace(trained.model, version=2))
    signatures = cohort.tables["signatures"]
    assert score(beta, signatures="same.tsv", files={"signatures": signatures}).record["result"] == "negative"
    with pytest.raises(InputError, match="holds other signatures"):
        score(beta, signatures="other.tsv", files={"signatures": signatures[1:]})


def test_too_few_controls_are_refused(cohort):
    design = epiloom.make_design(cohort.sheet, phenotype="group", baseline="case")
    with pytest.raises(InputError, match="at least 10 controls, and the sheet gives 4"):
        epiloom.analyse("episignatures", epiloom.make_block(cohort.sites, cohort.beta), design)
