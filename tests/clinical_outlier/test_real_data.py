import numpy as np
import pandas as pd
import pytest

from benchmarks import clinical_outlier as studies
from epiloom_clinical_outlier.panel import choose_panel
from epiloom_clinical_outlier.probes import positions
from studies.clinical_cohort import Cohort


def test_adjusted_scores_follow_gamlss(table):
    both = studies.beside_gamlss(table)
    assert len(both) > 40_000 and both["z"].corr(both["z_r"]) >= 0.97


@pytest.mark.parametrize("controls", [60, 120])
def test_held_out_blood_has_normal_tails(table, controls):
    inner, outer = studies.tails(studies.healthy_blood(table), controls, splits=2).mean(axis=0)
    assert 4 <= inner <= 6 and outer <= 0.5


def test_the_family(table):
    tables = studies.real(table, "bws_mlid_gse133774").screen().result.tables
    samples = tables["samples.tsv"].set_index("sample")
    locus = tables["loci.tsv"].query("locus == 'KCNQ1OT1:TSS-DMR'").set_index("sample")
    assert locus.loc[["L1", "L3", "L4"], "call"].tolist() == ["loss", "loss", "normal"]
    assert samples.index[samples["multi_locus"]].tolist() == ["L1", "L3"]
    assert "Beckwith-Wiedemann" in samples.at["L3", "disorder"] and samples.at["L4", "result"] == "normal"
    expected = table("arrays/bws_mlid_gse133774_locus_scores").query("locus == 'KCNQ1OT1:TSS-DMR'").set_index("sample")
    pd.testing.assert_series_equal(
        locus["delta_beta"], expected["delta"].loc[locus.index], atol=0.005, check_names=False
    )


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
