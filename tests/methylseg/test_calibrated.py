"""The default method on real data and on planted PMDs."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from epiloom import analyse, make_design, make_sample
from studies import methylseg_truth as truth
from studies.methylseg_truth import PLANTED, f1, measured, pmds, segment


def planted(seed, depth=30, case="Deep", n_cpgs=150_000):
    rng = np.random.default_rng(seed)
    share, level, background = PLANTED[case]
    sites = truth.genome(rng, n_cpgs)
    known = truth.plant(rng, sites, share, size=5e5)
    return truth.sequence(rng, "s", sites, truth.methylome(rng, sites, known, level, background), depth), known


# The thresholds were chosen on these samples, so this guards against a change and shows nothing more.
REAL = {"h1_chr21_hg18": None, "imr90_chr22_hg38": 0.83, "imr90_chr22_hg18": 0.88, "imr90_chr21_hg18": 0.92}


@pytest.mark.parametrize("name", REAL)
def test_real_sequencing(table, name):
    called = pmds(segment(measured(name, table(f"segmentation/{name}"))))
    if name.startswith("h1"):
        assert called.empty
    else:
        assert f1(called, table("segmentation/alpha_hmm_pmds").query("sample == @name")) >= REAL[name]


@pytest.mark.usefixtures("reference_data")
@pytest.mark.parametrize(("name", "least", "most"), [("cortex", 0, 0), ("colon", 0, 0), ("tumours", 0.75, 1)])
def test_who_has_pmds_among_the_arrays_that_set_the_threshold(name, least, most):
    assert least <= (truth.real_arrays(name)["n_pmds"] > 0).mean() <= most


@pytest.mark.usefixtures("reference_data")
def test_other_normal_arrays_seldom_have_pmds():
    found = pd.concat(map(truth.real_arrays, ["oesophagus", "men"]))
    assert found["candidate_share"].count() == 42
    assert (found["n_pmds"] > 0).mean() <= 0.05


@pytest.mark.usefixtures("reference_data")
def test_no_pmds_are_sought_in_a_thin_selection_of_probes():
    found = truth.real_arrays("selection")
    assert found["candidate_share"].isna().all() and not found["n_pmds"].any()


@pytest.mark.parametrize("seed", range(3))
def test_thresholds_hold_on_methylomes_unlike_those_that_set_them(seed):
    rng = np.random.default_rng(seed)
    sites = truth.genome(rng, 150_000)
    level, background = (rng.uniform(0.35, 0.65), rng.uniform(3, 8)), (rng.uniform(0.82, 0.92), rng.uniform(9, 20))
    depth, known = rng.uniform(8, 40), truth.plant(rng, sites, rng.uniform(0.1, 0.7), size=5e5)
    stray = pd.DataFrame({"chrom": ["chr1"], "start": [5_000_000], "end": [5_150_000]})  # 1% of the genome
    sick, healthy = (
        truth.sequence(rng, "s", sites, truth.methylome(rng, sites, domains, level, background), depth)
        for domains in (known, stray)
    )
    assert f1(pmds(segment(sick)), known) >= 0.97
    assert not (segment(healthy)["raw/{}.bed"]["state"] == "PMD").any()
    assert f1(pmds(segment(healthy, min_share=0)), stray) >= 0.8


@pytest.mark.parametrize("depth", [10, 30])
@pytest.mark.parametrize("case", PLANTED)
def test_planted_pmds(case, depth):
    sample, known = planted(1, depth, case)
    assert len(known) or case.startswith("None")
    assert f1(pmds(segment(sample)), known) >= 0.97


def test_planted_pmds_on_the_real_array(table):
    rng, positions = np.random.default_rng(1), table("arrays/hm450_positions")
    probes = positions[positions["chrom"].isin(["chr1", "chr2"])].sort_values(["chrom", "pos"])
    normal = table("arrays/blood_gse42861_beta").iloc[:, :2].set_axis(["probe", "beta"], axis=1).merge(positions)
    known = truth.plant(rng, probes, 0.4, size=2e6)
    called = pmds(segment(make_sample("s", probes, truth.array_betas(rng, probes, normal, known, 0.3))))
    called, real = truth.inside(probes, called), truth.inside(probes, known)
    assert called[real].mean() > 0.9
    assert called[~real].mean() < 0.05


@pytest.mark.parametrize(("ordinary", "share"), [(0.42, 0), (0.5, 0), (0.42, 0.4), (0.42, 0.75)])
def test_a_tissue_with_many_low_probes_has_pmds_only_where_they_gather(ordinary, share):
    rng = np.random.default_rng(7)
    probes = pd.DataFrame({"chrom": "chr1", "pos": np.cumsum(rng.geometric(1 / 15_000, 15_000))})
    real = truth.inside(probes, truth.plant(rng, probes, share, size=4e6))
    sample = make_sample("s", probes, np.where(rng.random(len(real)) < np.where(real, 0.9, ordinary), 0.5, 0.85))
    called, candidates = (truth.inside(probes, pmds(segment(sample, min_share=least))) for least in (None, 0))
    assert candidates[~real].mean() > 0.04  # so `min_share` alone would pass them
    assert called[~real].mean() <= (candidates[~real].mean() / 2 if share else 0)
    assert called[real].sum() >= 0.95 * real.sum()


def test_islands_are_low_and_the_rest_is_high():
    rng = np.random.default_rng(2)
    sites = truth.genome(rng, 50_000)
    regions = segment(truth.sequence(rng, "s", sites, truth.methylome(rng, sites, truth.plant(rng, sites, 0)), 30))
    regions = regions["{}.bed"]
    assert truth.inside(sites, regions[regions["state"] == "Low"])[sites["island"]].mean() > 0.95
    assert truth.inside(sites, regions[regions["state"] == "High"])[~sites["island"]].mean() > 0.95


def test_a_model_that_never_saw_a_pmd_finds_them():
    stored = analyse("methylseg", [planted(3, case="None")[0]], make_design({"sample": ["s"]})).model
    sample, known = planted(4, case="Shallow")
    assert f1(pmds(segment(sample, stored=stored)), known) >= 0.97


def test_dense_betas_without_coverage_are_not_an_array():
    sample, known = planted(5)
    analysis = analyse("methylseg", [make_sample("s", sample.sites, sample.beta)], make_design({"sample": ["s"]}))
    assert analysis.model.meta["layout"] == "dense"
    assert f1(pmds(analysis.samples["s"].files), known) >= 0.97


@pytest.mark.parametrize(
    ("sex", "inactive", "called"), [("F", True, False), (None, True, False), ("M", True, False), ("M", False, True)]
)
def test_an_inactive_x_is_no_pmd(sex, inactive, called):
    rng = np.random.default_rng(6)
    sites = truth.genome(rng, 20_000, ("chr1", "chrX"))
    beta = truth.methylome(rng, sites, pd.DataFrame({"chrom": ["chrX"], "start": [0], "end": [10**9]}))
    beta[inactive & sites["island"] & (sites["chrom"] == "chrX")] = 0.45
    design = make_design({"sample": ["s"], "sex": [sex]})
    files = analyse("methylseg", [truth.sequence(rng, "s", sites, beta, 30)], design).samples["s"].files
    assert pmds(files)["chrom"].tolist() == ["chrX"] * called
    assert (files["raw/{}.bed"]["state"] == "PMD").any() == called


def test_real_x_chromosomes_of_either_sex_have_no_pmd(table):
    betas = table("arrays/blood_chrx_beta").merge(table("arrays/hm450_positions")[["probe", "chrom", "pos"]])
    sheet = table("arrays/blood_chrx_samples").query("sample != 'GSM1235845'")  # a woman recorded as male
    samples = [make_sample(name, betas, betas[name]) for name in sheet["sample"]]
    found = analyse("methylseg", samples, make_design(sheet)).result.tables["samples.tsv"]
    assert found["pmd_mb"][(sheet["sex"] == "F").to_numpy()].max() == 0
    assert found["pmd_mb"].median() == 0


@given(
    st.integers(0, 10**6),
    st.sampled_from([3, 100, 5000]),
    st.sampled_from(["kmeans", "fixed_rules"]),
    st.sampled_from([0, 10_000, 10**7]),
)
def test_regions_never_overlap_or_bridge_a_gap(seed, spacing, assignment, merge_gap):
    rng = np.random.default_rng(seed)
    gaps = rng.geometric(1 / spacing, 5000) + (rng.random(5000) < 0.001) * rng.integers(10**5, 3 * 10**6, 5000)
    sites = pd.DataFrame({"chrom": "chr1", "pos": np.cumsum(gaps)})
    beta = np.clip(rng.choice([0.05, 0.5, 0.9], 20).repeat(250) + rng.normal(0, 0.15, 5000), 0, 1)
    files = segment(make_sample("s", sites, beta), assignment=assignment, merge_gap=merge_gap, min_pmd_length=300)
    middles = (sites["pos"] - gaps // 2)[gaps > 100_000].to_numpy()[:, None]
    for regions in files["{}.bed"], files["raw/{}.bed"]:
        start, end = regions["start"].to_numpy(), regions["end"].to_numpy()
        assert len(regions)
        assert (start < end).all()
        assert (end[:-1] <= start[1:]).all()
        assert not ((start < middles) & (middles < end)).any()
