"""Cohorts, stored models and whole runs."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import InputError, analyse, make_design, make_sample, simulate
from epiloom.support.store import load_model
from studies import methylseg_truth as truth
from studies.methylseg_truth import f1, pmds, segment

SHARED = pd.DataFrame({"chrom": ["chr1"], "start": [500_000], "end": [1_000_000]})
TUMOURS = pd.DataFrame({"chrom": ["chr2"], "start": [1_200_000], "end": [1_800_000]})
SHEET = {"sample": list("abcdef"), "group": ["normal", "tumour"] * 3, "patient": list("112233")}
DESIGN = make_design(SHEET, phenotype="group", baseline="normal", subject="patient")


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(1)
    sites = truth.genome(rng, 20_000, ("chr1", "chr2"))
    domains = [SHARED, pd.concat([SHARED, TUMOURS])] * 3
    return [
        truth.sequence(rng, name, sites, truth.methylome(rng, sites, own), 25)
        for name, own in zip(SHEET["sample"], domains, strict=True)
    ]


@pytest.fixture(scope="module")
def analysis(samples):
    return analyse("methylseg", samples, DESIGN)


def without(sample, rows):
    return replace(sample, beta=np.where(rows, np.nan, sample.beta).astype(np.float32))


def test_summaries_by_group_and_subject(analysis):
    tables = analysis.result.tables
    assert tables["samples.tsv"]["pmd_mb"].tolist() == pytest.approx([0.5, 1.1] * 3, abs=0.03)
    assert tables["samples.tsv"]["pmd_beta"].tolist() == pytest.approx([0.42] * 6, abs=0.03)
    assert tables["samples.tsv"]["shared_pmd_beta"].tolist() == pytest.approx([0.63, 0.42] * 3, abs=0.04)
    assert f1(analysis.result.domains["PMD"], pd.concat([SHARED, TUMOURS])) > 0.98

    frequency = tables["pmd_frequency.tsv"].set_index(["chrom", "start", "group"])["frequency"].unstack()
    assert frequency.loc[("chr1", 700_000)].tolist() == [1, 1]
    assert frequency.loc[("chr2", 1_500_000)].tolist() == [0, 1]
    assert frequency.sum().tolist() == [5, 11]

    assert tables["subjects.tsv"][["subject", "sample"]].to_numpy().tolist() == [["1", "b"], ["2", "d"], ["3", "f"]]
    for _, only in tables["case_only_pmds.tsv"].groupby("sample"):
        assert len(only) == 1
        assert f1(only, TUMOURS) > 0.98
    assert len(analysis.result.sections) == 5


def test_a_pmd_is_not_the_cases_own_where_the_control_has_no_data(samples):
    blind = without(samples[0], samples[0].sites["chrom"] == "chr2")
    subjects = analyse("methylseg", [blind, *samples[1:]], DESIGN).result.tables["subjects.tsv"]
    assert subjects["case_only_mb"].tolist() == pytest.approx([0, 0.6, 0.6], abs=0.02)


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_the_model_ignores_order_and_names(samples, method):
    renamed = [replace(sample, name=name) for sample, name in zip(samples[::-1], SHEET["sample"], strict=True)]
    one, other = (analyse("methylseg", each, DESIGN, method=method).model for each in (samples, renamed))
    np.testing.assert_array_equal(one.arrays["centres"], other.arrays["centres"])


def test_each_sample_has_an_equal_share_of_the_pool(samples):
    halved = without(samples[0], np.arange(len(samples[0].beta)) % 2)
    sizes = [analyse("methylseg", each, DESIGN).model.meta["n_rows"] for each in (samples, [halved, *samples[1:]])]
    assert sizes[0] == sizes[1] == pytest.approx(50_000, abs=12)


def test_a_stored_model_must_suit_the_run(samples, analysis):
    with pytest.raises(InputError, match=r"trained with --methylseg\.method calibrated"):
        segment(samples[0], stored=analysis.model, method="published")
    with pytest.raises(InputError, match=r"--methylseg\.windows 500,40000,450000"):
        segment(samples[0], stored=analysis.model, windows="1000,2000")
    with pytest.raises(InputError, match="newer Epiloom"):
        segment(samples[0], stored=replace(analysis.model, version=2))
    with pytest.raises(InputError, match="too sparse"):
        segment(without(samples[0], np.arange(len(samples[0].beta)) % 60), stored=analysis.model)


def test_version_1_of_the_model_still_opens(samples):
    stored = load_model(Path(__file__).with_name("model_v1"), "methylseg")
    files = segment(samples[0], stored=stored)
    assert stored.version == 1
    assert f1(pmds(files), SHARED) > 0.98
    assert (files["{}.bed"]["state"] == "Low").sum() > 20


def test_a_model_without_a_least_share_gives_its_old_numbers_and_says_so():
    rng = np.random.default_rng(3)
    sites, stray = truth.genome(rng, 100_000), SHARED.assign(end=650_000)
    sample = truth.sequence(rng, "s", sites, truth.methylome(rng, sites, stray), 25)
    stored = load_model(Path(__file__).with_name("model_v1"), "methylseg")
    analysis = analyse("methylseg", [sample], make_design({"sample": ["s"]}), stored=stored)
    assert f1(pmds(analysis.samples["s"].files), stray) > 0.9
    assert "--methylseg.min_share" in analysis.result.warnings[0]
    assert pmds(segment(sample, stored=stored, min_share=0.02)).empty


@pytest.mark.parametrize("method", ["calibrated", "published"])
def test_a_failed_sample_is_listed_and_spoils_no_other(samples, method):
    result = analyse("methylseg", [without(samples[0], True), *samples[1:]], DESIGN, method=method).result
    assert result.tables["samples.tsv"]["pmd_mb"].isna().tolist() == [True] + [False] * 5
    assert result.tables["subjects.tsv"]["sample"].tolist() == ["d", "f"]
    assert "'a': no CpG passes the filters" in result.warnings[0]


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("method", ["calibrated", "published"])
@pytest.mark.parametrize("assignment", ["kmeans", "rules"])
@pytest.mark.parametrize("spacing", [300, 30_000])
def test_constant_values_and_chromosomes_of_one_cpg(method, assignment, spacing):
    sites = pd.DataFrame({"chrom": ["1"] * 30 + ["2", "X", "scaffold"], "pos": 1 + spacing * np.arange(33)})
    regions = segment(make_sample("s", sites, np.full(33, 0.9)), method=method, assignment=assignment)["{}.bed"]
    assert regions[["chrom", "state"]].to_numpy().tolist() == [["chr1", "High"]]


def test_too_little_to_train_on(samples):
    with pytest.raises(InputError, match="fewer than 500 reads"):
        segment(samples[0], min_coverage=500)


@pytest.mark.parametrize(
    "options", [{"low_beta": 0.8}, {"windows": "500,500"}, {"windows": "40kb"}, {"cutoffs": "0.3,0.7"}]
)
def test_bad_options(samples, options):
    with pytest.raises(InputError, match=next(iter(options))):
        segment(samples[0], **options)


def test_a_large_cohorts_figures_share_their_room(monkeypatch):
    monkeypatch.setattr("epiloom_methylseg.sample.IN_FULL", 2)

    def size(n_samples):
        cohort = simulate.cohort(2000, n_samples, domains=True)
        samples = [make_sample(name, cohort.sites, cohort.beta[:, i]) for i, name in enumerate(cohort.sheet["sample"])]
        result = analyse("methylseg", samples, make_design(cohort.sheet, phenotype="group", baseline="control")).result
        return sum(len(section.model_dump_json()) for section in result.sections)

    assert size(32) < 1.5 * size(16)


def test_a_run_and_a_later_one_with_its_model(tmp_path):
    cohort = simulate.cohort(8000, 6, domains=True, pairs=3)
    options = cohort.write(tmp_path) | {"engines": "methylseg", "subject": "subject"}
    first = epiloom.run(**options, outdir=tmp_path / "first", methylseg={"write_cpgs": True}).outdir / "methylseg"
    bed = pd.read_csv(
        first / "S1.bed", sep="\t", names=["chrom", "start", "end", "state", "score", "strand", "a", "b", "rgb"]
    )
    assert f1(bed[bed["state"] == "PMD"], cohort.truth.query("kind == 'PMD'")) > 0.9
    assert bed.groupby("state")["rgb"].unique().map(len).eq(1).all()
    assert bed["rgb"].str.fullmatch(r"\d+,\d+,\d+").all()
    assert {"beta", "mean_500bp", "label", "state"} <= set(pd.read_csv(first / "cpgs/S1.tsv.gz", sep="\t"))

    cohort.sheet.head(2).to_csv(options["input"], index=False)
    later = epiloom.run(**options, outdir=tmp_path / "later", methylseg={"model": str(first / "model")}).outdir
    for name in "S1.bed", "raw/S2.bed", "model":
        assert (later / "methylseg" / name).read_bytes() == (first / name).read_bytes()
