from unittest import mock

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from epiloom.engines import genes


@given(st.integers(0, 10**6), st.integers(0, 60), st.sampled_from([3, 1000]))
def test_every_test_is_counted_for_its_gene_wherever_blocks_are_cut(seed, cut, most):
    rng = np.random.default_rng(seed)
    q = rng.choice([0.01, 0.02, 0.3, 0.9, np.nan], 60)
    tests = pd.DataFrame({"start": range(60), "contrast": rng.choice(["x", "y"], 60), "p": q, "q": q})
    tests = tests.assign(significant=q < 0.05, gene=pd.array(rng.choice(["A", "B", "C", None], 60), "str"))
    with mock.patch.object(genes, "MAX_HITS", most):
        whole = genes.by_gene(tests)
        blocks = genes.by_gene(pd.concat([genes.by_gene(tests[:cut]), genes.by_gene(tests[cut:])]))
    pd.testing.assert_frame_equal(blocks, whole)
    kept, given = (each.dropna(subset="q").groupby(["gene", "significant"]) for each in (whole, tests))
    assert kept["n_tests"].sum().to_dict() == given.size().to_dict()
    assert kept["q"].min().to_dict() == given["q"].min().to_dict()
    assert whole["significant"].sum() >= min(most, tests["significant"].sum())
