import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import epiloom
from epiloom.stats.pvalues import cauchy_combination
from epiloom.stats.regression import regress
from studies import remedy_data as data
from studies.remedy_data import block_of, correlated, design_of, remedy

REGIONS = 10_000


def assert_level(p):
    assert p.notna().mean() > 0.99
    assert (p < 0.05).mean() <= 0.06 and (p < 0.001).mean() <= 0.002


@pytest.mark.parametrize("cases", [0.5, 0.3])
@pytest.mark.parametrize("name", data.REAL)
def test_permuted_real_cohorts_hold_the_level(table, name, cases):
    beta, sizes = data.permuted(*data.real_regions(table, name), REGIONS, np.random.default_rng(1))
    found = remedy(block_of(beta, sizes, "beta"), design_of(np.arange(beta.shape[1]) < round(cases * beta.shape[1])))
    assert_level(found["p_mean"])
    assert_level(found["p_variance"])


@pytest.mark.parametrize("scenario", data.NULLS)
def test_simulated_nulls_hold_the_level(scenario):
    found = remedy(*data.null_simulation(np.random.default_rng(1), scenario, REGIONS))
    assert_level(found["p_mean"])
    if "2.5 times" not in scenario:
        assert_level(found["p_variance"])


@pytest.mark.parametrize(("scenario", "q"), [("DMR", "q_mean"), ("VMR", "q_variance"), ("DVMR", "q")])
@pytest.mark.slow
def test_power_is_that_of_the_paper(scenario, q):
    block, design, altered = data.paper_simulation(np.random.default_rng(1), scenario, 100)
    ours, theirs = (remedy(block, design, method=method)[q] <= 0.05 for method in ("calibrated", "published"))
    assert ours[altered].mean() >= theirs[altered].mean() - 0.05
    assert ours[~altered].sum() <= stats.binom.ppf(0.99, ours.sum(), 0.05)


def test_a_change_in_variance_is_seen_among_cpgs_with_their_own_baselines():
    block, design, altered = data.paper_simulation(np.random.default_rng(1), "baselines", 100)
    assert (remedy(block, design)["q_variance"][altered] <= 0.05).mean() >= 0.95


def test_classes_and_effects_are_those_planted():
    rng, case = np.random.default_rng(1), np.arange(400) < 200
    shift, sd = np.repeat([[0, 1], [1, 1], [0, 2], [-1, 2]], [1700, 100, 100, 100], axis=0).T[..., None, None]
    m = correlated(rng, 2000, 400) * np.where(case, sd, 1) + shift * case
    found = remedy(block_of(m.reshape(-1, 400), 3), design_of(case))
    for first, name, effects in [(1700, "DMR", [1, 0]), (1800, "VMR", [0, 2]), (1900, "DVMR", [-1, 2])]:
        rows = found[first : first + 100]
        assert (rows["class"] == name).mean() >= 0.9
        assert rows[["effect", "variance_effect"]].mean().tolist() == pytest.approx(effects, abs=0.05, rel=0.05)
    for effect, se in ("effect", "se"), ("variance_effect", "variance_se"):
        assert (found[effect] / found[se])[:1700].std() == pytest.approx(1, abs=0.1)
    beta = epiloom.to_beta(m).mean(axis=1)
    np.testing.assert_allclose(found["delta_beta"], beta[:, case].mean(axis=1) - beta[:, ~case].mean(axis=1))
    assert found["class"].notna().equals(found["significant"])


@pytest.mark.parametrize("scale", ["beta", "m"])
def test_a_pure_shift_is_not_classed_as_a_change_in_variance(table, scale):
    beta, sizes = data.real_regions(table, "blood")
    rng, case = np.random.default_rng(1), np.arange(100) < 50
    beta, sizes = data.permuted(beta, sizes, 600, rng)
    inward = case * np.sign(0.5 - beta.mean(axis=1, keepdims=True))
    moved = (
        np.clip(beta + 0.05 * inward, 0, 1) if scale == "beta" else epiloom.to_beta(epiloom.to_m(beta, 0.01) + inward)
    )
    classes = remedy(block_of(moved, sizes, "beta"), design_of(case))["class"].dropna()
    assert len(classes) > 200 and (classes != "DMR").mean() <= 0.05


def test_skewed_values_in_a_smaller_and_more_variable_group_hold_the_level(table):
    beta, sizes = data.permuted(*data.real_regions(table, "oesophagus"), REGIONS, np.random.default_rng(1))
    m, case = epiloom.to_m(beta, 0.01), np.arange(64) < 19
    m = (m - np.nanmean(m, axis=1, keepdims=True)) * np.where(case, np.sqrt(2.5), 1)
    assert (remedy(block_of(m, sizes), design_of(case))["p_mean"] < 0.001).mean() <= 0.0015


@pytest.mark.parametrize("method", ["calibrated", "published"])
@given(seed=st.integers(0, 2**32 - 1))
def test_swapping_the_groups_changes_only_the_signs(method, seed):
    rng = np.random.default_rng(seed)
    m, case = correlated(rng, 20, 30).reshape(-1, 30), np.arange(30) < 12
    m[rng.random(m.shape) < 0.03] = np.nan
    one, other = (remedy(block_of(m, 3), design_of(each), method=method) for each in (case, ~case))
    signed, same = ["effect", "variance_effect", "delta_beta"], ["se", "p_mean", "p_variance"]
    pd.testing.assert_frame_equal(one[signed], -other[signed], atol=1e-6)
    pd.testing.assert_frame_equal(one[same], other[same], rtol=1e-5)


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_a_region_that_cannot_be_fitted_has_a_status_and_no_p(method):
    m, case = correlated(np.random.default_rng(1), 10, 20), np.arange(20) < 10
    m[0], m[1][:, case] = 1.0, np.nan
    found = remedy(block_of(m.reshape(-1, 20), 3), design_of(case), method=method)
    assert found["status"].tolist() == ["constant", "too few samples", *["ok"] * 8]
    assert found["p"].isna().tolist() == [True] * 2 + [False] * 8


@given(st.integers(0, 2**32 - 1))
def test_robust_errors_are_those_of_statsmodels(seed):
    rng = np.random.default_rng(seed)
    x, y = np.column_stack([np.ones(25), np.arange(25) < 8, rng.normal(size=25)]), rng.standard_t(4, (1, 25))
    y[0, rng.integers(25)] = np.nan
    ours, theirs = regress(y, x, np.array([1])), sm.OLS(y[0], x, missing="drop").fit()
    found = [ours.effect[0, 0], ours.se[0, 0], ours.robust_se[0, 0]]
    assert found == pytest.approx([theirs.params[1], theirs.bse[1], theirs.HC2_se[1]])


def test_the_cauchy_combination_keeps_tiny_p_values():
    a, b = np.array([[0.3, 0.01, 1e-300], [0.3, 0.8, 0.5]])
    textbook = stats.cauchy.sf((stats.cauchy.isf(a[:2]) + stats.cauchy.isf(b[:2])) / 2)
    np.testing.assert_allclose(cauchy_combination(a, b), [*textbook, 2e-300])
