"""The pieces of the default method, each against an independent calculation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from epiloom import Run
from epiloom_mmcmcbayes import calibrated, evidence, fit_asgn, prior, scan
from epiloom_mmcmcbayes.comparison import Comparison, log_shift_factor

seeds = st.integers(0, 10_000)


def comparison(case, covariate=None, subject=None):
    nuisance = np.column_stack([np.ones(len(case)), *([] if covariate is None else [covariate])])
    return Comparison(np.asarray(case, dtype=bool), nuisance, subject)


@pytest.mark.parametrize(("cases", "controls", "null_mean"), [(19, 19, 3.23), (181, 19, 1.95)])
def test_bayes_factor_is_the_ratio_of_marginal_likelihoods(cases, controls, null_mean):
    case = np.arange(cases + controls) < cases
    y = stats.zscore(np.random.default_rng(1).gamma(3, size=len(case)) + case)
    first, second, both = (fit_asgn(values, 0, 1).log_marginal for values in (y[case], y[~case], y))
    found = evidence.log_bayes_factors(y[None], comparison(case))
    assert found == pytest.approx(first + second - both - np.log(null_mean), abs=0.02)


def test_bayes_factor_averages_one_under_the_null():
    y = np.random.default_rng(2).normal(size=(100_000, 6))
    assert np.exp(comparison([0, 0, 0, 1, 1, 1]).log_factor(y)).mean() == pytest.approx(1, abs=0.05)


@given(st.floats(0, 30), st.floats(2, 200), st.floats(1, 500))
def test_the_factor_for_a_shift_is_a_ratio_of_t_densities(t, df, variance):
    expected = stats.t.logpdf(t, df, scale=np.sqrt(1 + variance)) - stats.t.logpdf(t, df)
    assert log_shift_factor(t**2, df, variance) == pytest.approx(expected, abs=1e-8)


def test_outlying_samples_are_no_evidence_wherever_they_fall():
    """Where the groups are alike, a Bayes factor exceeds 1,000 at most once in 1,000 times."""
    rng, case = np.random.default_rng(1), np.arange(60) < 30
    sums = rng.permuted(rng.normal(size=(300, 60)) + 8 * (np.arange(60) < 4), axis=1)
    assert (evidence.log_bayes_factors(sums, comparison(case)) > np.log(1000)).mean() > 0.02
    assert evidence.log_bayes_factors(evidence._without_outliers(sums), comparison(case)).max() < np.log(1000)


def test_the_prior_favours_cpgs_that_vary_together_whatever_the_labels():
    rng, case, offsets = np.random.default_rng(1), np.arange(12) < 6, np.array([0, 3, 500, 520])
    scores = rng.normal(size=(520, 12))
    scores[100:112] += 2 * rng.normal(size=12)
    weights = prior.prior_weights(scores, offsets, comparison(case))
    assert weights[100:112].min() > 5
    assert np.add.reduceat(weights, offsets[:-1]) == pytest.approx(np.diff(offsets))
    assert prior.prior_weights(scores, offsets, comparison(rng.permutation(case))) == pytest.approx(weights)
    assert prior.prior_weights(scores[3:500], np.array([0, 497]), comparison(case)) == pytest.approx(weights[3:500])


@given(seeds)
def test_adjusted_effect_is_that_of_least_squares(seed):
    y, age = np.random.default_rng(seed).normal(size=(2, 15))
    case = np.arange(15) < 6
    expected = sm.OLS(y, np.column_stack([case, np.ones(15), age + case])).fit()
    effect, se = comparison(case, age + case).effect(y[None])
    assert [*effect, *se] == pytest.approx([expected.params[0], expected.bse[0]])


@given(seeds)
def test_pairs_give_the_paired_t_and_visits_the_t_of_subject_means(seed):
    y = np.random.default_rng(seed).normal(size=(1, 24))
    pairs = comparison(np.arange(24) % 2, subject=np.arange(24) // 2)
    expected = stats.ttest_rel(y[0, 1::2], y[0, ::2])
    assert [*np.divide(*pairs.effect(y)), pairs.df] == pytest.approx([expected.statistic, 11])
    visits, means = comparison(np.arange(24) < 9, subject=np.arange(24) // 3), y.reshape(8, 3).mean(axis=1)
    expected = stats.ttest_ind(means[:3], means[3:])
    assert [*np.divide(*visits.effect(y)), visits.df] == pytest.approx([expected.statistic, 6])


@pytest.mark.parametrize("shared", [0, 0.5, 0.95])
@pytest.mark.parametrize("subjects", ["11 00 01 01 1 1 1 0 0 0 0", "111111 111 11 0 0 0 0 0 0", "01 01 011 001 01 1 0"])
def test_related_samples_hold_the_level_at_any_correlation(subjects, shared):
    rng = np.random.default_rng(3)
    case = np.array(list(subjects.replace(" ", ""))) == "1"
    subject = np.repeat(np.arange(len(subjects.split())), [len(each) for each in subjects.split()])
    own, common = rng.normal(size=(2, 40_000, len(case)))
    test = comparison(case, rng.normal(size=len(case)), subject)
    t = np.divide(*test.effect(np.sqrt(1 - shared) * own + np.sqrt(shared) * common[:, subject]))
    assert 0.02 < np.mean(np.abs(t) > stats.t.isf(0.025, test.df)) < 0.055


@given(seeds, st.integers(1, 7))
def test_posterior_is_the_average_over_every_splitting(seed, n):
    factors = np.random.default_rng(seed).normal(2, 4, (n, n))

    def splittings(start, rate):
        if start == n:
            yield 1.0, []
            return
        yield from (((1 - rate) * weight, [0, *rest]) for weight, rest in splittings(start + 1, scan.START))
        for k in range(n - start):
            window = rate * np.exp(scan.LOG_LENGTH_PRIOR[k] + factors[start, k])
            for weight, rest in splittings(start + k + 1, scan.CONTINUE):
                yield window * weight, [1] * (k + 1) + rest

    weights, covered = zip(*splittings(0, scan.START), strict=True)
    inside, _ = scan._posterior(factors, np.zeros((n, n), np.int8))
    assert inside == pytest.approx(np.average(covered, axis=0, weights=weights))


@given(st.lists(st.floats(-5, 400), min_size=1, max_size=30))
def test_q_is_the_mean_local_fdr_of_the_regions_as_good(log10_bf):
    table = calibrated.gather(pd.DataFrame({"log10_bf": log10_bf, "prior_odds": 2.0}), Run(n_cpgs=5000))
    local = table["local_fdr"]
    assert local.tolist() == pytest.approx(1 / (1 + table["prior_odds"] * 10 ** table["log10_bf"].clip(upper=300)))
    whole_genome = min(5000 / sum(2 * 10 ** min(each, 300) for each in log10_bf), 1)
    assert table["q"].tolist() == pytest.approx([max(local[local <= each].mean(), whole_genome) for each in local])
    assert table["significant"].equals((table["q"] <= 0.05) & (local < 0.5))
