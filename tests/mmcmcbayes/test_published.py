import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import epiloom
from epiloom_mmcmcbayes import published, summarise_regions
from studies import mmcmcbayes_studies as studies

EXAMPLE = {"max_stages": 2, "nburn": 1000, "niter": 2000, "priors_case": "0,2,0.1", "priors_baseline": "0,1,0.1"}


@pytest.fixture(scope="module")
def demo(table):
    """The paper's demo, with made-up positions that keep its rows in the order of its file."""
    cancer, normal = table("bayes/cancer_demo"), table("bayes/normal_demo")
    sites = pd.DataFrame({"probe": cancer["CpG_ID"], "chrom": "chr6", "pos": np.arange(1, 1001)})
    m = np.hstack([cancer.iloc[:, 2:], normal.iloc[:, 2:]]) / np.log(2)
    return epiloom.make_block(sites, m, "m"), studies.design(np.arange(200) < 181)


def test_stable_segments_agree_with_the_original(table):
    assert np.abs(studies.published_errors(table)).max() < 5


def test_the_papers_example(table, demo):
    found = studies.regions(*demo, method="published", num_splits=5, **EXAMPLE)
    expected = table("bayes/reference_example").query("run == 'five_splits' and seed == 2021").reset_index()
    columns = ["Start_CpG", "End_CpG", "CpG_Count"]
    assert found[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()
    assert found["Decision_Value"].tolist() == pytest.approx(expected["Decision_Value"].tolist(), abs=0.15)
    assert summarise_regions(found)["stages"].to_numpy().tolist() == [[2, 5]]


def test_the_papers_first_printed_region(demo):
    assert studies.example_value(demo[0].m() * np.log(2)) == pytest.approx(9.74, abs=0.08)


def test_the_decision_value_is_not_passed_off_as_an_error_rate(demo):
    result = epiloom.analyse("mmcmcbayes", *demo, method="published", num_splits=3, **EXAMPLE).result
    regions = result.tables["regions.tsv"]
    assert regions[["p", "q"]].isna().all(axis=None) and regions["significant"].all()
    words = f"{result.summary} {result.methods} {result.sections} {list(regions)}".lower()
    assert "decision value" in words
    assert not any(word in words for word in ("bayes factor", "_bf", "fdr"))


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [250] * 4),
        ({"stage": 2}, [500] * 2),
        ({"stage": 3, "thresholds": [99, 99, 1]}, [1000]),
        ({"thresholds": "99,0,0"}, []),
        ({"thresholds": "0,0,99"}, []),
    ],
)
def test_stages_and_thresholds_gate_the_descent(demo, options, sizes):
    found = studies.regions(*demo, method="published", num_splits=2, nburn=200, niter=400, thin=2, **options)
    assert found["CpG_Count"].tolist() == sizes


def test_order_of_rows_and_samples_does_not_matter():
    rng = np.random.default_rng(1)
    block, case = studies.dense(rng, 60, 20), np.arange(20) < 15
    rows, columns = rng.permutation(60), rng.permutation(20)
    shuffled = epiloom.make_block(block.sites.iloc[rows], block.values[rows][:, columns], "m")
    options = {"method": "published", "num_splits": 3, "nburn": 100, "niter": 200}
    expected = studies.regions(block, studies.design(case), **options)
    assert len(expected) > 0
    pd.testing.assert_frame_equal(studies.regions(shuffled, studies.design(case[columns]), **options), expected)


def test_split_is_that_of_r():
    # table(cut(1:10, 4)) and table(cut(1:7, 3))
    assert [stop - first for first, stop in published.split(10, 4)] == [3, 2, 2, 3]
    assert [stop - first for first, stop in published.split(7, 3)] == [3, 2, 2]


@given(st.integers(1, 5000), st.integers(2, 100))
def test_split_covers_every_row_once_in_even_pieces(n, splits):
    first, stop = np.array(published.split(n, splits)).T
    assert [*first, n] == [0, *stop] and len(first) == min(n, splits)
    assert np.ptp(stop - first) <= 2
