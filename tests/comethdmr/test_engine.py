from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import epiloom
from epiloom import simulate
from studies.cohorts import array_cohort
from studies.comethdmr_nulls import permuted_p, related_p


@pytest.fixture(scope="module")
def cohort():
    return simulate.cohort(8000, 60, altered=0.2, missing=0)


def analyse(cohort, regions=None, **options):
    design = epiloom.make_design(cohort.sheet, phenotype="group", baseline="control", covariates="age,sex")
    block = replace(epiloom.make_block(cohort.sites, cohort.beta), regions=regions)
    return epiloom.analyse("comethdmr", block, design, **options).result.tables, design


def test_planted_shifts_are_found(cohort):
    regions = analyse(cohort)[0]["regions.tsv"]
    called = set(regions.loc[regions["significant"], "region"])
    shifted = set(cohort.truth.query("kind != 'variance'")["region"])
    assert len(called & shifted) >= 0.8 * len(shifted)
    assert len(called & shifted) >= 0.85 * len(called)


def test_the_default_is_never_bolder_than_the_models_t(cohort):
    default, published = (analyse(cohort, method=method)[0]["regions.tsv"] for method in ("calibrated", "published"))
    model = 2 * stats.t.sf(default["t"].abs(), default["df"])
    assert (default["p"] >= model * (1 - 1e-9)).all() and np.median(default["p"] / model) < 1.01
    pd.testing.assert_frame_equal(default[["effect", "se"]], published[["effect", "se"]])
    np.testing.assert_allclose(published["p"], np.maximum(2 * stats.norm.sf(default["t"].abs()), 1e-300))


def test_each_cpg_of_a_significant_region_is_listed(cohort):
    tables, design = analyse(cohort)
    cpgs, hits = tables["cpgs.tsv"], tables["regions.tsv"].query("significant")
    assert cpgs.groupby("region").size().to_dict() == dict(zip(hits["region"], hits["n_cpgs"], strict=True))
    row = cpgs.iloc[0]
    m = epiloom.to_m(cohort.beta[cohort.sites["probe"] == row["probe"]][0], 0.01)
    expected = sm.OLS(m, design.x).fit(cov_type="HC2")
    assert (row["effect"], row["se"]) == pytest.approx((expected.params[1], expected.bse[1]))


def test_the_columns_are_the_same_with_no_region_or_a_failed_one(cohort):
    full = analyse(cohort)[0]
    for spans, status in (([], []), ([[0, 1]], ["only one CpG"])):
        tables = analyse(cohort, pd.DataFrame(spans, columns=["first", "stop"], dtype=int))[0]
        assert {name: list(each) for name, each in tables.items()} == {name: list(each) for name, each in full.items()}
        assert tables["regions.tsv"]["status"].tolist() == status


@pytest.mark.slow
def test_permuted_labels_on_real_data_hold_the_level(table):
    block, sheet = array_cohort(table, "esophagus_chr10")
    assert (permuted_p(block, len(sheet) // 2, 200) < 0.05).mean() <= 0.06


@pytest.mark.parametrize(("n_samples", "pairs", "concordant"), [(24, 12, False), (800, 150, True)])
@pytest.mark.slow
def test_related_samples_hold_the_level(n_samples, pairs, concordant):
    p = related_p(n_samples, pairs, concordant, n_cpgs=60_000)
    assert len(p) > 2000 and (p < 0.05).mean() <= 0.06
