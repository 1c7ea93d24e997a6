from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import epiloom
import epiloom_mmcmcbayes
from epiloom import InputError, simulate
from epiloom.conformance import check_engine
from epiloom.intervals import locate
from epiloom.overlap import overlap
from studies import mmcmcbayes_studies as studies

CASE = np.arange(40) % 2 == 1
AGE = {"age": np.linspace(20, 80, 40) + 10 * CASE}


def shifted(*spans, n_cpgs=400, case=CASE):
    """Dense data in which the cases are shifted over each (first, stop, shift)."""
    block = studies.dense(np.random.default_rng(1), n_cpgs, len(case))
    for first, stop, shift in spans:
        block.values[first:stop, case] += shift
    return block


def spans(block, design=None, **options):
    called = studies.calls(block, design or studies.design(CASE), **options)
    return np.column_stack(locate(block.sites, called)).tolist()


def test_it_keeps_the_plugin_contract():
    assert not any(check_engine("mmcmcbayes").values())


@pytest.mark.parametrize("roles", [{}, {"covariates": AGE}, {"subject": np.arange(40) // 3}])
def test_swapping_the_groups_changes_only_the_signs(roles):
    block = shifted((20, 30, 1), (100, 104, -2), (200, 260, 0.7))
    block.values[np.random.default_rng(2).random(block.values.shape) < 0.05] = np.nan
    case = CASE & (np.arange(40) > 8)
    one, other = (studies.regions(block, studies.design(each, **roles)) for each in (case, ~case))
    assert one["significant"].any()
    other = other.assign(effect=-other["effect"], delta_beta=-other["delta_beta"], sd_ratio=1 / other["sd_ratio"])
    pd.testing.assert_frame_equal(one, other, rtol=1e-6, atol=0)


def test_order_of_samples_does_not_matter_even_with_ties_and_holes():
    rng = np.random.default_rng(3)
    block = studies.sequenced(shifted((20, 40, 2)), rng, np.full(40, 8))
    design, order = studies.design(CASE, AGE), rng.permutation(40)
    sheet = pd.DataFrame(design.sheet.columns).iloc[order]
    expected = studies.regions(block, design)
    assert expected["significant"].any()
    found = studies.regions(
        replace(block, values=block.values[:, order], coverage=block.coverage[:, order]),
        epiloom.make_design(sheet, phenotype="group", baseline="control", covariates="age"),
    )
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=0)


def test_regions_end_at_reversals_and_gaps_and_span_holes():
    assert spans(shifted((50, 60, 3), (60, 75, -3))) == [[50, 60], [60, 75]]
    assert spans(shifted((50, 60, 3), (62, 70, 3))) == [[50, 70]]
    assert spans(shifted((100, 2100, 3), n_cpgs=2200)) == [[100, 2100]]
    block = shifted((50, 70, 3))
    block.sites.loc[60:, "pos"] += 1000
    assert spans(block) == [[50, 60], [60, 70]]
    assert spans(block, gap=1050) == [[50, 70]]
    assert spans(block, min_cpgs=11) == []


def test_effect_is_the_adjusted_difference_among_the_measured_samples():
    block = shifted((50, 60, 3))
    block.values[:] += 0.05 * AGE["age"]
    block.values[40:70, :3] = np.nan
    (row,) = studies.calls(block, studies.design(CASE, AGE)).itertuples()
    x = np.column_stack([CASE, np.ones(40), AGE["age"]])[3:]
    assert row.effect == pytest.approx(np.linalg.lstsq(x, block.m()[50:60, 3:].mean(axis=0))[0][0])
    assert row.delta_beta == pytest.approx(np.linalg.lstsq(x, block.beta()[50:60, 3:].mean(axis=0))[0][0])


def test_tied_values_and_a_group_with_holes_are_no_difference():
    rng = np.random.default_rng(5)
    block = shifted(n_cpgs=3000)
    assert spans(replace(block, values=1 - 0.1 * (rng.random((3000, 40)) < 0.05), scale="beta")) == []
    block.values[:1500, np.flatnonzero(CASE)[3:]] = np.nan
    block.values[2000:2100, CASE] = np.nan
    assert spans(block) == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("options", [{}, {"min_cpgs": 1}, {"method": "published", "nburn": 10, "niter": 20}])
@given(st.integers(0, 1000), st.integers(1, 12), st.integers(8, 30), st.sampled_from([0, 0.3, 0.9, 1]), st.booleans())
def test_tiny_sparse_and_constant_data_give_a_table(options, seed, n_cpgs, n_samples, missing, rounded):
    rng = np.random.default_rng(seed)
    case = np.arange(n_samples) % 2 == 1
    block = shifted((0, 5, 4), n_cpgs=n_cpgs, case=case)
    beta = np.where(rng.random(block.values.shape) < missing, np.nan, block.beta().round(0 if rounded else 6))
    table = studies.regions(replace(block, values=beta, scale="beta"), studies.design(case), top=2, **options)
    assert np.isfinite(table.loc[table["status"] == "ok", "effect"]).all()
    assert np.isfinite(table.filter(["log10_bf", "local_fdr"])).all(axis=None)


def test_thousands_of_samples():
    case = np.arange(3000) % 3 == 0
    block = shifted((20, 30, 0.3), n_cpgs=60, case=case)
    assert spans(block, studies.design(case, subject=np.arange(3000) // 2)) == [[20, 30]]


def test_a_tiny_cohort_is_refused_and_a_few_pairs_are_told_that_they_lack_power():
    case = np.arange(8) % 2 == 1
    with pytest.raises(InputError, match="Use --engines sites"):
        studies.regions(shifted(case=case[:6]), studies.design(case[:6]))
    pairs = studies.design(case, subject=np.arange(8) // 2)
    (warning,) = epiloom.analyse("mmcmcbayes", shifted(case=case), pairs).result.warnings
    assert "few regions or none" in warning


@pytest.mark.parametrize(
    ("group", "roles", "message"),
    [
        (["a", "b", "c", "d"] * 10, {"baseline": "a"}, "exactly two levels, but 'group' has 4"),
        (np.arange(40), {}, "exactly two levels, but 'group' is a number"),
        ([0] * 10 + [1] * 30, {"subject": "donor"}, "Level '0' of 'group' has 1 subject"),
        ([0] * 20 + [1] * 20, {"subject": "donor", "covariates": "age,dose"}, "too few subjects"),
    ],
)
def test_designs_that_it_cannot_test_are_refused(group, roles, message):
    donor = np.arange(40) // 10
    sheet = {"sample": np.arange(40), "group": group, "donor": donor, "age": donor**2, "dose": donor**3}
    with pytest.raises(InputError, match=message):
        studies.regions(shifted(), epiloom.make_design(sheet, phenotype="group", **roles))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "published"}, "cannot use --covariates"),
        ({"nburn": 10}, "nburn applies only with --mmcmcbayes.method published"),
        ({"method": "published", "gap": 10}, "gap applies only with"),
        ({"method": "published", "max_stages": 4}, "each of the 4 stages"),
        ({"method": "published", "stage": 4}, "comes after max_stages"),
        ({"method": "published", "priors_case": "0,1,0"}, "sigma2 above 0"),
        ({"method": "published", "thresholds": "0.5,x,1"}, "thresholds"),
        ({"sampler": "pymc"}, r'pip install "\.\[pymc\]"'),
    ],
)
def test_options_that_cannot_work_are_refused(monkeypatch, options, message):
    monkeypatch.setattr(epiloom_mmcmcbayes, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=message):
        studies.regions(shifted(), studies.design(CASE, AGE), **options)


def test_the_report_gives_each_groups_posterior_from_both_samplers():
    block = shifted((50, 60, 3))
    result = epiloom.analyse("mmcmcbayes", block, studies.design(CASE), sampler="pymc", top=1).result
    means = result.tables["posteriors.tsv"].query("parameter == 'mean'").set_index(["sampler", "group"])
    y = block.m()[50:60].mean(axis=0)
    for sampler in ("grid", "pymc"):
        found = means.loc[sampler].loc[["case", "control"], "mean"]
        assert found.tolist() == pytest.approx([y[CASE].mean(), y[~CASE].mean()], abs=0.08)
    assert means.loc["pymc", "r_hat"].between(0.99, 1.01).all() and not result.warnings
    assert len(result.tables["posterior_draws.tsv.gz"]) == 2 * 2 * 2000


def test_a_whole_run_finds_the_simulated_regions(tmp_path):
    cohort = simulate.cohort(6000, 60, altered=0.2)
    epiloom.run(**cohort.write(tmp_path) | {"engines": "mmcmcbayes", "outdir": str(tmp_path / "out"), "blocks": 3})
    regions = pd.read_csv(tmp_path / "out" / "mmcmcbayes" / "regions.tsv", sep="\t")
    called, truth = regions[regions["significant"]], cohort.truth.query("kind == 'mean'")
    assert overlap(called, truth)["region_b"].nunique() >= 0.8 * len(truth) > 0
    summary = epiloom_mmcmcbayes.summarise_regions(regions)
    assert summary["chromosomes"].set_index("chrom")["regions"].to_dict() == called["chrom"].value_counts().to_dict()
    assert summary["measures"].set_index("measure").loc["n_cpgs", "median"] == called["n_cpgs"].median()
    assert "Fitted distributions" in (tmp_path / "out" / "report.html").read_text()
