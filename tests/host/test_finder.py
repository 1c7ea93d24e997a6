import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import epiloom
from epiloom import simulate
from epiloom.engines.context import Context
from epiloom.engines.finder import find_regions, given_regions
from epiloom.engines.jobs import plan_job
from epiloom.intervals import coordinates
from epiloom_comethylation import FinderOptions
from epiloom_comethylation.rdrop import _basis, _to_residuals, rdrop
from studies.cohorts import reference_cohort


def found(block, design, within=None, **options):
    task = Context(
        plan_job("comethylation", options, design), design, FinderOptions(**options), epiloom.Run(), {}, None
    )
    spans = find_regions(task, block, within)
    return spans.join(coordinates(block.sites, spans["first"].to_numpy(), spans["stop"].to_numpy()))


def line(values, step=50):
    sites = pd.DataFrame({"chrom": "chr1", "pos": 100 + step * np.arange(len(values))})
    design = epiloom.make_design({"sample": [f"s{i}" for i in range(values.shape[1])]})
    return epiloom.make_block(sites, values, "m"), design


@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
@pytest.mark.parametrize("values", ["mvalues", "residuals"])
@pytest.mark.parametrize("name", ["real", "syn", "synmiss"])
def test_subregions_are_identical_to_r(table, name, values, correlation):
    block, sheet = reference_cohort(table, name)
    roles = {"covariates": "age.brain,sex", "batch": "slide"} if name == "real" else {"covariates": "age,sex,batch"}
    design = epiloom.make_design(sheet, **(roles if values == "residuals" else {}))
    setting = "input == @values and method == @correlation"
    probes = table(f"regions/{name}_rdrop").query(setting).merge(block.sites[["probe", "chrom"]].astype(str))
    clusters = probes.groupby("cluster").agg(chrom=("chrom", "first"), start=("pos", "min"), end=("pos", "max"))
    clusters = clusters.assign(start=clusters["start"] - 1, name=clusters.index)
    options = {"correlation": correlation, "residuals": values == "residuals", "gap": 10_000}
    ours = found(block, design, clusters, **options)
    assert set(ours["region"]) == set(table(f"regions/{name}_subregions").query(setting)["region"])


def test_scattered_missing_values_do_not_lose_a_long_cluster():
    rng = np.random.default_rng(1)
    m = rng.normal(0, 2, (80, 1)) + rng.normal(size=30) + 0.4 * rng.normal(size=(80, 30))
    m[rng.random(m.shape) < 0.15] = np.nan
    assert found(*line(m))["n_cpgs"].tolist() == [80]
    assert found(*line(m), method="published").empty


def test_a_short_stretch_is_found_inside_a_cluster_of_hundreds():
    rng = np.random.default_rng(2)
    m = 0.5 * rng.normal(size=(600, 60))
    m[300:310] += 0.6 * rng.normal(size=60)
    assert found(*line(m, step=10))[["first", "stop"]].to_numpy().tolist() == [[300, 310]]


def test_gap_size_and_threshold_are_honoured():
    rng = np.random.default_rng(3)
    m = rng.normal(size=200) + rng.normal(size=(5, 200))
    assert len(found(*line(m, 200))) == 1
    assert found(*line(m, 201)).empty
    assert len(found(*line(m, 201), gap=201)) == 1
    assert found(*line(m), min_cpgs=6).empty
    assert found(*line(m), rdrop=0.9).empty


def test_batches_are_always_removed_and_the_phenotype_never():
    rng = np.random.default_rng(4)
    plate = np.arange(100) % 2
    block, _ = line(3.0 * plate + rng.normal(size=(5, 100)))
    sheet = {"sample": range(100), "plate": plate}
    assert found(block, epiloom.make_design(sheet, batch="plate")).empty
    assert found(block, epiloom.make_design(sheet, covariates="plate"), residuals=True).empty
    assert len(found(block, epiloom.make_design(sheet, phenotype="plate"), residuals=True)) == 1


def test_constant_cpgs_are_not_a_region():
    block, _ = line(np.full((5, 12), 0.3))
    assert found(block, epiloom.make_design({"sample": range(12), "plate": np.arange(12) % 3}, batch="plate")).empty


def test_given_regions_overlap_freely_and_are_not_repeated():
    block, _ = line(np.zeros((6, 4)))
    bed = pd.DataFrame(
        {"chrom": "chr1", "start": [99, 149, 90, 900], "end": [200, 350, 210, 999], "name": list("abcd")}
    )
    assert given_regions(block, bed).to_numpy().tolist() == [[0, 3, "a;c"], [1, 6, "b"]]


def test_the_simulated_regions_are_found():
    cohort = simulate.cohort(5000, 60, altered=0.3)
    regions = found(epiloom.make_block(cohort.sites, cohort.beta), epiloom.make_design(cohort.sheet))
    assert cohort.truth["region"].isin(regions["region"]).mean() > 0.9


@given(st.integers(0, 10_000), st.floats(0, 0.4))
def test_residuals_are_least_squares_on_the_observed_samples(seed, missing):
    rng = np.random.default_rng(seed)
    x = np.column_stack([np.ones(30), rng.normal(size=30), np.eye(10)[np.arange(30) % 10][:, 1:]])
    y = np.where(rng.random(30) < missing, np.nan, rng.normal(size=30))
    seen = ~np.isnan(y)
    expected = y[seen] - x[seen] @ np.linalg.lstsq(x[seen], y[seen])[0]
    residuals = y[None].copy()
    _to_residuals(residuals, np.ascontiguousarray(_basis(x)))
    np.testing.assert_allclose(residuals[0, seen], expected, atol=1e-8)


@given(st.integers(0, 10_000), st.integers(2, 12))
def test_rdrop_is_the_correlation_with_the_others(seed, k):
    m = np.random.default_rng(seed).normal(size=(k, 15))
    expected = [np.corrcoef(m[j], np.delete(m, j, axis=0).mean(axis=0))[0, 1] for j in range(k)]
    np.testing.assert_allclose(rdrop(m, np.array([0, k]), False, 0, k), expected, atol=1e-10)
