"""The many-row least squares against statsmodels, one row at a time."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import epiloom
from epiloom.stats.fdr import benjamini_hochberg, q_from_steps, q_steps
from epiloom_sites.fitting import Model

N = 30


def design_of(rng, phenotype, **roles):
    sheet = {
        "sample": [f"S{i}" for i in range(N)],
        "three": np.resize(list("aabc"), N),
        "visit": np.arange(N) % 2,
        "arm": np.arange(N) // 3 % 2,
        "pair": np.arange(N) // 2,
        "person": np.arange(N) // 3,
        "dose": np.append(rng.normal(size=N - 1), 40),
        "age": rng.normal(size=N),
        "plate": rng.permutation(N) % 3,
    }
    return epiloom.make_design(sheet, phenotype=phenotype, **roles)


@given(st.integers(0, 999), st.integers(0, 9), st.booleans())
def test_gaps_and_weights_give_the_fit_of_statsmodels(seed, gaps, weighted):
    rng = np.random.default_rng(seed)
    design = design_of(rng, "three", baseline="a", covariates="age", batch="plate")
    y, weights = rng.standard_t(4, (1, N)), rng.gamma(2, size=(1, N)) if weighted else np.ones((1, N))
    here = rng.permutation(N) >= gaps
    fit = Model(design).fit(y, weights * here) if weighted else Model(design).fit(np.where(here, y, np.nan))
    theirs = sm.WLS(y[0, here], design.x[here], weights[0, here]).fit()
    se = fit["unit_se"] * np.sqrt(fit["variance"])
    np.testing.assert_allclose(fit["effect"][0], theirs.params[1:3])
    np.testing.assert_allclose(se[0], theirs.bse[1:3])
    np.testing.assert_allclose(fit["df"][0], theirs.df_resid)
    if not weighted:
        np.testing.assert_allclose((se * np.sqrt(fit["ratio"]))[0], theirs.HC2_se[1:3])


def test_a_level_without_values_loses_only_its_own_contrast():
    rng = np.random.default_rng(1)
    design = design_of(rng, "three", baseline="a")
    y = np.where(design.group == 1, np.nan, rng.normal(size=(1, N)))
    effect = Model(design).fit(y)["effect"][0]
    assert np.isnan(effect[0])
    assert effect[1] == pytest.approx(y[0, design.group == 2].mean() - y[0, design.group == 0].mean())


@pytest.mark.parametrize(("phenotype", "subject"), [("visit", "pair"), ("arm", "person")])
def test_subjects_give_the_t_test_of_their_differences_or_means(phenotype, subject):
    rng = np.random.default_rng(2)
    design = design_of(rng, phenotype, subject=subject)
    y = rng.normal(size=N) + 3 * rng.normal(size=N)[design.subject]
    if subject == "pair":
        theirs = sm.OLS(y[1::2] - y[::2], np.ones(N // 2)).fit()
    else:
        theirs = sm.OLS(y.reshape(-1, 3).mean(axis=1), design.x[::3]).fit()
    fit = {name: values[0, 0] for name, values in Model(design).fit(y[None]).items()}
    assert fit["effect"] / fit["unit_se"] / np.sqrt(fit["variance"]) == pytest.approx(theirs.tvalues[-1])
    assert (fit["df"], fit["ratio"], fit["ratio_noise"]) == pytest.approx((theirs.df_resid, 1, 0))


def test_an_extreme_dose_counts_less_and_leaves_the_slope_unbiased():
    design = design_of(np.random.default_rng(3), "dose", covariates="age")
    rows = np.array([design.x @ [1, 0.5, 2], np.arange(N) == N - 1], dtype=float)
    capped, plain = (Model(design, capped=each).fit(rows) for each in (True, False))
    assert capped["effect"][0, 0] == pytest.approx(0.5)
    shares = [(each["effect"][1, 0] / each["unit_se"][1, 0]) ** 2 for each in (capped, plain)]
    assert shares[0] < 0.5 < 0.9 < shares[1]  # of the slope's variance


@given(st.lists(st.sampled_from([1e-300, 1e-9, 0.001, 0.0011, 0.04, 0.3, 0.9, 1.0, np.nan]), max_size=40))
def test_the_steps_give_benjamini_and_hochbergs_q(p):
    p = np.array(p)
    np.testing.assert_allclose(q_from_steps(p, *q_steps(np.sort(p[~np.isnan(p)]))), benjamini_hochberg(p))
