import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from epiloom import InputError
from epiloom_mmcmcbayes import asgn, fit_asgn, sample_asgn


@pytest.mark.parametrize("case", ["normal19", "cancer181", "bimodal38"])
def test_fit_matches_the_reference_integrals(table, case):
    expected = table("bayes/asgn_cases_expected").set_index("case").loc[case]
    fit = fit_asgn(table("bayes/asgn_cases").query("case == @case")["y"])
    assert fit.log_marginal == pytest.approx(expected["log_marginal"], abs=0.02)
    for name, row in fit.summary.iterrows():
        assert row["mean"] == pytest.approx(expected[name], abs=0.02)
        limits = expected[[f"{name}_low", f"{name}_high"]].tolist()
        assert [row["low"], row["high"]] == pytest.approx(limits, abs=0.03 * np.ptp(limits))


@given(st.floats(-9, 9), st.floats(-2, 2), st.floats(0.2, 3))
def test_density_has_the_stated_mass_mean_and_sd(alpha, mean, sd):
    y, step = np.linspace(mean - 10 * sd, mean + 10 * sd, 2001, retstep=True)
    mass = asgn.density(y, alpha, mean, sd) * step
    assert [mass.sum(), mass @ y, mass @ (y - mean) ** 2] == pytest.approx([1, mean, sd**2], abs=1e-6)


@pytest.mark.parametrize(
    "y",
    [
        [0.3, -0.9],
        [0.5, 0.5, 0.5],
        np.repeat([-1.2, 0.1, 1.3], [5, 8, 3]) + np.linspace(0, 0.1, 16),  # a mode for each gap
        np.r_[np.linspace(-0.5, 0, 14), 3.5],
    ],
)
def test_lattice_finds_all_the_mass_of_a_full_grid(y):
    alpha, mean, log_sd = np.ix_(np.arange(-12, 12, 0.2), np.arange(-4, 4, 0.04), np.arange(-2.5, 2, 0.06))
    sd = np.exp(log_sd)
    log = stats.norm.logpdf(alpha, 0, 2) + stats.norm.logpdf(mean, 0, np.sqrt(2) * sd)
    log += stats.invgamma.logpdf(sd**2, 1, scale=0.25) + np.log(2 * sd**2)
    log += sum(np.log(asgn.density(value, alpha, mean, sd) + 1e-300) for value in y)
    assert fit_asgn(y, 0, 1).log_marginal == pytest.approx(logsumexp(log) + np.log(0.2 * 0.04 * 0.06), abs=0.01)


@given(st.integers(0, 1000), st.floats(-50, 50), st.floats(0.01, 100))
def test_fit_follows_a_change_of_units(seed, shift, factor):
    y = np.random.default_rng(seed).exponential(size=25)
    plain, moved = fit_asgn(y), fit_asgn([np.nan, *(shift + factor * y)])
    expected = plain.summary["mean"] * [1, factor, factor] + [0, shift, 0]
    assert moved.summary["mean"].tolist() == pytest.approx(expected.tolist(), rel=1e-4, abs=1e-4)
    assert moved.log_marginal == pytest.approx(plain.log_marginal - 25 * np.log(factor), abs=1e-4)


def test_a_large_sample_recovers_its_distribution():
    grid = np.linspace(-5, 11, 4001)
    truth = asgn.density(grid, 3.0, 3.0, 1.5)
    fit = fit_asgn(np.interp((np.arange(5000) + 0.5) / 5000, np.cumsum(truth) / truth.sum(), grid))
    assert fit.summary["low"].lt([3, 3, 1.5]).all() and fit.summary["high"].gt([3, 3, 1.5]).all()
    assert fit.density(grid) == pytest.approx(truth, abs=0.005)


@pytest.mark.parametrize("arguments", [([],), ([1, np.nan],), ([0.1] * 3,), ([1, 2, np.inf],), ([1e4, 2e4], 0, 1)])
def test_values_that_cannot_be_fitted_are_refused(arguments):
    with pytest.raises(InputError):
        fit_asgn(*arguments)


@pytest.mark.slow
def test_pymc_agrees_on_a_bimodal_sample():
    rng = np.random.default_rng(4)
    y = 5 + rng.normal(np.repeat([-1.0, 1.0], [12, 18]), 0.45)
    fit, sampled = fit_asgn(y), sample_asgn(y)
    assert sampled.log_marginals == pytest.approx([fit.log_marginal] * 2, abs=0.25)
    error = (sampled.summary[list(fit.summary)] - fit.summary).abs().max(axis=1)
    assert (error < 0.05 * (fit.summary["high"] - fit.summary["low"])).all()
    assert sampled.summary["r_hat"].max() < 1.01
