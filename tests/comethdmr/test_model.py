"""The fits, against R's answers and against REML written out with dense matrices."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from statsmodels.tools.numdiff import approx_fprime, approx_hess3

from epiloom_comethdmr.model import MAX_CPGS, fit
from studies.cohorts import reference_cohort


def compare_with_r(block, sheet, answers, model):
    answers = answers[answers["model"] == model]
    columns = [answers["phenotype"].iloc[0], *answers["covariates"].iloc[0].split("+")]
    x = np.column_stack([np.ones(len(sheet)), sheet.assign(sex=sheet["sex"] == "M")[columns]]).astype(float)
    rows = pd.Index(block.sites["probe"]).get_indexer(",".join(answers["probes"]).split(","))
    ours = fit(block.m(rows), np.cumsum([0, *answers["n_cpgs"]]), x, 1, model == "randCoef")
    excess = ours.reml[:, 0] - answers["reml"]
    assert excess.notna().all() and excess.max() < 1e-6
    same = (excess > -1e-4).to_numpy()
    se, df = (1e-4, 1e-3) if model == "simple" else (2e-3, 2e-2)
    np.testing.assert_allclose(ours.effect[same, 0], answers["estimate"][same], rtol=se, atol=1e-7)
    np.testing.assert_allclose(ours.se[same, 0], answers["se"][same], rtol=se)
    np.testing.assert_allclose(ours.df[same, 0], answers["df"][same], rtol=df)
    return same.mean()


@pytest.mark.parametrize("model", ["simple", "randCoef"])
@pytest.mark.parametrize("name", ["real", "syn", "synmiss"])
def test_fits_agree_with_lmertest(table, name, model):
    same_optimum = compare_with_r(*reference_cohort(table, name), table(f"regions/{name}_lmm"), model)
    assert same_optimum >= (1 if model == "simple" else 0.97)


@pytest.mark.parametrize("model", ["simple", "randCoef"])
@pytest.mark.parametrize("number", [1, 2, 4])  # the third has no co-methylated region
def test_the_110_sample_examples_agree_with_lmertest(table, number, model):
    block, sheet = reference_cohort(table, f"real_betas_ex{number}")
    answers = table("regions/realex_lmm")
    answers = answers[answers["probes"].map(lambda probes: set(probes.split(",")) <= set(block.sites["probe"]))]
    assert compare_with_r(block, sheet, answers, model) > 0


def region(rng, k=4, n=24, levels=2, missing=0.0, subject=None):
    group = np.eye(levels)[rng.permutation(n) % levels]
    x = np.column_stack([np.ones(n), group[:, 1:], rng.normal(size=n)])
    m = rng.normal(size=(k, 1)) + rng.uniform(0, 0.6) * rng.normal(size=(k, levels)) @ group.T
    m += rng.uniform(0, 1) * rng.normal(size=n) + 0.5 * rng.normal(size=(k, n))
    if subject is not None:
        m += 0.7 * rng.normal(size=n)[subject]
    return np.where(rng.random(m.shape) < missing, np.nan, m), x


def dense_reml(m, x, contrasts, subject):
    """The criterion and the first contrast's variance as functions of lme4's parameters, residual SD last."""
    cpg, sample = np.nonzero(~np.isnan(m))
    y, x, q = m[cpg, sample], x[sample], contrasts + 1
    groups = [sample] if subject is None else [sample, subject[sample]]

    def evaluate(theta):
        factor = np.zeros((q, q))
        factor[np.tril_indices(q)] = theta[: q * (q + 1) // 2]
        z = x[:, :q] @ factor
        v = np.eye(len(y)) + (z @ z.T) * (cpg[:, None] == cpg)
        v += sum(
            sd**2 * (group[:, None] == group) for sd, group in zip(theta[q * (q + 1) // 2 :], groups, strict=False)
        )
        v *= theta[-1] ** 2
        solved = np.linalg.solve(v, np.column_stack([x, y]))
        information = x.T @ solved[:, :-1]
        beta = np.linalg.solve(information, x.T @ solved[:, -1])
        criterion = np.linalg.slogdet(v)[1] + np.linalg.slogdet(information)[1] + (y - x @ beta) @ solved[:, -1]
        return criterion + (len(y) - x.shape[1]) * np.log(2 * np.pi), beta[1], np.linalg.inv(information)[1, 1]

    return evaluate, np.full(q * (q + 1) // 2 + len(groups) + 1, 0.6)


@pytest.mark.parametrize(
    ("levels", "missing", "subject"),
    [
        (3, 0, None),
        (3, 0.1, None),
        (2, 0, np.arange(24) // 2),
        (2, 0.1, np.arange(24) % 17),
        (3, 0.1, np.arange(24) % 8),
    ],
)
def test_many_levels_and_subjects_agree_with_dense_reml(levels, missing, subject):
    m, x = region(np.random.default_rng(5), k=5, levels=levels, missing=missing, subject=subject)
    evaluate, start = dense_reml(m, x, levels - 1, subject)
    best = optimize.minimize(lambda theta: evaluate(theta)[0], start, method="BFGS", options={"gtol": 1e-6}).x
    criterion, effect, variance = evaluate(best)
    slope = approx_fprime(best, lambda theta: evaluate(theta)[2], centered=True)
    hessian = approx_hess3(best, lambda theta: evaluate(theta)[0], epsilon=1e-3)
    df = variance**2 / (slope @ np.linalg.pinv(hessian, rcond=1e-7) @ slope)
    ours = fit(m, np.array([0, len(m)]), x, levels - 1, True, subject)
    assert ours.reml[0, 0] == pytest.approx(criterion, abs=1e-5)
    assert (ours.effect[0, 0], ours.se[0, 0]) == pytest.approx((effect, variance**0.5), rel=2e-3)
    assert ours.df[0, 0] == pytest.approx(df, rel=2e-2)


@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(2, 3), st.booleans())
def test_the_iterative_fit_finds_the_closed_form(seed, k, levels, slopes):
    m, x = region(np.random.default_rng(seed), k=k, levels=levels)
    offsets = np.array([0, k])
    closed = fit(m, offsets, x, levels - 1, slopes)
    # One more sample, with no values, changes nothing but the route.
    iterated = fit(np.column_stack([m, np.full(k, np.nan)]), offsets, np.vstack([x, x[0]]), levels - 1, slopes)
    np.testing.assert_allclose(iterated.reml, closed.reml, atol=1e-6)
    np.testing.assert_allclose(iterated[:2], closed[:2], rtol=2e-3)
    np.testing.assert_allclose(iterated.df, closed.df, rtol=2e-2)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.1]), st.sampled_from([1e-3, 1e4]))
def test_order_and_units_do_not_matter(seed, missing, unit):
    rng = np.random.default_rng(seed)
    m, x = region(rng, missing=missing)
    order, offsets = rng.permutation(len(x)), np.array([0, len(m)])
    plain = fit(m, offsets, x, 1, True)
    changed = fit(m[::-1, order], offsets, x[order] * [1, unit, 1] + [0, 3 * unit, 0], 1, True)
    np.testing.assert_allclose([changed.effect * unit, changed.se * unit], plain[:2], rtol=1e-3, atol=1e-5)


def test_regions_that_cannot_be_fitted_give_nan_and_spare_the_others():
    good, x = region(np.random.default_rng(1))
    no_cases = np.where(x[:, 1] == 1, np.nan, good)
    m = np.vstack([good[:1], np.zeros_like(good), no_cases, np.full_like(good, np.nan), good])
    se = fit(m, np.array([0, 1, 5, 9, 13, 17]), x, 1, True).se[:, 0]
    assert np.isnan(se).tolist() == [True, True, True, True, False]


def test_a_batch_that_lost_its_only_sample_is_dropped():
    m, x = region(np.random.default_rng(2))
    m[:, 0] = np.nan
    alone = fit(m, np.array([0, 4]), np.column_stack([x, np.arange(24) == 0]), 1, True)
    np.testing.assert_allclose(alone[:3], fit(m, np.array([0, 4]), x, 1, True)[:3], rtol=1e-3)


def test_a_long_region_with_missing_values_is_close_to_its_complete_fit():
    rng = np.random.default_rng(3)
    m, x = region(rng, k=20 * MAX_CPGS)
    offsets = np.array([0, len(m)])
    complete, holed = (
        fit(m, offsets, x, 1, True),
        fit(np.where(rng.random(m.shape) < 0.2, np.nan, m), offsets, x, 1, True),
    )
    assert holed.effect == pytest.approx(complete.effect, abs=0.2 * complete.se[0, 0])
    assert holed.se == pytest.approx(complete.se, rel=0.1)
