"""The default method, on simulated truth and on real data with shuffled labels."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import InputError, simulate
from epiloom.intervals import runs
from epiloom.runtime.calibration import calibrate
from epiloom.runtime.calibration_cohorts import mixed_tissue
from studies import sites_studies as studies
from studies.cohorts import reference_cohort

TABLES = ["sites.tsv.gz", "regions.tsv"]


def tables(block, design, **options):
    found = epiloom.analyse("sites", block, design, **options).result.tables
    return [found[name] for name in TABLES]


def noise(rng, cpgs, samples, spacing=60):
    sites = pd.DataFrame({"chrom": "chr1", "pos": 1 + spacing * np.arange(cpgs)})
    return epiloom.make_block(sites, rng.normal(size=(cpgs, samples)) * rng.lognormal(-1, 0.3, (cpgs, 1)), "m")


def reads(rng, beta, depths):
    coverage = rng.poisson(depths, beta.shape).astype(np.uint16)
    fractions = rng.binomial(coverage, beta) / np.where(coverage, coverage, np.nan)
    return replace(noise(rng, len(beta), 1), values=fractions.astype(np.float32), scale="beta", coverage=coverage)


def test_planted_regions_are_found_with_few_false_calls():
    block, design, truth = studies.shifted(mixed_tissue(seed=5), 100, 100, 0.8, np.random.default_rng(1))
    found, planted, false, calls = studies.tally(block, tables(block, design)[1].query("significant"), truth)
    assert found >= 0.9 * planted and false <= 0.05 * calls


def test_one_long_cluster_gives_a_region_for_each_effect_with_its_size():
    block, design = noise(np.random.default_rng(2), 3000, 12), studies.two_groups(12)
    first = np.array([100, 115, 1500, 2940])
    stop, shifts = first + np.array([6, 8, 32, 60]), [2, -2, 1, 1]
    for a, b, shift in zip(first, stop, shifts, strict=True):
        block.values[a:b] += shift * design.group
    regions = tables(block, design)[1].query("q < 0.01")
    assert (studies.overlaps(block, regions, (first, stop)) == np.eye(4)).all()
    np.testing.assert_allclose(regions["effect"], shifts, rtol=0.3)


def test_a_small_group_that_varies_more_is_no_difference():
    block = noise(np.random.default_rng(3), 30_000, 64, spacing=2000)
    block.values[:, :4] *= 3
    design = epiloom.make_design({"sample": list(range(64)), "case": [1] * 4 + [0] * 60}, phenotype="case")
    ours, limmas = (tables(block, design, method=method)[0] for method in ("calibrated", "published"))
    assert (ours["p"] < 0.001).mean() < 0.0015 and not ours["significant"].any()
    assert limmas["significant"].sum() > 1000


def test_variants_that_split_three_against_three_by_chance_are_not_called():
    rng = np.random.default_rng(4)
    block, design = noise(rng, 6000, 6, spacing=2000), studies.two_groups(6)
    block.values[:600] += 8 * rng.integers(0, 2, (600, 6))
    ours, limmas = (tables(block, design, method=method)[0] for method in ("calibrated", "published"))
    assert not ours["significant"].any() and limmas["significant"].sum() > 5
    block.values[1000:2000] += 8 * design.group
    assert tables(block, design)[0]["significant"][1000:2000].mean() > 0.95


def test_depth_that_follows_the_groups_is_no_difference():
    rng = np.random.default_rng(5)
    beta = np.repeat(rng.choice([0.02, 0.1, 0.5, 0.95], 8000)[:, None], 18, axis=1)
    sites, regions = tables(reads(rng, beta, [40] * 9 + [4] * 9), studies.two_groups(18))
    assert (sites["p"] < 0.001).mean() < 0.0015 and 0.02 < (sites["p"] < 0.05).mean() < 0.06
    assert not sites["significant"].any() and not regions["significant"].any()


def test_few_reads_do_not_shrink_the_difference_in_beta():
    rng, design = np.random.default_rng(6), studies.two_groups(8)
    beta = np.full((2000, 8), 0.08)
    beta[500:600] += 0.85 * design.group
    sites, regions = tables(reads(rng, beta, [6] * 7 + [1]), design)
    assert sites["delta_beta"][500:600].mean() == pytest.approx(0.85, abs=0.03)
    assert regions.nsmallest(1, "p")["delta_beta"].item() == pytest.approx(0.85, abs=0.03)


@pytest.mark.parametrize("kind", ["three levels", "pairs", "small", "reads"])
def test_blocks_and_the_order_of_the_sheet_change_nothing(kind):
    rng, n = np.random.default_rng(7), 6 if kind in ("small", "reads") else 30
    cohort = simulate.cohort(1500, n, 7, altered=0.2, effect=2, missing=0.02, pairs=15 * (kind == "pairs"))
    block = epiloom.make_block(cohort.sites, cohort.beta)
    if kind == "reads":
        block = replace(reads(rng, np.nan_to_num(block.beta()), 8), sites=block.sites)
    sheet, roles = cohort.sheet, {"phenotype": "group", "baseline": "control"}
    if kind == "three levels":
        sheet = sheet.assign(group=sheet["group"].mask(np.arange(n) % 3 == 0, "other"))
    roles |= {"subject": "subject"} if kind == "pairs" else {}
    order, starts = rng.permutation(n), runs(block.sites, 1000)[0]
    coverage = None if block.coverage is None else block.coverage[:, order]
    other = replace(block, values=block.values[:, order], coverage=coverage)
    pieces = [other.take(rows) for rows in np.split(np.arange(len(block.sites)), starts[[1, 200]])]
    found = tables(block, epiloom.make_design(sheet, **roles))
    for ours, again in zip(found, tables(pieces, epiloom.make_design(sheet.iloc[order], **roles)), strict=True):
        pd.testing.assert_frame_equal(ours, again, rtol=1e-7, check_dtype=False, check_categorical=False)


def test_cpgs_that_cannot_be_tested_say_why():
    block, design = noise(np.random.default_rng(8), 40, 8), studies.two_groups(8)
    block.values[0], block.values[1], block.values[2, 4:], block.values[3, 5:] = 1.7, np.nan, np.nan, np.nan
    sites = tables(block, design)[0]
    assert sites["status"][:5].tolist() == ["constant", *["too few samples"] * 3, "ok"]
    assert sites["n"][:5].tolist() == [8, 0, 4, 5, 8]
    assert sites.loc[:3, ["effect", "se", "p", "q"]].isna().all(axis=None)


@pytest.mark.parametrize("rows", [[], [0], [0, 39]])
def test_scattered_cpgs_give_the_same_columns_and_no_region(rows):
    block, design = noise(np.random.default_rng(9), 40, 8), studies.two_groups(8)
    few, whole = tables(block.take(np.array(rows, int)), design), tables(block, design)
    assert [list(each) for each in few] == [list(each) for each in whole]
    assert (len(few[0]), len(few[1])) == (len(rows), 0)


def test_published_refuses_subjects_that_are_not_pairs():
    sheet = {"sample": list(range(12)), "case": np.arange(12) // 6, "person": np.arange(12) // 2}
    design = epiloom.make_design(sheet, phenotype="case", subject="person")
    with pytest.raises(InputError, match="only for pairs"):
        tables(noise(np.random.default_rng(10), 40, 12), design, method="published")


def test_error_rates_hold_on_real_cortex(table):
    block = replace(reference_cohort(table, "real")[0], clip=0.01).take(slice(0, 2500))
    rates = calibrate("sites", block, cells=["extreme value", "pairs"], null_runs=6, planted_runs=1)
    assert set(rates["verdict"]) == {"holds"} and set(rates["table"]) == set(TABLES)
    assert rates.query("cell == 'pairs'")["power"].min() > 0.8


def test_the_report_shows_the_best_cpgs_and_all_three_plots():
    block, design = noise(np.random.default_rng(11), 9000, 20, spacing=2000), studies.two_groups(20)
    block.values[4321] += 5 * design.group
    result = epiloom.analyse("sites", [block.take(slice(0, 4000)), block.take(slice(4000, None))], design).result
    top, (manhattan, volcano, qq) = result.sections[0].content[0], result.sections[1].content
    assert top.columns["CpG"][0] == f"chr1:{block.sites['pos'][4321]}"
    np.testing.assert_allclose(np.concatenate([each.y for each in top.details[0][0].series]), block.beta()[4321])
    best = -np.log10(result.tables["sites.tsv.gz"]["p"].min())
    assert [max(max(each.y) for each in plot.series) for plot in (manhattan, volcano, qq)] == pytest.approx([best] * 3)
    assert float(qq.title.rpartition(" ")[2]) == pytest.approx(1, abs=0.06)


def test_long_clusters_with_no_effect_do_not_look_inflated():
    regions = tables(noise(np.random.default_rng(8), 200_000, 20), studies.two_groups(20))[1]
    assert regions["p"].median() > 0.5 and (regions["p"] < 0.05).mean() < 0.06


def test_variants_among_noisy_reads_keep_the_far_tail():
    rng = np.random.default_rng(9)
    beta = np.full((150_000, 24), 0.5)
    beta[::25] = rng.choice([0.25, 0.75], (6_000, 24))
    sites = tables(replace(reads(rng, beta, 10), sites=noise(rng, len(beta), 1, 2000).sites), studies.two_groups(24))[0]
    assert (sites["p"] < 1e-4).mean() < 1.5e-4
