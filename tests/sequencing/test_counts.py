import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import epiloom
from epiloom.ingest.counts import fractions
from epiloom.readers import strands
from epiloom.stats.thinning import thin_counts
from studies.sequenced_pairs import scores


def compared(methylated, coverage):
    """The first half of the samples are the controls."""
    n = coverage.shape[1]
    sites = pd.DataFrame({"chrom": pd.Categorical(["chr1"] * len(coverage)), "pos": 10 + 2 * np.arange(len(coverage))})
    block = epiloom.Block(sites, fractions(methylated, coverage, 5), coverage=coverage.astype(np.uint16))
    design = epiloom.make_design({"sample": range(n), "group": np.arange(n) * 2 // n}, phenotype="group")
    return thin_counts(block, design, 1)


@given(st.integers(5, 50), st.integers(0, 40), st.data())
def test_a_deep_sample_is_its_average_at_the_shallowest_depth(shallow, more, data):
    methylated = data.draw(st.integers(0, shallow + more))
    found = compared(np.array([[0, methylated] * 2]), np.array([[shallow, shallow + more] * 2]))
    drawn = np.arange(shallow + 1)
    chances = stats.hypergeom.pmf(drawn, shallow + more, methylated, shallow)
    expected = chances @ np.log2((drawn + 0.5) / (shallow - drawn + 0.5))
    assert found.values[0].tolist() == pytest.approx([np.log2(0.5 / (shallow + 0.5)), expected] * 2, abs=1e-5)


@pytest.mark.parametrize("beta", [0.05, 0.5, 0.9])
def test_depth_moves_neither_the_mean_nor_the_variance(beta):
    rng = np.random.default_rng(1)
    coverage = rng.poisson(np.repeat([10, 40], 8), (20_000, 16))
    shallow, deep = np.split(compared(rng.binomial(coverage, beta), coverage).m(), 2, axis=1)
    assert np.nanmean(deep) == pytest.approx(np.nanmean(shallow), abs=0.015)
    assert np.nanvar(deep) == pytest.approx(np.nanvar(shallow), rel=0.02)


def test_thinning_keeps_every_cpg():
    coverage = np.array([[9, 9, 4, 4, 9, 9, 9, 9], [9, 4, 4, 4, 9, 9, 9, 9]])
    assert compared(coverage // 2, coverage).sites["pos"].tolist() == [10, 12]


@given(st.lists(st.integers(2, 6), min_size=1, max_size=40), st.integers(0, 2**32 - 1))
def test_pairing_recovers_the_cpgs_that_some_sample_has_whole(gaps, seed):
    sites = np.cumsum(gaps, dtype=np.int32)
    both = np.column_stack([sites, sites + 1]).ravel()
    partial = [both[np.random.default_rng([seed, i]).random(len(both)) < 0.5] for i in range(3)]
    np.testing.assert_array_equal(strands.cpg_sites((pos, False) for pos in [*partial, both]), sites)


@pytest.mark.parametrize("depth", [(10, 10), (30, 30), (10, 20)])
def test_the_region_engines_find_planted_regions_and_little_else(depth):
    found = scores(depth, 3, n_cpgs=40_000, seeds=[1])
    # The number of false calls that an FDR of 0.05 exceeds once in a thousand times.
    assert (found["false"] <= stats.poisson.ppf(0.999, 0.05 * found["calls"].clip(lower=1))).all()
    assert found.loc["remedy", "null variance p"] <= 0.06
    power = found["mean found"] / found["mean planted"]
    assert power["remedy"] > 0.8 and power["comethdmr"] > 0.8 and power["mmcmcbayes"] > 0.6
