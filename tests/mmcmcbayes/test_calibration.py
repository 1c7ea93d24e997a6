"""Quick versions of the benchmark's studies."""

import numpy as np
import pytest

from studies import mmcmcbayes_studies as studies


@pytest.fixture(scope="module")
def cohorts(table):
    return studies.esophagus(table), studies.cortex(table)


@pytest.mark.parametrize("name", studies.NULLS)
def test_null_designs_give_a_call_in_at_most_one_run_of_twenty(cohorts, name):
    rng = np.random.default_rng(1)
    assert sum(len(studies.calls(*studies.NULLS[name](*cohorts, rng))) > 0 for _ in range(20)) <= 1


@pytest.mark.parametrize(("cohort", "runs"), [("real", 100), ("dense", 10)])
def test_the_papers_spike_ins_are_found_to_their_boundaries(cohorts, cohort, runs):
    rng = np.random.default_rng(1)
    block = cohorts[0] if cohort == "real" else studies.dense(rng, 3000, 38)
    found = studies.recovery(studies.spiked(*studies.permuted(block, rng, 19, 19), rng) for _ in range(runs))
    assert found["sensitivity"] >= 0.95 and found["fdr"] <= 0.05 and found["boundary"] <= 1


@pytest.mark.parametrize("name", studies.ALTERNATIVES)
def test_other_designs_keep_their_power(name):
    rng = np.random.default_rng(1)
    found = studies.recovery(studies.ALTERNATIVES[name](rng) for _ in range(4))
    assert found["sensitivity"] >= (0.6 if name == "6 v 6" else 0.8) and found["fdr"] <= 0.1
