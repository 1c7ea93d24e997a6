import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import epiloom
from epiloom import simulate
from epiloom_enrichment.chance import upper_tails
from studies.cohort_analyses import gene_sets, null_rates, plain_design, probe_tests, region_tests

COLUMNS = ["engine", "contrast", "set", "n_genes", "n_hits", "expected", "p", "q", "significant", "genes"]


def enrich(tests, sets):
    files = {} if sets is None else {"sets": sets}
    return epiloom.analyse("enrichment", {"any": {"sites.tsv.gz": tests}}, plain_design("ab"), files=files).result


@pytest.fixture(scope="module")
def probes(table):
    pairs = table("cohort/enrich_probes")
    return probe_tests(pairs.groupby("probe").agg(gene=("gene", ";".join), planted=("in_planted", "max")))


@given(st.lists(st.lists(st.floats(0.001, 0.9), min_size=1, max_size=12), min_size=1, max_size=6), st.integers(0, 12))
def test_tails_are_poisson_binomial(sets, count):
    hits = np.array([count % (len(each) + 1) for each in sets])
    found = upper_tails(np.concatenate(sets), np.cumsum([0, *map(len, sets)]), hits)
    known = [stats.poisson_binom(each).sf(hit - 1) for each, hit in zip(sets, hits, strict=True)]
    np.testing.assert_allclose(found, known, atol=1e-12)


def test_planted_sets_are_found_as_by_gometh(table, probes):
    found = enrich(probes.assign(significant=probes["planted"] == 1), table("cohort/enrich_sets")).tables["sets.tsv"]
    known = table("cohort/enrich_answers", keep_default_na=False).query("list == 'planted'").set_index("set")
    found = found.set_index("set").loc[known.index]
    assert found["n_genes"].tolist() == known["genes"].tolist()
    assert found["n_hits"].tolist() == known["hits"].tolist()
    planted = found.index.str.startswith("planted")
    assert not found["significant"][~planted].any()
    assert found["significant"][planted & (known["fdr"] < 0.05)].all()


def test_random_probes_enrich_no_sets(probes):
    rng = np.random.default_rng(1)
    assert null_rates(probes, gene_sets(probes, rng, 40), 500, rng, draws=8).max() <= 0.05


def test_random_regions_enrich_no_sets_even_if_large_ones_win():
    rng = np.random.default_rng(1)
    sites = simulate.cohort(40_000, 2).sites
    regions = region_tests(sites)
    rates = null_rates(regions, gene_sets(sites, rng, 40), 200, rng, draws=8, chance=regions["n_cpgs"].to_numpy())
    assert rates.max() <= 0.05


def test_one_probe_in_a_gene_family_is_one_hit():
    family = [f"PCDHG{i}" for i in range(12)]
    tests = probe_tests(pd.DataFrame({"gene": [";".join(family)] * 20 + [f"G{i}" for i in range(500)]}))
    tests.loc[[0, 100, 200], "significant"] = True
    (row,) = (
        enrich(tests, pd.DataFrame({"set": "family", "gene": map(str.lower, family)})).tables["sets.tsv"].itertuples()
    )
    assert (row.n_hits, row.genes.split(";")[0]) == (12, "PCDHG0")
    assert row.p > 0.05


@pytest.mark.parametrize(
    ("change", "genes", "message"),
    [
        ({}, None, "--enrichment.sets"),
        ({}, ["1017", "1018"], "symbols such as G0"),
        ({"gene": None}, ["G1"], "--gtf"),
    ],
)
def test_nothing_to_test_is_explained(change, genes, message):
    tests = probe_tests(pd.DataFrame({"gene": [f"G{i}" for i in range(50)]})).assign(**change)
    result = enrich(tests, genes and pd.DataFrame({"set": "a", "gene": genes}))
    assert list(result.tables["sets.tsv"].columns) == COLUMNS
    assert message in result.warnings[0]


def test_no_hits():
    genes = [f"G{i}" for i in range(50)]
    sets = enrich(probe_tests(pd.DataFrame({"gene": genes})), pd.DataFrame({"set": "a", "gene": genes[:9]})).tables[
        "sets.tsv"
    ]
    assert sets[["n_genes", "n_hits", "p", "significant"]].to_numpy().tolist() == [[9, 0, 1, False]]
