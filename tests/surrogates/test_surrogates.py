from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import epiloom
from epiloom import InputError, simulate
from studies.cohort_analyses import calls, hidden_batch, probe_block, with_surrogates


def variables(block, design, **options):
    return epiloom.analyse("surrogates", block, design, **options).result.tables["samples.tsv"].iloc[:, 1:].to_numpy()


@pytest.mark.parametrize("count", [5, 29])
def test_the_published_method_gives_svas_vectors(table, count):
    sheet = table("arrays/blood_gse42861_variable_samples")
    block = probe_block(table("arrays/blood_gse42861_variable_beta", index_col=0)[sheet["sample"]])
    design = epiloom.make_design(sheet, phenotype="group", baseline="RA", covariates=["age", "sex"])
    known = table("cohort/sva_variables").query("n_sv == @count").pivot(index="sample", columns="sv", values="value")
    found = variables(block, design, method="published", count=count)
    assert np.abs((found * known.loc[sheet["sample"]]).sum()).min() > 0.999


@pytest.mark.parametrize(("n", "runs"), [(12, 8), (100, 3)])
def test_false_calls_fall_to_the_stated_rate(n, runs):
    before, after, power = [], [], []
    for seed in range(runs):
        block, design, _, true = hidden_batch(n, seed)
        for rates, own in ((before, design), (after, with_surrogates(block, design))):
            called = calls(block, own)
            rates.append((called & ~true).sum() / called.sum())
        power.append(called[true].mean())
    assert np.mean(before) > 0.2
    assert np.mean(after) < 0.05 + 2 * stats.sem(after) < 0.1
    assert np.mean(power) > 0.6


def test_neither_the_phenotype_nor_noisy_cases_become_a_factor():
    block, design, _, true = hidden_batch(60, 1, size=0, noise=2)
    called = calls(block, with_surrogates(block, design))
    assert (called & ~true).sum() / called.sum() < 0.1
    assert called[true].sum() > 0.9 * calls(block, design)[true].sum()


def test_pairs_are_no_factors():
    cohort = simulate.cohort(4000, 40, pairs=20, altered=0)
    design = epiloom.make_design(
        cohort.sheet, phenotype="group", baseline="control", covariates=["age", "sex"], subject="subject"
    )
    assert variables(epiloom.make_block(cohort.sites, cohort.beta), design).shape[1] <= 1


def test_blocks_and_missing_values_leave_the_batch():
    block, design, batch, _ = hidden_batch(24, 1)
    block = replace(
        block, values=np.where(np.random.default_rng(1).random(block.values.shape) < 0.05, np.nan, block.values)
    )
    whole = variables(block, design)
    np.testing.assert_array_equal(variables([block.take(slice(1000)), block.take(slice(1000, None))], design), whole)
    rest = np.linalg.lstsq(np.column_stack([design.nuisance, whole]), batch)[1]
    assert rest[0] < 0.02 * (batch**2).sum()


def test_refusals():
    block, design, _, _ = hidden_batch(12, 1, n_cpgs=500)
    with pytest.raises(InputError, match="room for 6"):
        variables(block, design, count=7)
    with pytest.raises(InputError, match="needs 100 CpGs"):
        variables(block.take(slice(50)), design)
