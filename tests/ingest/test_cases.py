"""Inputs in the shape of users' reports against other tools, from the reference data, each with its right answer."""

import json
import shlex

import pandas as pd
import pytest

import epiloom

THREE = {"chr1:138339-138415": 1, "chr1:183271-183346": -1, "chr2:156352-156426": 1}
PLANT = {"Chr1:138308-138372": 1, "Chr1:183010-183090": -1, "Chr2:156310-156377": 1}
FISH = {"chrII:129139-129222": 1, "chrX:156396-156475": -1, "chrXII:120323-120403": 1}
# The CpGs, each significant region's direction, and the first control's mean beta.
ANSWERS = dict.fromkeys(
    [
        "biscuit-bed", "bismark-report-counted-from-zero", "bsseeker-cgmap", "bzip-with-small-blocks",
        "dnmtools-counts", "methbat-pileup", "methylkit-fractions", "methylkit-tabix", "methylpy-allc",
        "pacbio-haplotype-files", "wgbstools-beta",
    ],
    (120, THREE, 0.5585),
) | {
    "plant-chromosome-names-changed": (120, PLANT, 0.5240),
    "plant-contexts-dropped-unreported": (120, {name.lower(): sign for name, sign in PLANT.items()}, 0.5240),
    "roman-numbered-chromosomes": (234, FISH, 0.5409),
}  # fmt: skip


class Case:
    def __init__(self, folder, outdir, monkeypatch, **changed):
        monkeypatch.chdir(folder)
        words = shlex.split((folder / "command").read_text())[2:]
        options = {key.removeprefix("--"): value for key, value in zip(words[::2], words[1::2], strict=True)}
        epiloom.run(**options | changed | {"outdir": outdir, "threads": 1})
        self.record = json.loads((outdir / "run.json").read_text())
        self.regions = pd.read_csv(outdir / "remedy" / "regions.tsv", sep="\t", index_col="region")
        self.samples = pd.read_csv(outdir / "qc" / "samples.tsv", sep="\t", index_col="sample")
        self.significant = self.regions[self.regions["significant"]]

    def left_out(self, word):
        (entry,) = (each for each in self.record["left_out"] if word in each["reason"])
        return entry


@pytest.fixture
def case(reference_data, tmp_path, monkeypatch):
    return lambda name, **changed: Case(reference_data / "cases" / name, tmp_path / "out", monkeypatch, **changed)


@pytest.mark.parametrize("name", ANSWERS)
def test_the_regions_are_found(case, name):
    found, (n_cpgs, regions, mean_beta) = case(name), ANSWERS[name]
    assert found.record["data"]["n_cpgs"] == n_cpgs
    assert (found.significant["effect"] > 0).to_dict() == {region: sign > 0 for region, sign in regions.items()}
    control = "donor_a_hap1" if "haplotype" in name else "ctl_a"
    assert found.samples.loc[control, "mean_beta"] == pytest.approx(mean_beta, abs=0.0005)
    if "contexts" in name:
        assert [found.left_out(context)["count"] for context in ("CHG", "CHH")] == [480, 1088]
    if "roman" in name:
        assert found.record["untested_chromosomes"] == [] and found.samples["predicted_sex"].isna().all()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gencode-gtf-lifted-to-older-build", "lift37.annotation.gtf is for hg19"),
        ("gtf-shares-no-chromosome", "genes.gtf shares no chromosome"),
        ("mask-shares-no-chromosome", "mask.bed shares no chromosome"),
        ("nome-accessibility-coverage", "holds GpC methylation"),
    ],
)
def test_the_input_is_refused(case, name, message):
    with pytest.raises(epiloom.InputError, match=message):
        case(name)


def test_refseqs_genes_annotate_the_regions(case):
    found = case("refseq-gtf-with-accessions").significant.sort_index()
    assert found["gene"].tolist() == ["MADEUPA", "MADEUPB", "MADEUPC"]
    assert found["context"].tolist() == ["promoter", "intron", "exon"]


def test_lambda_shows_the_sample_whose_conversion_failed(case):
    found = case("lambda-spike-in")
    assert found.record["data"]["n_cpgs"] == 120 and found.left_out("spike-in")["count"] == 48
    assert found.samples["conversion"]["case_c"] == pytest.approx(1 - 364 / 1482)
    failed = found.samples[found.samples["status"] != "pass"]
    assert failed.index.tolist() == ["case_c"] and "conversion" in failed["reason"]["case_c"]


def test_tiny_contigs_are_recorded(case):
    entry = case("tiny-contigs-vanish").left_out("too small")
    assert entry["count"] == 5 and "8 in all" in entry["reason"] and "scaffold_a" in entry["names"]


def test_two_arrays_are_noticed(case):
    (warning,) = (each for each in case("matrix-mixes-epic-versions").record["warnings"] if "two sets" in each)
    assert "11 and 13" in warning and "191 probes" in warning


@pytest.mark.parametrize(
    ("name", "array"), [("mouse-array-taken-for-human", "MM285"), ("newer-epic-names-without-suffix", "EPICv2")]
)
def test_the_array_is_told(case, name, array):
    found = case(name)
    assert (found.record["data"]["array"], found.record["data"]["n_cpgs"]) == (array, 101_000)
    assert found.significant.index.tolist() == ["chr1:4010000-4010200"]
