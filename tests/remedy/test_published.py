import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from studies.remedy_data import beside_r, block_of, correlated, design_of, remedy


def test_it_agrees_with_r_in_every_kind_of_design(table):
    both = beside_r(table).query("status_r == 'converged'")
    assert {"Sample", "Sample+batch"} <= set(both["random"]) and "synmiss_betas" in set(both["input"])
    for _, rows in both.groupby("random"):
        error = rows[["mean_z_error", "variance_z_error"]].max(axis=1, skipna=False)
        assert (error < 1e-3).mean() >= 0.99 and (error < 0.1).all()


def test_with_equal_variances_the_mean_test_is_a_mixed_models():
    rng, level = np.random.default_rng(1), np.arange(300) % 3
    m = correlated(rng, 1, 300)[0] + np.array([0, 0.5, -0.2])[level]
    found = remedy(block_of(m, 3), design_of(np.array(list("abc"))[level], "a"), method="published")
    long = pd.DataFrame({"m": m.ravel(), "level": np.tile(level, 3), "person": np.tile(np.arange(300), 3)})
    expected = smf.mixedlm("m ~ C(level)", long, groups=long["person"]).fit()
    assert found["effect"].tolist() == pytest.approx(expected.fe_params.tolist()[1:], abs=1e-3)
    assert found["se"].tolist() == pytest.approx(expected.bse_fe.tolist()[1:], rel=0.02)
    assert found["p_mean"].nunique() == 2


def test_covariates_in_the_variance_model_take_up_what_they_drive():
    rng, case = np.random.default_rng(1), np.arange(200) < 100
    age = rng.normal(size=200) + case
    m = 2 + rng.normal(size=(500, 1, 200)) + rng.normal(size=(500, 3, 200)) * np.exp(0.35 * age)
    block, design = block_of(m.reshape(-1, 200), 3), design_of(case, age=age)
    plain, adjusted = (
        (remedy(block, design, method="published", variance_covariates=each)["p_variance"] < 0.05).mean()
        for each in (False, True)
    )
    assert plain > 0.9 and adjusted < 0.08
