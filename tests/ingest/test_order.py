from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import epiloom
from epiloom import simulate
from studies.runs import ENGINES, differing, tables

COHORT = simulate.cohort(3000, 24, altered=0.3, effect=1.5, missing=0.01, domains=True, imprinted=True)


def results(options, folder):
    return tables(epiloom.run(**options, engines=ENGINES, outdir=folder / "results").outdir)


@pytest.fixture(scope="module")
def in_order(tmp_path_factory):
    folder = tmp_path_factory.mktemp("in_order")
    return results(COHORT.write(folder), folder)


@settings(max_examples=3)
@given(st.integers(0, 2**32 - 1))
def test_the_order_of_rows_columns_and_the_sheet_changes_no_table(tmp_path_factory, in_order, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("shuffled")
    rows, columns = map(rng.permutation, COHORT.beta.shape)
    shuffled = replace(
        COHORT, sites=COHORT.sites.iloc[rows], beta=COHORT.beta[rows][:, columns], sheet=COHORT.sheet.iloc[columns]
    )
    options = shuffled.write(folder)
    COHORT.sheet.sample(frac=1, random_state=rng).to_csv(options["input"], index=False)
    COHORT.sites.sample(frac=1, random_state=rng).to_csv(options["manifest"], index=False)
    assert differing(results(options, folder), in_order) == []
