import numpy as np
import pandas as pd
import pytest

from epiloom.stats.screens import positions
from epiloom_clinical_outlier.panel import choose_panel
from studies import clinical_rates as studies
from studies.clinical_cohort import Cohort, text_of


def test_adjusted_scores_follow_gamlss(table):
    both = studies.beside_gamlss(table)
    assert len(both) > 40_000 and both["z"].corr(both["z_r"]) >= 0.97


@pytest.mark.parametrize("controls", [60, 120])
@pytest.mark.slow
def test_held_out_blood_has_normal_tails(table, controls):
    inner, outer = studies.tails(studies.healthy_blood(table), controls, splits=2).mean(axis=0)
    assert 4 <= inner <= 6 and outer <= 0.5


@pytest.fixture(scope="module")
def family(table):
    return studies.real(table, "bws_mlid_gse133774")


@pytest.fixture(scope="module")
def screened_family(family):
    return family.screen()


def test_the_family(table, screened_family):
    tables = screened_family.result.tables
    samples = tables["samples.tsv"].set_index("sample")
    locus = tables["loci.tsv"].query("locus == 'KCNQ1OT1:TSS-DMR'").set_index("sample")
    assert locus.loc[["L1", "L3", "L4"], "call"].tolist() == ["loss", "loss", "normal"]
    assert samples.index[samples["multi_locus"]].tolist() == ["L1", "L3"]
    assert "Beckwith-Wiedemann" in samples.at["L3", "disorder"] and samples.at["L4", "result"] == "normal"
    expected = table("arrays/bws_mlid_gse133774_locus_scores").query("locus == 'KCNQ1OT1:TSS-DMR'").set_index("sample")
    pd.testing.assert_series_equal(
        locus["delta_beta"], expected["delta"].loc[locus.index], atol=0.005, check_names=False
    )


def test_marginal_evidence_in_the_family_is_inconclusive(screened_family):
    found = studies.results(screened_family)
    assert found[found != "normal"].to_dict() == {
        "CTRL02": "inconclusive",
        "L1": "abnormal",
        "L2": "inconclusive",
        "L3": "abnormal",
    }
    assert "pattern fits" not in text_of(screened_family.samples["CTRL02"].page)


def test_the_odd_control_changes_nobodys_call(family, screened_family):
    without = family.keep(family.sheet["sample"] != "CTRL02").screen()
    for name, result in without.samples.items():
        pd.testing.assert_frame_equal(result.rows["loci"], screened_family.samples[name].rows["loci"])
    assert "GNAS-A/B:TSS-DMR loss" in screened_family.samples["L1"].record["abnormal_loci"]


@pytest.mark.parametrize("shift", [-0.4, 0.15, 0.4])
def test_a_shifted_family_keeps_its_results(family, screened_family, shift):
    found = studies.results(family.keep(slice(6, None)).shifted(shift).screen(stored=screened_family.model))
    assert found[["L1", "L3", "L4"]].tolist() == ["abnormal", "abnormal", "normal"] and found["L2"] != "normal"


def test_multi_locus_disturbance_is_one_diagnosis(screened_family):
    text = text_of(screened_family.samples["L1"].page)
    assert text.count("pattern fits") == 1 and "pattern fits multi-locus imprinting disturbance" in text
    assert "not separate diagnoses" in text and "model-labelled" in text


def test_the_two_discordant_samples_get_no_call_and_stay_out_of_the_reference(table):
    x = studies.real(table, "blood_chrx")
    tables = Cohort(x.sites, x.beta, x.sheet.assign(group="control")).screen().result.tables
    failed = tables["samples.tsv"].query("result != 'normal'").sort_values("sample")
    assert failed["sample"].tolist() == ["GSM1235845", "GSM1236140"]
    assert failed["reason"].str.startswith("Sex mismatch").all()
    assert tables["reference_samples.tsv"].query("role == 'left out'")["sample"].tolist() == failed["sample"].tolist()


@pytest.mark.parametrize("genome", ["hg19", "hg38"])
def test_the_built_in_panel_has_the_published_extents(table, genome):
    panel = choose_panel({}, genome)
    expected = table("arrays/imprinted_loci", index_col=0).loc[panel.name, [f"start_{genome}", f"end_{genome}"]]
    np.testing.assert_array_equal(positions(np.column_stack([panel.first, panel.last])), expected)
