from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import epiloom
from epiloom_sacoma import SacomaOptions, epiloom_find
from epiloom_sacoma.ward import trees

N = 60


def regions(pattern, roles=None, blank=None, **options):
    """The regions among close CpGs. Those of one letter vary together, a capital the other way; a dot alone."""
    rng = np.random.default_rng(1)
    plate = np.arange(N) % 2
    shared = {"a": rng.normal(size=N), "b": rng.normal(size=N), "p": 2.0 * plate, ".": 0}
    m = np.array([shared[each.lower()] * (-1) ** each.isupper() + rng.normal(0, 0.3, N) for each in pattern])
    if blank is not None:
        m[blank, 0] = np.nan
    block = epiloom.make_block(pd.DataFrame({"chrom": "chr1", "pos": 100 + 30 * np.arange(len(m))}), m, "m")
    design = epiloom.make_design({"sample": range(N), "plate": plate}, **roles or {})
    spans = pd.DataFrame({"first": [0], "stop": [len(m)]})
    return epiloom_find(replace(block, regions=spans), design, SacomaOptions(**options)).to_numpy().tolist()


@given(st.integers(0, 1000), st.integers(3, 14))
def test_trees_agree_with_scipys_ward(seed, n):
    rng = np.random.default_rng(seed)
    first, second = rng.random((2, n * (n - 1) // 2))
    clusters = round(n / 3)
    heights, imbalance = trees(squareform(first), squareform(second), clusters)
    for tenth in (0, 3, 10):
        tree = hierarchy.linkage(np.sqrt((1 - tenth / 10) * first + tenth / 10 * second), "ward")
        merges = [tree[(tree[:, :2] == leaf).any(axis=1), 2][0] for leaf in range(n)]
        np.testing.assert_allclose(heights[tenth], np.square([*merges, tree[-1, 2]]))
        label = hierarchy.fcluster(tree, clusters, "maxclust")
        weight = (label[:, None] == label) / np.bincount(label)[label]
        within = [(squareform(each) * weight).sum() / (2 * each.sum() / n) for each in (first, second)]
        assert imbalance[tenth] == pytest.approx(abs(within[0] - within[1]))


@pytest.mark.parametrize("correlation", ["pearson", "spearman"])
def test_runs_that_vary_together(correlation):
    assert regions("aaaaa", correlation=correlation) == [[0, 5]]
    assert regions("..aaaa..", correlation=correlation) == [[2, 6]]
    assert regions("........", correlation=correlation) == regions("aa") == []


def test_opposite_cpgs_are_joined_only_as_published():
    assert regions("aAaAaA", method="published") == [[0, 6]]
    assert regions("aAaAaA") == []


def test_batches_are_removed_first():
    assert regions("pppp") == [[0, 4]]
    assert regions("pppp", {"batch": ["plate"]}) == []


def test_a_missing_value_drops_its_cpg_only_as_published():
    assert regions("aaaa", blank=0) == [[0, 4]]
    assert regions("aaaa", blank=0, method="published") == [[1, 4]]


def test_a_long_bin_is_cut():
    found = regions("a" * 250)
    assert sum(stop - first for first, stop in found) == 250
    assert max(stop - first for first, stop in found) <= 100
