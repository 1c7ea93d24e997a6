"""Weights, read counts and capped exposures, each against an independent calculation or simulated truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

import epiloom
from epiloom.stats.leverage import cap_exposure
from epiloom.stats.regions import count_means, regress_regions
from epiloom.stats.regression import batches, regress
from epiloom.stats.thinning import depth_matched, matched_regions
from studies.remedy_data import block_of, design_of, remedy

seeds = st.integers(0, 2**32 - 1)
CASE = np.arange(12) % 2 == 1


def counted(rng, m, depth, cpgs=6):
    """Reads for regions by samples of true M-values."""
    beta = epiloom.to_beta(np.repeat(m, cpgs, axis=0))
    reads = rng.poisson(depth, beta.shape)
    fractions = rng.binomial(reads, beta) / np.where(reads, reads, np.nan)
    return replace(block_of(fractions, cpgs, "beta"), coverage=reads.astype(np.uint16))


@given(seeds)
def test_weights_give_the_fit_of_statsmodels(seed):
    rng = np.random.default_rng(seed)
    x, y = np.column_stack([np.ones(12), CASE, rng.normal(size=12)]), rng.normal(size=(1, 12))
    weights = rng.gamma(3, 1 / 3, y.shape)
    ours, theirs = regress(y, x, np.array([1]), weights=weights), sm.WLS(y[0], x, weights[0]).fit()
    found = [ours.effect[0, 0], ours.se[0, 0], ours.robust_se[0, 0]]
    assert found == pytest.approx([theirs.params[1], theirs.bse[1], theirs.HC2_se[1]])


@given(seeds)
def test_weights_and_subjects_give_generalised_least_squares(seed):
    rng, subject = np.random.default_rng(seed), np.arange(12) // 2
    x, y = np.column_stack([np.ones(12), CASE]), rng.normal(size=(1, 12)) + 2 * rng.normal(size=6)[subject]
    weights = rng.gamma(3, 1 / 3, y.shape)
    rho = next(batches(y, x, subject, weights)).correlation.item()
    covariance = np.diag((1 - rho) / weights[0]) + rho * block_diag(*np.ones((6, 2, 2)))
    expected = sm.GLS(y[0], x, covariance).fit().params[1]
    assert regress(y, x, np.array([1]), subject, weights).effect.item() == pytest.approx(expected)


@pytest.mark.parametrize("level", [-4, 0, 2])
def test_depth_does_not_move_a_regions_mean(level):
    block = counted(np.random.default_rng(1), np.full((4000, 12), level), np.where(CASE, 3, 40))
    y, noise = count_means(block)
    p = remedy(block, design_of(CASE))["p_mean"]
    assert (p < 0.05).mean() <= 0.06 and (p < 0.001).mean() <= 0.002
    assert np.nanvar(y[:, CASE]) == pytest.approx(np.nanmean(noise[:, CASE]), rel=0.2)


def test_a_poor_library_costs_no_more_than_its_absence():
    rng = np.random.default_rng(1)
    block = counted(rng, rng.normal(0, 0.2, (3000, 12)) + 0.5 * CASE, np.where(np.arange(12) == 0, 1, 40))
    whole = regress_regions(block, design_of(CASE)).effect
    without = regress_regions(
        replace(block, values=block.values[:, 1:], coverage=block.coverage[:, 1:]), design_of(CASE[1:])
    )
    assert whole.mean() == pytest.approx(0.5, abs=0.03)
    assert whole.std() <= 1.02 * without.effect.std()


def test_the_difference_in_beta_is_the_plain_one(reference_data, tmp_path):
    case = reference_data / "cases" / "low-depth-shrinks-delta-beta"
    options = {"genome": "hg38", "engines": "remedy", "phenotype": "group", "baseline": "control"}
    epiloom.run(input=case / "samples.csv", regions=case / "regions.bed", outdir=tmp_path, **options)
    called = pd.read_csv(tmp_path / "remedy" / "regions.tsv", sep="\t").query("significant").set_index("name")
    expected = {"target_c": 0.8542, "target_h": -0.7986, "target_o": 0.8403}
    assert called["delta_beta"].to_dict() == pytest.approx(expected, abs=0.0005)


@given(seeds)
def test_a_capped_exposure_keeps_its_effect_per_unit(seed):
    rng = np.random.default_rng(seed)
    exposure, age = np.append(rng.lognormal(size=59), 100), rng.normal(size=60)
    capped = cap_exposure(design_of(exposure, age=age))
    assert np.ptp(capped.x[:, 1]) / capped.x[:, 1].std() < 0.8 * np.ptp(exposure) / exposure.std()
    assert sm.OLS(0.3 * exposure + age, capped.x).fit().params[1] == pytest.approx(0.3)


def test_groups_and_ordinary_quantities_are_not_capped():
    for phenotype in np.arange(64) < 4, np.arange(64) % 7, np.random.default_rng(1).normal(size=64):
        design = design_of(phenotype)
        assert cap_exposure(design) is design


def test_a_shallow_cohort_keeps_half_of_each_group_when_depths_are_matched():
    block = counted(np.random.default_rng(1), np.zeros((50, 12)), np.where(CASE, 3, 30))
    assert (~np.isnan(depth_matched(block, design_of(CASE), 1).values)).mean() > 0.5


def test_one_poor_library_does_not_hide_a_change_in_variance():
    rng, case = np.random.default_rng(1), np.arange(80) % 2 == 1
    m = rng.normal(0, np.where(case, 1.2, 0.4), (300, 80))
    sound, poor = (counted(rng, m, np.where(np.arange(80), 30, depth)) for depth in (30, 8))
    left = ~np.isnan(matched_regions(poor, design_of(case), 1))
    assert left[:, 0].mean() < 0.02 and left[:, 1:].mean() > 0.95
    before, after = ((remedy(each, design_of(case))["q_variance"] <= 0.05).mean() for each in (sound, poor))
    assert before > 0.5 and after > before - 0.05
