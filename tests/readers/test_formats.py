import gzip

import numpy as np
import pandas as pd
import pytest

import epiloom
from epiloom import simulate
from epiloom.simulate.reads import FORMATS
from studies.runs import differing, tables
from tests.ingesting import ingested, refusal, sheet_of

STUDY = simulate.sequence(6000, 6, depth=(20, 20), altered=0.5)


def written(folder, format):
    return STUDY.write(folder, format) | {"format": format}


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_gives_back_the_counts(tmp_path, format):
    found = ingested(**written(tmp_path, format))
    methylated, coverage = (np.concatenate([part[i].sum(axis=1) for part in STUDY.counts(0)]) for i in (1, 2))
    sites = STUDY.sites[coverage > 0]
    own = found.coverage["S1"].dropna()
    assert own.index.tolist() == list(zip(sites["chrom"], sites["pos"], strict=True))
    np.testing.assert_array_equal(own, coverage[coverage > 0])
    np.testing.assert_array_equal((found.beta["S1"].dropna() * own).round(), methylated[coverage > 0])


def test_the_same_counts_in_each_format_give_the_same_tables(tmp_path):
    first, *others = (
        tables(epiloom.run(**written(tmp_path / each, each), engines="methylseg,remedy", outdir=tmp_path / each).outdir)
        for each in FORMATS
    )
    assert first["remedy/regions.tsv"].count(b"\n") > 20
    assert [name for other in others for name in differing(first, other) if "/" in name] == []


# Each real file's --format, a CpG in it, and that CpG's methylated and all reads as read off its rows.
REAL = {
    "bismark.cov.gz": (None, "chr1", 910856, 1, 1),
    "bismark.CpG_report.txt.gz": (None, "chr1", 910868, 1, 1),
    "encode_rrbs_bedmethyl.bed": (None, "chr12", 10028828, 40, 57),
    "methyldackel_doc_example.bedGraph": (None, "chr1", 25115, 5, 6),
    "methyldackel_merged_doc_example.bedGraph": (None, "chr1", 25115, 5, 6),
    "methylkit.myCpG.txt": (None, "chr21", 9764538, 3, 12),
    "methylseekr.tab": ("methylseekr", "chr22", 23299035, 19, 20),
    "modkit_5mC_5hmC.bed": (None, "chr1", 3000827, 2, 28),
    "modkit_combined_strands.bed.gz": (None, "chr21", 5217431, 47, 97),
    "modkit_stranded_mixed_delimiters.bed": (None, "chr20", 9961067, 11, 33),
}


@pytest.fixture
def real(reference_data, tmp_path):
    return lambda name: sheet_of(tmp_path / "s", "a", file=[reference_data / "segmentation" / "formats" / name])


@pytest.mark.parametrize("name", REAL)
def test_a_real_file(real, name):
    format, chrom, pos, methylated, coverage = REAL[name]
    found = ingested(input=real(name), format=format)
    assert found.coverage.loc[(chrom, pos), "a"] == coverage
    assert found.beta.loc[(chrom, pos), "a"] == pytest.approx(methylated / coverage)


def test_a_real_report_of_all_contexts_gives_its_cpgs_alone(real, reference_data):
    rows = pd.read_csv(reference_data / "segmentation" / "formats" / "bismark.CX_report.txt", sep="\t", header=None)
    reads = rows.loc[rows[5] == "CG", [3, 4]].to_numpy().sum()
    assert ingested(input=real("bismark.CX_report.txt")).coverage["a"].sum() == reads < rows[[3, 4]].to_numpy().sum()


def test_a_layout_that_cannot_be_told_names_the_option(real, tmp_path):
    assert "--format methylseekr" in refusal(input=real("methylseekr.tab"))
    said = refusal(**STUDY.write(tmp_path, "bismark-merged"))
    assert "--format bismark-merged" in said and "--format methyldackel" in said


def coverage_files(folder, **positions):
    for name, each in positions.items():
        (folder / name).write_text("".join(f"chr1\t{pos}\t{pos}\t50\t3\t3\n" for pos in each))
    return sheet_of(folder / "samples.csv", positions, file=list(positions))


def test_strands_are_paired_across_the_cohort(tmp_path):
    found = ingested(input=coverage_files(tmp_path, a=[100, 200, 201, 202, 203], b=[101, 201, 202]))
    assert found.coverage.loc["chr1"].to_dict("index") == {
        100: {"a": 6, "b": 6},
        200: {"a": 12, "b": 6},
        202: {"a": 12, "b": 6},
    }


def test_a_list_of_cpgs_places_a_lone_reverse_strand(tmp_path):
    (tmp_path / "cpgs.bed").write_text("chr1\t99\t101\nchr1\t199\t201\n")
    found = ingested(input=coverage_files(tmp_path, a=[101, 200, 300]), cpg_sites=tmp_path / "cpgs.bed")
    assert found.coverage.loc["chr1"].index.tolist() == [100, 200]
    assert found.left_out("not in --cpg_sites").names == ["chr1:300"]


@pytest.mark.parametrize(("position", "percent"), [("10,000", "25"), ("1e+04", "25,0"), ("10000", "25%")])
def test_numbers_as_a_spreadsheet_shows_them_keep_their_meaning(tmp_path, position, percent):
    (tmp_path / "a").write_text(f"id\tchr1\t{position}\tF\t8\t{percent}\t75\n" * 2)
    found = ingested(input=sheet_of(tmp_path / "s", "a", file=["a"]))
    assert found.beta["a"].to_dict() == {("chr1", 10_000): 0.25}


def test_every_samples_fault_is_reported_at_once(tmp_path):
    options = STUDY.write(tmp_path)
    cut, mistyped = tmp_path / "S1.txt.gz", tmp_path / "S2.txt.gz"
    cut.write_bytes(cut.read_bytes()[:-100])
    lines = gzip.decompress(mistyped.read_bytes()).splitlines()
    mistyped.write_bytes(b"\n".join([*lines[:500], b"chr1\t5\t5\t50\tfew\t1", *lines[500:]]))
    said = refusal(**options)
    assert "S1.txt.gz is cut short" in said and "S2.txt.gz, line 501, column 5: 'few'" in said


def test_missing_files_are_named_before_any_is_read(tmp_path):
    options = STUDY.write(tmp_path)
    for name in "S2", "S5":
        (tmp_path / f"{name}.txt.gz").unlink()
    said = refusal(**options)
    assert "row 3, sample 'S2'" in said and "row 6, sample 'S5'" in said


def test_tables_of_probes_give_what_their_matrix_gives(tmp_path):
    cohort = simulate.cohort(2000, 12, altered=0.3)
    options = cohort.write(tmp_path) | {"engines": "remedy,methylseg"}
    matrix = pd.read_csv(options["matrix"], index_col=0)
    for name in matrix:
        matrix[name].to_csv(tmp_path / name, sep="\t", header=False, na_rep="NA")
    cohort.sheet.assign(file=cohort.sheet["sample"]).to_csv(options["input"], index=False)
    whole = tables(epiloom.run(**options, outdir=tmp_path / "whole").outdir)
    del options["matrix"]
    assert differing(whole, tables(epiloom.run(**options, outdir=tmp_path / "apart").outdir)) == []
